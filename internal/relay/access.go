package relay

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/problem"
)

// algorithms are those with which an API server signs.
var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512}

// access says who holds a token, and what is granted to them. It never changes once it is made.
type access struct {
	generation int64
	audience   string
	keys       jose.JSONWebKeySet
	// byToken goes by a token's digest, so that the time of a lookup tells nothing of the tokens.
	byToken     map[[sha256.Size]byte]tenant
	byNamespace map[string][]string
	// problems are those of single grants.
	problems []*problem.Problem
}

// tenant is a namespace, or the holder of a static token.
type tenant struct {
	name      string
	databases []string
}

func readAccess(source *policy.Shared) (*access, error) {
	given, err := source.Access()
	if err != nil {
		return nil, err
	}
	a := &access{
		generation: given.Generation, audience: policy.Audience(source.Namespace, source.Name),
		byToken: map[[sha256.Size]byte]tenant{}, byNamespace: map[string][]string{},
	}
	if len(given.Keys) > 0 {
		if err := json.Unmarshal(given.Keys, &a.keys); err != nil {
			a.problems = append(a.problems, problem.Stalled(v1alpha1.ReasonRelayAuthFailed,
				"the cluster's keys cannot be read (%w), so no member can prove its namespace; see kubectl get --raw /openid/v1/jwks", err))
		}
	}
	secrets := map[v1alpha1.TokenRef]string{}
	for _, grant := range given.Grants {
		for _, namespace := range grant.Namespaces {
			a.byNamespace[namespace] = append(a.byNamespace[namespace], grant.Databases...)
		}
		ref := grant.TokenSecretRef
		if ref == nil {
			continue
		}
		if secrets[*ref] == "" {
			if secrets[*ref], err = credentials.Token(source, ref); err != nil {
				a.problems = append(a.problems, problem.From(err, v1alpha1.ReasonSecretInvalid))
				continue
			}
		}
		digest := sha256.Sum256([]byte(secrets[*ref]))
		a.byToken[digest] = tenant{"the token in Secret " + ref.Name + ", key " + ref.Key, slices.Concat(a.byToken[digest].databases, grant.Databases)}
	}
	return a, nil
}

var errToken = problem.Stalled(v1alpha1.ReasonRelayAuthFailed, "the relay does not accept the token: it is of no grant, has expired, or is "+
	"meant for another audience; check source.shared, or ask the platform team for the token of a grant")

// admit gives the holder of a token, or the refusal for it.
func (a *access) admit(token string, now time.Time) (tenant, *problem.Problem) {
	if holder, known := a.byToken[sha256.Sum256([]byte(token))]; known {
		return holder, nil
	}
	namespace, proved := a.namespaceOf(token, now)
	if !proved {
		return tenant{}, errToken
	}
	if len(a.byNamespace[namespace]) == 0 {
		return tenant{}, problem.Stalled(v1alpha1.ReasonNotGranted,
			"the SharedSource grants no database to namespace %s; ask the platform team to add it to spec.grants", namespace)
	}
	return tenant{"namespace " + namespace, a.byNamespace[namespace]}, nil
}

// namespaceOf takes only a token that is meant for this relay alone, and that expires.
func (a *access) namespaceOf(token string, now time.Time) (namespace string, proved bool) {
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil {
		return "", false
	}
	var claims jwt.Claims
	signed := slices.ContainsFunc(a.keys.Key(parsed.Headers[0].KeyID), func(key jose.JSONWebKey) bool { return parsed.Claims(key, &claims) == nil })
	if !signed || claims.Expiry == nil || !slices.Equal(claims.Audience, jwt.Audience{a.audience}) || claims.Validate(jwt.Expected{Time: now}) != nil {
		return "", false
	}
	account, isAccount := strings.CutPrefix(claims.Subject, "system:serviceaccount:")
	namespace, _, _ = strings.Cut(account, ":")
	return namespace, isAccount
}
