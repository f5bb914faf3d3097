package policyfile

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy/credentials"
)

// documents is the content of a policy file. The policy or SharedSource in it is not yet validated.
type documents struct {
	credentials.Memory

	main unstructured.Unstructured
}

func (d *documents) requests() map[string]string {
	requests := d.main.GetAnnotations()
	maps.DeleteFunc(requests, func(name, _ string) bool { return !strings.HasPrefix(name, v1alpha1.AnnotationPrefix) })
	return requests
}

func (d *documents) current() *documents { return d }

// sameButForRequests says that an edit has left all that a running policy takes as fixed.
func (d *documents) sameButForRequests(other *documents) bool {
	fixed := func(main unstructured.Unstructured) []any {
		fields := maps.Clone(main.Object)
		delete(fields, "metadata")
		return []any{main.GetNamespace(), main.GetName(), fields}
	}
	return reflect.DeepEqual(fixed(d.main), fixed(other.main))
}

func parseDocuments(raw []byte, k kind) (*documents, error) {
	objects, err := decodeObjects(raw)
	if err != nil {
		return nil, err
	}
	policy, err := onlyOne(objects, k)
	if err != nil {
		return nil, err
	}
	d := &documents{main: policy}
	d.Memory, err = collectAll(objects, policy.GetNamespace())
	return d, err
}

func collectAll(objects []object, namespace string) (m credentials.Memory, err error) {
	if m.Secrets, err = collect(objects, "Secret", namespace, "data", "stringData"); err != nil {
		return m, err
	}
	m.ConfigMaps, err = collect(objects, "ConfigMap", namespace, "binaryData", "data")
	return m, err
}

// lineEnds lets the decoder find a --- after any of YAML's line ends.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// object is one document, or one item of a List.
type object struct {
	unstructured.Unstructured

	place Place
}

// decodeObjects reads YAML as kubectl does, and opens Lists.
func decodeObjects(raw []byte) (objects []object, err error) {
	text, err := decodeText(raw)
	if err != nil {
		return nil, err
	}
	text = []byte(lineEnds.Replace(string(text)))
	nodes, err := checkSyntax(text)
	if err != nil {
		return nil, err
	}
	decoder := kubeyaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for number := 1; ; number++ {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, withoutValues(err)
		}
		var fields map[string]any
		isObject := len(document) == 0 || kubejson.Unmarshal(document, &fields) == nil
		var place Place
		if (fields != nil || !isObject) && len(nodes) > 0 {
			place, nodes = Place{nodes[0]}, nodes[1:]
		}
		if !isObject {
			return nil, fmt.Errorf("document %d, at line %d, is not an object with apiVersion and kind", number, place.Line(""))
		}
		objects = append(objects, opened(fields, place)...)
	}
}

func decodeText(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

func opened(fields map[string]any, place Place) (objects []object) {
	whole := object{unstructured.Unstructured{Object: fields}, place}
	kind, isList := strings.CutSuffix(whole.GetKind(), "List")
	if !isList || !whole.IsList() {
		return []object{whole}
	}
	for i, item := range fields["items"].([]any) {
		fields, _ := item.(map[string]any)
		// The items of a typed list, as the API server gives it, may leave out what the list says.
		if kind != "" && fields != nil && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["kind"], fields["apiVersion"] = kind, whole.GetAPIVersion()
		}
		objects = append(objects, opened(fields, place.at(fmt.Sprintf("items[%d]", i)))...)
	}
	return objects
}

// commonMistakes come with pasted text, and the YAML parser's errors name none of them.
var commonMistakes = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)^ *(?:-|[\w./ -]+:)?\x{A0}`), "has a no-break space; type a plain one"},
}

func mistakeIn(text []byte) string {
	for _, mistake := range commonMistakes {
		if at := mistake.pattern.FindIndex(text); at != nil {
			return fmt.Sprintf(" (line %d %s)", 1+bytes.Count(text[:at[0]], []byte("\n")), mistake.advice)
		}
	}
	return ""
}

// safeMessage finds the YAML errors that quote no value. Others can, and the value may be a password.
var safeMessage = regexp.MustCompile(`line \d+: mapping key "[\w./-]+" already defined at line \d+` +
	`|yaml: (?:line \d+: )?(?:found|did not find|could not find|mapping \w+ are|block sequence|control characters|invalid \w+ UTF-8|incomplete UTF-8).*`)

func withoutValues(err error) error {
	if message := safeMessage.FindString(err.Error()); message != "" {
		return fmt.Errorf("this is not valid YAML in UTF-8: %s", strings.TrimPrefix(message, "yaml: "))
	}
	return errors.New("this is not valid YAML; put quotes around any value that starts with *, ! or {, and define each anchor before its use")
}

func onlyOne(objects []object, k kind) (policy unstructured.Unstructured, err error) {
	var names, kinds []string
	for _, object := range objects {
		if kind := object.GetKind(); kind == k.name {
			policy, names = object.Unstructured, append(names, object.GetName())
		} else if len(object.Object) > 0 {
			kinds = append(kinds, cmp.Or(kind, "(none)"))
		}
	}
	switch len(names) {
	case 0:
		return policy, fmt.Errorf("no document has kind: %s; the kinds found are %.64q", k.name, slices.Compact(kinds))
	case 1:
		return policy, checkAnnotations(policy.Object)
	}
	return policy, fmt.Errorf("it holds the %s %q; give each a file of its own", k.several, names)
}

// checkAnnotations is for a reload, which skips validation: one value that is not text would hide every request.
func checkAnnotations(fields map[string]any) error {
	if _, _, err := unstructured.NestedNullCoercingStringMap(fields, "metadata", "annotations"); err != nil {
		return refusedAt("metadata.annotations", `metadata.annotations must map names to text; put quotes around values such as "true" and "1"`)
	}
	return nil
}

// collect returns the data of the objects of one kind that the policy could use on a cluster. As there, a later object
// replaces an earlier one of its name, and plain data goes before encoded data.
func collect(objects []object, kind, namespace, encodedField, plainField string) (map[string]map[string][]byte, error) {
	collected := map[string]map[string][]byte{}
	for _, object := range objects {
		if own := object.GetNamespace(); object.GetKind() != kind || own != "" && namespace != "" && own != namespace {
			continue
		}
		data, err := dataOf(object.Object, encodedField, plainField)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", kind, object.GetName(), err)
		}
		collected[object.GetName()] = data
	}
	return collected, nil
}

func dataOf(object map[string]any, encodedField, plainField string) (map[string][]byte, error) {
	for field := range object {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable", encodedField, plainField}, field) {
			return nil, fmt.Errorf("unknown field %q; values go under %s or %s", field, plainField, encodedField)
		}
	}
	data := map[string][]byte{}
	for _, field := range []string{encodedField, plainField} {
		values, ok := object[field].(map[string]any)
		if !ok && object[field] != nil {
			return nil, fmt.Errorf("%s must map keys to values, with a space after each colon", field)
		}
		for key, value := range values {
			text, ok := value.(string)
			if !ok && value != nil {
				return nil, fmt.Errorf("%s.%s is not text; put quotes around the value", field, key)
			}
			data[key] = []byte(text)
			if field == encodedField {
				var err error
				if data[key], err = base64.StdEncoding.DecodeString(text); err != nil {
					return nil, fmt.Errorf("%s.%s is not base64; encode it, or move it to %s", field, key, plainField)
				}
			}
		}
	}
	return data, nil
}
