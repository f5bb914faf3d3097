package compat

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/unstale/unstale/"

func TestGoNamesAreKept(t *testing.T) {
	t.Parallel()
	today := goNames(t, checkout)
	eachRelease(t, func(t *testing.T, r release) { assertNoneLost(t, r.facts(t, "go.txt").lostIn(today)) })
}

// goNames describes the packages of a source tree that users can import.
func goNames(t *testing.T, tree string) facts {
	paths := slices.DeleteFunc(
		strings.Fields(output(t, "go", "list", "-C", tree, "-find", "-buildvcs=false", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...")),
		func(path string) bool { return isInternal(path) || strings.HasPrefix(path, module+"test/") })
	compiled := decode[map[string]string](t,
		output(t, "go", slices.Concat([]string{"list", "-C", tree, "-export", "-f", `{{printf "%q: %q" .ImportPath .Export}}`}, paths)...))
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	var packages []*types.Package
	for _, path := range paths {
		loaded, err := loader.Import(path)
		require.NoError(t, err)
		packages = append(packages, loaded)
	}
	return describePackages(packages)
}

func isInternal(path string) bool { return strings.Contains("/"+path, "/internal/") }

// publicNames holds the exported alias of each internal type that has one. Where such a type lives is no user's concern.
type publicNames map[*types.TypeName]string

func qualified(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
}

func describePackages(packages []*types.Package) (found facts) {
	var exported []types.Object
	names := publicNames{}
	for _, p := range packages {
		for _, name := range slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
			object := p.Scope().Lookup(name)
			exported = append(exported, object)
			_, isType := object.(*types.TypeName)
			if named, ok := types.Unalias(object.Type()).(*types.Named); isType && ok && isInternal(qualified(named.Obj())) {
				names[named.Obj()] = qualified(object)
			}
		}
	}
	for _, object := range exported {
		for _, fact := range names.describe(object) {
			found = append(found, qualified(object)+": "+fact)
		}
	}
	return found
}

func (n publicNames) describe(object types.Object) facts {
	switch object := object.(type) {
	case *types.Const:
		return facts{"const " + n.spell(object.Type()) + " = " + object.Val().ExactString()}
	case *types.Var:
		return facts{"var " + n.spell(object.Type())}
	case *types.TypeName:
		if named, ok := types.Unalias(object.Type()).(*types.Named); ok && n.name(named.Obj()) == qualified(object) {
			return n.describeType(named)
		}
		return facts{"type = " + n.spell(object.Type())}
	}
	return facts{n.spell(object.Type())}
}

func (n publicNames) describeType(named *types.Named) (found facts) {
	head := "type" + n.typeParameters(named.TypeParams())
	if fields, ok := named.Underlying().(*types.Struct); ok {
		found = n.describeFields(fields)
		// A struct without public fields is a handle, and nobody compares those by value.
		if len(found) > 0 && types.Comparable(named) {
			found = append(found, "can be compared with ==")
		}
		found = append(found, head+" struct")
	} else {
		// An interface is one fact, since a new method breaks those who implement it.
		found = facts{head + " " + n.spell(named.Underlying())}
	}
	for _, receiver := range []struct {
		kind string
		types.Type
	}{{"value", named}, {"pointer", types.NewPointer(named)}} {
		for method := range types.NewMethodSet(receiver.Type).Methods() {
			// The methods of an embedded type from another module are held by the fact that it is embedded.
			if m := method.Obj(); m.Exported() && m.Pkg() != nil && strings.HasPrefix(m.Pkg().Path(), module) {
				found = append(found, fmt.Sprintf("%s method %s %s", receiver.kind, m.Name(), n.spell(m.Type())))
			}
		}
	}
	return found
}

func (n publicNames) describeFields(fields *types.Struct) (found facts) {
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if !field.Exported() {
			continue
		}
		found = append(found, "field "+field.Name()+" "+n.spell(field.Type()))
		if field.Embedded() {
			found = append(found, "field "+field.Name()+" is embedded")
		}
		if name, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); name != "" {
			found = append(found, "field "+field.Name()+" is "+name+" in JSON")
		}
	}
	return found
}

func (n publicNames) name(object *types.TypeName) string {
	if name, ok := n[object]; ok {
		return name
	}
	if isInternal(qualified(object)) {
		return "(internal)"
	}
	return qualified(object)
}

