package v1alpha1_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/config/crd"
)

// One stored policy that does not decode would stop the operator from listing any.
func TestWhateverTheSchemaAdmitsDecodes(t *testing.T) {
	durations := 0
	eachSpecField(t, func(path string, goType reflect.Type, schema apiextensionsv1.JSONSchemaProps) {
		switch goType {
		case reflect.TypeFor[metav1.Duration]():
			durations++
			// CEL's duration() is Go's parser, so this one marker also refuses all that does not decode.
			assert.True(t, hasRule(schema, "duration(self) <= duration("), `%s needs a marker such as
// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="must be a duration from 1s to 1h, such as 30s"`, path)
		case reflect.TypeFor[resource.Quantity]():
			assert.True(t, hasRule(schema, "string(self).matches("), "%s needs the markers of Amounts: the usual pattern admits 1e999999999", path)
		case reflect.TypeFor[metav1.Time]():
			t.Errorf("%s: the format date-time admits more than Go decodes; use a string", path)
		default:
			if schema.Type == "integer" {
				assert.True(t, schema.Minimum != nil && schema.Maximum != nil, "%s needs the markers Minimum and Maximum", path)
			}
		}
	})
	require.NotZero(t, durations)
}

// The operator finds what to mount by these names.
func TestReferencesAreNamedForWhatTheyReferTo(t *testing.T) {
	eachSpecField(t, func(path string, goType reflect.Type, schema apiextensionsv1.JSONSchemaProps) {
		lower := strings.ToLower(path)
		named := strings.HasSuffix(lower, "secretref") || strings.HasSuffix(lower, "configmapref")
		typed := goType == reflect.TypeFor[v1alpha1.SecretRef]() || goType == reflect.TypeFor[v1alpha1.ObjectRef]() ||
			goType == reflect.TypeFor[v1alpha1.TokenRef]()
		assert.Equal(t, typed, named, "%s: a SecretRef, ObjectRef or TokenRef is a field that ends in SecretRef or ConfigMapRef, and no other is", path)
		if named {
			assert.NotEmpty(t, schema.Properties["name"].Pattern, "%s.name becomes a folder's name", path)
		}
	})
}

func hasRule(schema apiextensionsv1.JSONSchemaProps, part string) bool {
	return slices.ContainsFunc(schema.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
		return strings.Contains(rule.Rule, part) && rule.Message != ""
	})
}

// eachSpecField walks the Go types and the CRD side by side.
func eachSpecField(t *testing.T, visit func(path string, goType reflect.Type, schema apiextensionsv1.JSONSchemaProps)) {
	var definition apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal(crd.Manifest, &definition))
	var walk func(path string, goType reflect.Type, schema apiextensionsv1.JSONSchemaProps)
	walk = func(path string, goType reflect.Type, schema apiextensionsv1.JSONSchemaProps) {
		if goType.Kind() == reflect.Pointer {
			goType = goType.Elem()
		}
		visit(path, goType, schema)
		switch {
		case schema.Items != nil:
			walk(path+"[]", goType.Elem(), *schema.Items.Schema)
		case schema.AdditionalProperties != nil && goType.Kind() == reflect.Map:
			walk(path+".*", goType.Elem(), *schema.AdditionalProperties.Schema)
		case schema.Properties != nil:
			for _, field := range reflect.VisibleFields(goType) {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
					require.Contains(t, schema.Properties, name, "%s: run make generate", path)
					walk(path+"."+name, field.Type, schema.Properties[name])
				}
			}
		}
	}
	walk("spec", reflect.TypeFor[v1alpha1.PolicySpec](), definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
}
