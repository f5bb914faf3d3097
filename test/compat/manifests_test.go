package compat

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/unstale/unstale/config/crd"
	"github.com/unstale/unstale/test/testbed"
)

func TestTheChartsValuesAreKept(t *testing.T) {
	const chart = checkout + "/charts/unstale/"
	eachRelease(t, func(t *testing.T, r release) {
		assertHolds(t, testbed.ReadFile(t, r.path("surface/values.yaml")), testbed.ReadFile(t, chart+"values.yaml"))
		assertNoneLost(t, narrowings("values",
			inlined(t, testbed.ReadFile(t, r.path("surface/values.schema.json"))), inlined(t, testbed.ReadFile(t, chart+"values.schema.json"))))
	})
}

func TestTheCRDIsKept(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		// This rule holds for every policy without the new field shared.
		today := regexp.MustCompile(`.*message: set stream or shared, not both\n.*rule: '!has\(self.stream\) \|\| !has\(self.shared\)'\n`).
			ReplaceAllString(string(crd.Manifest), "")
		lost := compareCRDs(t, testbed.ReadFile(t, r.path("surface/crd.yaml")), today)
		// A cluster has written this default into each stored policy, which so keeps its cap.
		assertNoneLost(t, slices.DeleteFunc(lost, func(change string) bool {
			return change == ".v1alpha1.spec.sweep.keysPerSecond: default was 5000, and is <nil>"
		}))
	})
}

func compareCRDs(t *testing.T, released, today string) []string {
	was, wasSchemas := describeCRD(t, released)
	is, isSchemas := describeCRD(t, today)
	return slices.Concat(was.lostIn(is), narrowedFields("", wasSchemas, isSchemas))
}

// describeCRD returns the schema of each served version, and facts about the rest.
func describeCRD(t *testing.T, manifest string) (found facts, schemas object) {
	spec := decode[object](t, manifest)["spec"].(object)
	found, schemas = facts{fmt.Sprint("group ", spec["group"]), fmt.Sprint("scope ", spec["scope"])}, object{}
	for kind, names := range spec["names"].(object) {
		for _, name := range listOf(names) {
			found = append(found, fmt.Sprint(kind, " ", name))
		}
	}
	for _, version := range listOf(spec["versions"]) {
		version := version.(object)
		if version["served"] != true {
			continue
		}
		name := version["name"].(string)
		schemas[name] = version["schema"].(object)["openAPIV3Schema"]
		found = append(found, flatten(name+" subresources", version["subresources"])...)
		for _, column := range listOf(version["additionalPrinterColumns"]) {
			delete(column.(object), "description")
			found = append(found, fmt.Sprint(name, " column ", column))
		}
	}
	return found, schemas
}

func TestCRDsAreCompared(t *testing.T) {
	const manifest = `
spec:
  group: unstale.dev
  scope: Namespaced
  names: {kind: Policy, shortNames: [ccp]}
  versions:
  - name: v1alpha1
    served: true
    subresources: {status: {}}
    additionalPrinterColumns: [{name: Lag, jsonPath: .status.lag}]
    schema: {openAPIV3Schema: {properties: {spec: {type: object}}}}`
	testEdits(t, manifest, []edit{
		{"a new short name", "[ccp]", "[policy, ccp]", ""},
		{"a new column", "[{name: Lag", "[{name: Age}, {name: Lag", ""},
		{"a removed short name", "[ccp]", "[]", "shortNames ccp"},
		{"a column that only -o wide shows", "name: Lag", "name: Lag, priority: 1", "name:Lag"},
		{"a removed subresource", "{status: {}}", "{}", "subresources.status"},
		{"a version that is not served", "served: true", "served: false", "v1alpha1: is gone"},
		{"a narrower schema", "type: object", "type: object, required: [rules]", "v1alpha1.spec: required"},
	}, compareCRDs)
}