// spell leaves out what a caller cannot depend on: the names of parameters, and which alias stands for a type.
func (n publicNames) spell(typ types.Type) string {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		return n.name(typ.Obj()) + bracketed(spellEach(typ.TypeArgs().Len(), func(i int) string { return n.spell(typ.TypeArgs().At(i)) }))
	case *types.TypeParam:
		return fmt.Sprint("$", typ.Index())
	case *types.Basic:
		return types.Typ[typ.Kind()].Name()
	case *types.Pointer:
		return "*" + n.spell(typ.Elem())
	case *types.Slice:
		return "[]" + n.spell(typ.Elem())
	case *types.Map:
		return "map[" + n.spell(typ.Key()) + "]" + n.spell(typ.Elem())
	case *types.Tuple:
		return "(" + spellEach(typ.Len(), func(i int) string { return n.spell(typ.At(i).Type()) }) + ")"
	case *types.Signature:
		parameters := n.spell(typ.Params())
		if typ.Variadic() {
			parameters = strings.TrimSuffix(parameters, ")") + "...)"
		}
		return "func" + n.typeParameters(typ.TypeParams()) + parameters + " " + n.spell(typ.Results())
	case *types.Interface:
		if typ.IsMethodSet() {
			return "interface{" + spellEach(typ.NumMethods(), func(i int) string { return typ.Method(i).Name() + " " + n.spell(typ.Method(i).Type()) }) + "}"
		}
	}
	return typ.String()
}

func (n publicNames) typeParameters(list *types.TypeParamList) string {
	return bracketed(spellEach(list.Len(), func(i int) string { return n.spell(list.At(i).Constraint()) }))
}

func spellEach(count int, spell func(int) string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = spell(i)
	}
	return strings.Join(parts, ", ")
}

func bracketed(list string) string {
	if list == "" {
		return ""
	}
	return "[" + list + "]"
}

func TestGoNamesAreCompared(t *testing.T) {
	const options = "type Options struct{ Rule string `json:\"rule\"` }"
	const source = options + `
		const Mode = "Cluster"
		type Store interface{ Get() }
		func New[V any](o Options, keys ...string) (v V) { return }
		type Name string
		func (Name) Valid() {}`
	describe := func(t *testing.T, source string) facts {
		inner := typeCheck(t, "internal/inner", "package inner; "+strings.Replace(options, "Options", "Moved", 1), nil)
		return describePackages([]*types.Package{typeCheck(t, "p", `package p; import "inner"; var _ inner.Moved; `+source, inner)})
	}
	testEdits(t, source, []edit{
		{"a new name", "const Mode", "func Open() {}; const Mode", ""},
		{"a new field", "{ Rule", "{ Copies int; Rule", ""},
		{"renamed parameters", "[V any](o Options, keys ...string) (v V)", "[T any](options Options, names ...string) (t T)", ""},
		{"a type that moves behind an alias", options, "type Options = inner.Moved", ""},
		{"a removed name", "const Mode", "const mode", "p.Mode"},
		{"a removed field", "Rule string", "rule string", "field Rule"},
		{"another value", `"Cluster"`, `"cluster"`, "p.Mode"},
		{"another name in JSON", `"rule"`, `"name"`, "is rule in JSON"},
		{"a slice in place of variadic parameters", "...string", "[]string", "p.New"},
		{"a tighter constraint", "V any", "V comparable", "p.New"},
		{"a method that needs a pointer", "(Name)", "(*Name)", "value method Valid"},
		{"a larger interface", "Get()", "Get(); Put()", "p.Store"},
		{"a struct that cannot be compared", "{ Rule", "{ Keys []string; Rule", "p.Options: can be compared"},
	}, func(t *testing.T, before, after string) []string {
		return describe(t, before).lostIn(describe(t, after))
	})
}

type onlyImport struct{ *types.Package }

func (i onlyImport) Import(string) (*types.Package, error) { return i.Package, nil }

func typeCheck(t *testing.T, path, source string, imported *types.Package) *types.Package {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source, 0)
	require.NoError(t, err)
	checked, err := (&types.Config{Importer: onlyImport{imported}}).Check(module+path, files, []*ast.File{file}, nil)
	require.NoError(t, err)
	return checked
}
