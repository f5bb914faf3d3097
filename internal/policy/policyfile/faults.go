package policyfile

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxFaults is the most faults that a refusal names.
const maxFaults = 20

// refused is an error that also has each fault by itself.
type refused struct {
	error

	faults []fieldFault
}

// fieldFault is a message about the field at a path such as spec.rules[0].keys.
type fieldFault struct{ path, message string }

func refusedAt(path, message string) error {
	return refused{errors.New(message), []fieldFault{{path, message}}}
}

func unknownFields(paths []string) error {
	describe := func(names string) string {
		return fmt.Sprintf("unknown field %.2000q; check the spelling and the indentation", names)
	}
	paths = paths[:min(len(paths), maxFaults)]
	all := refused{error: errors.New(describe(strings.Join(paths, ", ")))}
	for _, path := range paths {
		all.faults = append(all.faults, fieldFault{path, describe(path)})
	}
	return all
}

// withPassword finds a rejected address that is a URL or a connection string.
var withPassword = regexp.MustCompile(`@|(?i:password|pwd)\s*=`)

// refusal names the first faults, and quotes no value that is long or may be secret.
func refusal(faults field.ErrorList) error {
	const longestValue = 256
	shown := faults[:min(len(faults), maxFaults)]
	var all refused
	for _, fault := range shown {
		if text, ok := fault.BadValue.(string); ok && (withPassword.MatchString(text) || len(text) > longestValue) {
			fault.BadValue = field.OmitValueType{}
		}
		all.faults = append(all.faults, fieldFault{fault.Field, fault.Error()})
	}
	if all.error = shown.ToAggregate(); len(faults) >= maxFaults {
		all.error = errors.New(all.Error() + ", and maybe more")
		all.faults[maxFaults-1].message += ", and maybe more"
	}
	return all
}

// faultFinder validates the entries of lists and maps one at a time, innermost first, until it has maxFaults. The API server's
// validator compares each fault with all before it, and takes minutes over a long list of them.
type faultFinder struct {
	faults     field.ErrorList
	validators map[*apiextensions.JSONSchemaProps]validation.SchemaValidator
}

func (f *faultFinder) within(path *field.Path, value any, schema *apiextensions.JSONSchemaProps) {
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && schema.Items != nil; i++ {
			f.entry(path.Index(i), value[i], schema.Items.Schema)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if property, named := schema.Properties[name]; named {
				f.within(path.Child(name), value[name], &property)
			} else if schema.AdditionalProperties != nil {
				f.entry(path.Key(name), value[name], schema.AdditionalProperties.Schema)
			}
		}
	}
}

func (f *faultFinder) entry(path *field.Path, value any, schema *apiextensions.JSONSchemaProps) {
	before := len(f.faults)
	if schema == nil || before >= maxFaults {
		return
	}
	if f.within(path, value, schema); len(f.faults) > before {
		return
	}
	if f.validators[schema] == nil {
		validator, _, err := validation.NewSchemaValidator(schema)
		if err != nil {
			return // the validator of the whole schema reports it
		}
		f.validators[schema] = validator
	}
	f.faults = append(f.faults, validation.ValidateCustomResource(path, value, f.validators[schema])...)
}
