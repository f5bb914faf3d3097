// Command reference turns the CRDs into the field reference.
package main

import (
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/config/crd"
)

type schema = apiextensionsv1.JSONSchemaProps

const preface = `# Field reference

The fields of a ` + "`CacheConsistencyPolicy`" + ` (` + "`unstale.dev/v1alpha1`" + `, short name ` + "`ccp`" + `), and then those of a
[SharedSource](#sharedsourcespec). ` + "`make generate`" + ` writes this page from the types in [api/v1alpha1](../../api/v1alpha1). ` + "`kubectl explain ccp.spec`" + ` shows the same on a cluster.
`

func main() {
	fmt.Print(preface)
	described := sections{}
	described.printKind("", crd.Manifest)
	described.printKind("SharedSource.", crd.SharedSourceManifest)
}

func (s sections) printKind(prefix string, manifest []byte) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(manifest, &definition); err != nil {
		log.Fatal(err)
	}
	root := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	s.print(prefix+"spec", root.Properties["spec"])
	s.print(prefix+"status", root.Properties["status"])
}

// sections maps the fields of each object to the path under which they were first described.
type sections map[string]string

func (s sections) print(path string, object schema) {
	fmt.Printf("\n## %s\n\n", path)
	for _, rule := range object.XValidations {
		fmt.Printf("- Rule: %s.\n", rule.Message)
	}
	if len(object.XValidations) > 0 {
		fmt.Println()
	}
	fmt.Print("| Field | Type | Default | Description |\n|---|---|---|---|\n")
	var later []func()
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]
		element, kind := field, "%s"
		if field.Items != nil {
			element, kind = *field.Items.Schema, "list of %s"
		}
		elementKind := scalarKind(element)
		if element.Properties != nil {
			identity := (&schema{Properties: element.Properties}).String()
			if s[identity] == "" {
				s[identity] = path + "." + name
				later = append(later, func() { s.print(s[identity], element) })
			}
			elementKind = fmt.Sprintf("[object](#%s)", strings.ToLower(strings.ReplaceAll(s[identity], ".", "")))
		}
		fmt.Printf("| `%s` | %s | %s | %s |\n", name, fmt.Sprintf(kind, elementKind),
			defaultOf(field, slices.Contains(object.Required, name)), cell(field.Description+limitsOf(field)))
	}
	for _, next := range later {
		next()
	}
}

func scalarKind(field schema) string {
	switch {
	case field.XIntOrString && field.Pattern == "":
		return "string or integer"
	case field.XIntOrString:
		return "quantity"
	case field.AdditionalProperties != nil:
		return "map"
	case field.Enum != nil:
		var values []string
		for _, value := range field.Enum {
			values = append(values, code(value))
		}
		return strings.Join(values, ", ")
	}
	return field.Type
}

func defaultOf(field schema, required bool) string {
	if required {
		return "required"
	}
	if field.Default == nil || field.Properties != nil {
		return ""
	}
	return code(*field.Default)
}

func limitsOf(field schema) (text string) {
	if field.Minimum != nil && field.Maximum != nil {
		text += fmt.Sprintf(" From %.0f to %.0f.", *field.Minimum, *field.Maximum)
	}
	if field.MaxItems != nil {
		text += fmt.Sprintf(" At most %d.", *field.MaxItems)
	}
	for _, rule := range field.XValidations {
		if strings.HasPrefix(rule.Message, "must ") {
			text += " It " + rule.Message + "."
		}
	}
	return text
}

func code(value apiextensionsv1.JSON) string { return "`" + strings.Trim(string(value.Raw), `"`) + "`" }

var cell = strings.NewReplacer("\n", " ", "|", `\|`, "<", `\<`, "*", `\*`).Replace
