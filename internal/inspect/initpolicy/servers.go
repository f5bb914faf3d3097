package initpolicy

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// Servers is what a person who has no policy yet knows.
type Servers struct {
	MySQL, Database string
	MySQLAccount    credentials.Account
	Redis           string
	RedisDatabase   int32
	RedisCluster    bool
	RedisAccount    credentials.Account
}

var notInObjectName = regexp.MustCompile(`[^a-z0-9]+`)

// Base returns a policy without rules that is named after the database, and its Secrets.
func (s Servers) Base() (*v1alpha1.CacheConsistencyPolicy, credentials.Memory) {
	base, objects := new(v1alpha1.CacheConsistencyPolicy), credentials.Memory{Secrets: map[string]map[string][]byte{}}
	base.Name = cmp.Or(strings.Trim(notInObjectName.ReplaceAllString(strings.ToLower(s.Database), "-"), "-"), "cache")
	secret := func(server string, account credentials.Account) v1alpha1.SecretRef {
		name, data := base.Name+"-"+server, map[string][]byte{"password": []byte(account.Password)}
		if objects.Secrets[name] = data; account.Username != "" {
			data["username"] = []byte(account.Username)
		}
		return v1alpha1.SecretRef{Name: name}
	}
	base.Spec.Source.MySQL = v1alpha1.MySQL{Address: s.MySQL, Database: s.Database, SecretRef: secret("mysql", s.MySQLAccount)}
	redis := &base.Spec.Target.Redis
	redis.Addresses, redis.Database = []string{cmp.Or(s.Redis, "redis.invalid:6379")}, s.RedisDatabase
	if s.RedisCluster {
		redis.Mode = v1alpha1.RedisCluster
	}
	if s.RedisAccount != (credentials.Account{}) {
		redis.SecretRef = new(secret("redis", s.RedisAccount))
	}
	return base, objects
}
