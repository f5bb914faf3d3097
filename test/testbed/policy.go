package testbed

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// PolicySpec is the smallest spec that joins a source and a target.
func PolicySpec(source v1alpha1.MySQL, target v1alpha1.Redis, rules ...v1alpha1.Rule) v1alpha1.PolicySpec {
	return v1alpha1.PolicySpec{
		Source: v1alpha1.Source{MySQL: source},
		Target: v1alpha1.Target{Redis: v1alpha1.RedisTarget{Redis: target}},
		Rules:  rules,
	}
}

// PolicyYAML is the text of a policy file: a policy named "test", and the Secrets and ConfigMaps.
func PolicyYAML(t T, spec v1alpha1.PolicySpec, secrets credentials.Memory) string {
	t.Helper()
	return NamedPolicyYAML(t, metav1.ObjectMeta{Name: "test"}, spec, secrets)
}

// SampleYAML is a sample policy as it stands, but for its addresses and its Secret.
func SampleYAML(t T, path string, source *MySQL, cache *Redis) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var policy v1alpha1.CacheConsistencyPolicy
	require.NoError(t, yaml.UnmarshalStrict(text, &policy))
	policy.Spec.Source.MySQL.Address = source.Address
	policy.Spec.Target.Redis.Addresses = []string{cache.Address}
	secrets := Secrets()
	secrets.Secrets[policy.Spec.Source.MySQL.SecretRef.Name] = secrets.Secrets["mysql"]
	return NamedPolicyYAML(t, policy.ObjectMeta, policy.Spec, secrets)
}

// NamedPolicyYAML is PolicyYAML for a policy that needs its own name, or annotations.
func NamedPolicyYAML(t T, metadata metav1.ObjectMeta, spec v1alpha1.PolicySpec, secrets credentials.Memory) string {
	t.Helper()
	return documentsYAML(t, v1alpha1.Kind, metadata, spec, secrets)
}

func documentsYAML(t T, kind string, metadata metav1.ObjectMeta, spec any, secrets credentials.Memory) string {
	t.Helper()
	var documents []string
	add := func(apiVersion, kind string, metadata metav1.ObjectMeta, field string, content any) {
		text, err := yaml.Marshal(map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, field: content})
		require.NoError(t, err)
		documents = append(documents, string(text))
	}
	add(v1alpha1.GroupVersion.String(), kind, metadata, "spec", spec)
	for _, name := range slices.Sorted(maps.Keys(secrets.Secrets)) {
		add("v1", "Secret", metav1.ObjectMeta{Name: name, Namespace: metadata.Namespace}, "data", secrets.Secrets[name])
	}
	for _, name := range slices.Sorted(maps.Keys(secrets.ConfigMaps)) {
		data := map[string]string{}
		for key, value := range secrets.ConfigMaps[name] {
			data[key] = string(value)
		}
		add("v1", "ConfigMap", metav1.ObjectMeta{Name: name, Namespace: metadata.Namespace}, "data", data)
	}
	return strings.Join(documents, "---\n")
}
