package controllers

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/unstale/unstale/api/v1alpha1"
)

// ReferencesIn returns the sorted names of the Secrets and ConfigMaps that a spec refers to. It goes by the fields' names,
// which end in SecretRef or ConfigMapRef, so a new reference is mounted with no change here.
func ReferencesIn(spec v1alpha1.PolicySpec) (secrets, configMaps []string) { return referencesIn(spec) }

func referencesIn(spec any) (secrets, configMaps []string) {
	found := map[string]sets.Set[string]{"SecretRef": {}, "ConfigMapRef": {}}
	var visit func(field string, value reflect.Value)
	visit = func(field string, value reflect.Value) {
		switch value = reflect.Indirect(value); value.Kind() {
		case reflect.Slice:
			for i := range value.Len() {
				visit(field, value.Index(i))
			}
		case reflect.Struct:
			for suffix, names := range found {
				if strings.HasSuffix(field, suffix) && !value.IsZero() {
					names.Insert(value.FieldByName("Name").String())
				}
			}
			for inner, innerValue := range value.Fields() {
				if inner.IsExported() {
					visit(inner.Name, innerValue)
				}
			}
		}
	}
	visit("Spec", reflect.ValueOf(spec))
	return sets.List(found["SecretRef"]), sets.List(found["ConfigMapRef"])
}
