// Command schema turns the CRDs into JSON Schemas, for editors and kubeconform. It writes them into the folder that it is given.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/unstale/unstale/config/crd"
)

type schema = apiextensionsv1.JSONSchemaProps

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: schema FOLDER")
	}
	for _, manifest := range [][]byte{crd.Manifest, crd.SharedSourceManifest} {
		if err := write(os.Args[1], manifest); err != nil {
			log.Fatal(err)
		}
	}
}

func write(folder string, manifest []byte) error {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(manifest, &definition); err != nil {
		return err
	}
	names, version := definition.Spec.Names, definition.Spec.Versions[0]
	root := plain(*version.Schema.OpenAPIV3Schema)
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", names.Kind
	root.Required = append([]string{"apiVersion", "kind", "metadata"}, root.Required...)
	root.Properties["apiVersion"] = only(definition.Spec.Group + "/" + version.Name)
	root.Properties["kind"] = only(names.Kind)
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		return err
	}
	// kubeconform looks for KIND_VERSION.json, in lower case.
	return os.WriteFile(filepath.Join(folder, names.Singular+"_"+version.Name+".json"), append(text, '\n'), 0o644)
}

func only(value string) schema {
	return schema{Type: "string", Enum: []apiextensionsv1.JSON{{Raw: []byte(strconv.Quote(value))}}}
}

// plain says in JSON Schema what only an API server would understand, or would do unasked. CEL rules are left to unstale check.
func plain(s schema) schema {
	if s.XIntOrString {
		s.AnyOf = []schema{{Type: "integer"}, {Type: "string"}}
	}
	s.XIntOrString, s.XValidations, s.XListType, s.XListMapKeys, s.XMapType = false, nil, nil, nil, nil
	for name, field := range s.Properties {
		s.Properties[name] = plain(field)
	}
	if s.Items != nil {
		*s.Items.Schema = plain(*s.Items.Schema)
	}
	if s.AdditionalProperties != nil {
		*s.AdditionalProperties.Schema = plain(*s.AdditionalProperties.Schema)
	} else if s.Properties != nil {
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: false}
	}
	return s
}
