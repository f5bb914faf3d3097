package policyfile

import (
	"context"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/yaml"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/config/crd"
)

// kind is one that a file can be about.
type kind struct {
	name string
	// one and several are what messages call it.
	one, several string
	schema       func() (*apiextensions.JSONSchemaProps, error)
}

var (
	policyKind = kind{v1alpha1.Kind, "policy", "policies", schemaIn(crd.Manifest)}
	sharedKind = kind{v1alpha1.SharedSourceKind, "SharedSource", "SharedSources", schemaIn(crd.SharedSourceManifest)}
)

// admit does to an object what an API server does when it is created with strict field validation.
func admit(given map[string]any, k kind, into any) error {
	if want := v1alpha1.GroupVersion.String(); given["apiVersion"] != want {
		return refusedAt("apiVersion", fmt.Sprintf("the %s has apiVersion %.64q, and needs %q", k.one, fmt.Sprint(given["apiVersion"]), want))
	}
	properties, err := k.schema()
	if err != nil {
		return fmt.Errorf("reading the built-in CRD: %w", err)
	}
	structural, err := schema.NewStructural(properties)
	if err != nil {
		return fmt.Errorf("reading the built-in CRD: %w", err)
	}
	object := runtime.DeepCopyJSON(given)
	delete(object, "status")

	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return fmt.Errorf("metadata: %w", err)
	}
	unknown = append(unknown, pruning.PruneWithOptions(object, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	if len(unknown) > 0 {
		return unknownFields(unknown)
	}
	if metadata == nil {
		return field.Required(field.NewPath("metadata", "name"), "")
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, structural)
	defaulting.Default(object, structural)

	faults := metavalidation.ValidateObjectMeta(metadata, metadata.Namespace != "", metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	if err := validate(object, properties, structural, faults); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object, into)
}

func validate(object map[string]any, properties *apiextensions.JSONSchemaProps, structural *schema.Structural, faults field.ErrorList) error {
	finder := faultFinder{validators: map[*apiextensions.JSONSchemaProps]validation.SchemaValidator{}}
	if finder.within(nil, object, properties); len(finder.faults) >= maxFaults {
		return refusal(finder.faults)
	}
	validator, _, err := validation.NewSchemaValidator(properties)
	if err != nil {
		return err
	}
	faults = append(faults, validation.ValidateCustomResource(nil, object, validator)...)
	faults = append(faults, listtype.ValidateListSetsAndMaps(nil, structural, object)...)
	// The CEL rules take the right types for granted.
	if len(faults) == 0 {
		dropUnusedRules(structural, []any{object})
		faults, _ = cel.NewValidator(structural, true, celconfig.PerCallLimit).
			Validate(context.Background(), nil, structural, object, nil, celconfig.RuntimeCELCostBudget)
	}
	if len(faults) > 0 {
		return refusal(faults)
	}
	return nil
}

// dropUnusedRules removes the CEL rules of the fields that none of the values has. Compiling the rules is much of the time to start.
func dropUnusedRules(s *schema.Structural, values []any) {
	if len(values) == 0 {
		s.XValidations = nil
	}
	for name, property := range s.Properties {
		var inner []any
		for _, value := range values {
			if fields, _ := value.(map[string]any); fields[name] != nil {
				inner = append(inner, fields[name])
			}
		}
		dropUnusedRules(&property, inner)
		s.Properties[name] = property
	}
	if s.Items != nil {
		var items []any
		for _, value := range values {
			list, _ := value.([]any)
			items = append(items, list...)
		}
		dropUnusedRules(s.Items, items)
	}
}

// schemaIn reads the schema anew for each call, so that a worker does not keep it in memory.
func schemaIn(manifest []byte) func() (*apiextensions.JSONSchemaProps, error) {
	return func() (*apiextensions.JSONSchemaProps, error) {
		var definition apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(manifest, &definition); err != nil {
			return nil, err
		}
		properties := new(apiextensions.JSONSchemaProps)
		err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(definition.Spec.Versions[0].Schema.OpenAPIV3Schema, properties, nil)
		return properties, err
	}
}
