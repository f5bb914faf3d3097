package compat

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type object = map[string]any

// narrowings lists where today's schema may refuse, drop or change something that the released one accepted. It reads
// both the CRD's OpenAPI and the chart's JSON Schema. What it cannot prove to be wider, such as another pattern, counts.
func narrowings(path string, released, today object) (found []string) {
	keywords := maps.Clone(released)
	maps.Copy(keywords, today)
	for _, keyword := range slices.Sorted(maps.Keys(keywords)) {
		was, is := released[keyword], today[keyword]
		wasSchema, hadOne := was.(object)
		isSchema, hasOne := is.(object)
		switch {
		case keyword == "properties":
			found = append(found, narrowedFields(path, wasSchema, isSchema)...)
		case (keyword == "items" || keyword == "additionalProperties") && hadOne && hasOne:
			found = append(found, narrowings(path+"[*]", wasSchema, isSchema)...)
		case !reflect.DeepEqual(was, is) && !widens(keyword, was, is):
			found = append(found, fmt.Sprintf("%s: %s was %v, and is %v", path, keyword, was, is))
		}
	}
	return found
}

func narrowedFields(path string, released, today object) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(released)) {
		if field, ok := today[name].(object); ok {
			found = append(found, narrowings(path+"."+name, released[name].(object), field)...)
		} else {
			found = append(found, path+"."+name+": is gone")
		}
	}
	return found
}

// widens judges a keyword that has changed. It is nil where it is absent.
func widens(keyword string, was, is any) bool {
	switch keyword {
	case "description", "title", "$schema", "definitions":
		return true
	case "minimum", "minLength", "minItems", "minProperties":
		return is == nil || was != nil && is.(float64) < was.(float64)
	case "maximum", "maxLength", "maxItems", "maxProperties":
		return is == nil || was != nil && is.(float64) > was.(float64)
	case "enum", "type":
		return is == nil || was != nil && includes(listOf(is), listOf(was))
	case "required":
		return includes(listOf(was), listOf(is))
	case "x-kubernetes-validations":
		return includes(celRules(was), celRules(is))
	case "pattern", "uniqueItems", "exclusiveMinimum", "exclusiveMaximum":
		return is == nil || is == false
	case "format":
		return is == nil || was == "int32" && is == "int64"
	case "nullable", "x-kubernetes-preserve-unknown-fields":
		return is == true
	case "additionalProperties":
		return was == false || is == true
	case "x-kubernetes-list-type":
		return was == nil && is == "atomic" || was == "atomic" && is == nil
	}
	return false
}

// celRules leaves out the messages, which may be reworded.
func celRules(validations any) (rules []any) {
	for _, validation := range listOf(validations) {
		rules = append(rules, validation.(object)["rule"])
	}
	return rules
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

func includes(whole, part []any) bool {
	return !slices.ContainsFunc(part, func(item any) bool { return !slices.Contains(whole, item) })
}

// inlined reads a JSON Schema, with each $ref replaced by its definition.
func inlined(t *testing.T, text string) object {
	root := decode[object](t, text)
	var inline func(schema object)
	inline = func(schema object) {
		if ref, ok := schema["$ref"].(string); ok {
			delete(schema, "$ref")
			maps.Copy(schema, root["definitions"].(object)[strings.TrimPrefix(ref, "#/definitions/")].(object))
		}
		for _, value := range schema {
			if inner, ok := value.(object); ok {
				inline(inner)
			}
		}
	}
	inline(root)
	return root
}

func TestSchemasAreCompared(t *testing.T) {
	const schema = `
required: [mode]
x-kubernetes-validations: [{rule: has(self.mode), message: give a mode}]
definitions: {name: {type: string, maxLength: 63}}
properties:
  mode: {type: string, enum: [Standalone, Cluster], default: Standalone}
  copies: {type: integer, minimum: 0, maximum: 64}
  rules: {type: array, items: {$ref: "#/definitions/name"}}
  labels: {type: object, additionalProperties: {type: string, pattern: "^a"}}`
	testEdits(t, schema, []edit{
		{"a new field with demands of its own", "\nproperties:", "\nproperties:\n  ttl: {required: [base], x-kubernetes-validations: [{rule: x}]}", ""},
		{"a new enum value", "Cluster]", "Cluster, Sentinel]", ""},
		{"wider bounds", "minimum: 0, maximum: 64", "maximum: 65", ""},
		{"a field that becomes optional", "required: [mode]", "", ""},
		{"another message", "give a mode", "say which", ""},
		{"a removed field", "copies:", "replicas:", ".copies: is gone"},
		{"another type", "type: integer", "type: string", ".copies: type"},
		{"a field that becomes required", "[mode]", "[mode, copies]", "required"},
		{"a removed enum value", ", Cluster]", "]", ".mode: enum"},
		{"a first enum", "minimum: 0", "minimum: 0, enum: [1]", ".copies: enum"},
		{"a higher minimum", "minimum: 0", "minimum: 1", ".copies: minimum"},
		{"a first bound", "type: array", "type: array, maxItems: 8", ".rules: maxItems"},
		{"a lower bound behind a reference", "63", "62", ".rules[*]: maxLength"},
		{"another pattern", "^a", "^ab", ".labels[*]: pattern"},
		{"another list type", "type: array", "type: array, x-kubernetes-list-type: set", ".rules: x-kubernetes-list-type"},
		{"another default", "default: Standalone", "default: Cluster", ".mode: default"},
		{"a removed default", ", default: Standalone", "", ".mode: default"},
		{"another CEL rule", "has(self.mode)", "has(self.copies)", "x-kubernetes-validations"},
		{"a first CEL rule", "maximum: 64", "maximum: 64, x-kubernetes-validations: [{rule: self != 3}]", ".copies: x-kubernetes-validations"},
		{"a closed object", "\nproperties:", "\nadditionalProperties: false\nproperties:", "additionalProperties"},
	}, func(t *testing.T, before, after string) []string {
		return narrowings("", inlined(t, before), inlined(t, after))
	})
}
