package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"installer/internal/catalog"
)

const meta, resource = "k8s.io/apimachinery/pkg/apis/meta/v1.", "k8s.io/apimachinery/pkg/api/resource."

// ownForms has the types whose JSON does not follow from their declaration.
var ownForms = map[string]string{
	meta + "Duration": "duration", meta + "Time": "string",
	resource + "Quantity": "quantity", resource + "QuantityValue": "quantity",
	"k8s.io/component-base/logs/api/v1.TimeOrMetaDuration": "nanoseconds",
}

// source is what the declarations of one package say.
type source struct {
	types     map[string]declaration
	constants []constant
}

// declaration is a type, with what is needed to resolve the names in it.
type declaration struct {
	expr    ast.Expr
	pkg     string
	imports map[string]string
}

type constant struct{ name, typeName, value string }

// reader follows a type through the packages of one release.
type reader struct {
	folderOf func(pkg string) (string, error)
	sources  map[string]*source
	fields   table
}

// readFields returns all that the JSON of a struct can hold.
func readFields(folderOf func(pkg string) (string, error), pkg, name string) (table, error) {
	r := reader{folderOf, map[string]*source{}, table{}}
	err := r.named("", catalog.Field{}, pkg, name)
	delete(r.fields, "")
	return r.fields, err
}

func (r reader) named(at string, field catalog.Field, pkg, name string) error {
	if pkg+"."+name == meta+"TypeMeta" { // the schema has apiVersion and kind, each with its one value
		return nil
	}
	if field.Type = ownForms[pkg+"."+name]; field.Type != "" {
		r.fields[at] = field
		return nil
	}
	s, err := r.parse(pkg)
	if err != nil {
		return err
	}
	declared, found := s.types[name]
	if !found {
		return fmt.Errorf("%s has no type %s", pkg, name)
	}
	for _, c := range s.constants {
		if c.typeName == name {
			field.Values = append(field.Values, c.value)
		}
	}
	return r.add(at, field, declared, declared.expr)
}

func (r reader) add(at string, field catalog.Field, in declaration, expr ast.Expr) error {
	holding := func(kind, step string, inner ast.Expr) error {
		r.fields[at] = catalog.Field{Type: kind}
		return r.add(at+"."+step, catalog.Field{}, in, inner)
	}
	switch expr := expr.(type) {
	case *ast.StarExpr:
		field.Pointer = true
		return r.add(at, field, in, expr.X)
	case *ast.ArrayType:
		return holding("list", catalog.EachItem, expr.Elt)
	case *ast.MapType:
		return holding("map", catalog.EachValue, expr.Value)
	case *ast.StructType:
		err := r.addMembers(at, in, expr)
		r.fields[at] = catalog.Field{Type: "struct", Pointer: field.Pointer}
		return err
	case *ast.SelectorExpr:
		return r.named(at, field, in.imports[types.ExprString(expr.X)], expr.Sel.Name)
	case *ast.Ident:
		if types.Universe.Lookup(expr.Name) == nil {
			return r.named(at, field, in.pkg, expr.Name)
		}
		field.Type = expr.Name
		r.fields[at] = field
		return nil
	}
	return fmt.Errorf("%s: cannot read the type %s", at, types.ExprString(expr))
}

func (r reader) addMembers(at string, in declaration, members *ast.StructType) (err error) {
	for _, member := range members.Fields.List {
		tag := reflect.StructTag(unquote(member.Tag))
		switch key, _, _ := strings.Cut(tag.Get("json"), ","); {
		case key == "-":
		case key == "" && member.Names == nil:
			err = errors.Join(err, r.add(at, catalog.Field{}, in, member.Type))
		case key == "":
			err = errors.Join(err, fmt.Errorf("%s: %s has no name in JSON", at, member.Names[0]))
		default:
			// Some fields are plain strings, whose values are untyped constants with names that end in the field's.
			var field catalog.Field
			for _, c := range r.sources[in.pkg].constants {
				if c.typeName == "" && types.ExprString(member.Type) == "string" &&
					strings.HasSuffix(c.name, member.Names[0].Name) && at == "" {
					field.Values = append(field.Values, c.value)
				}
			}
			err = errors.Join(err, r.add(strings.TrimPrefix(at+"."+key, "."), field, in, member.Type))
		}
	}
	return err
}

// parse reads a package's types.go, where Kubernetes keeps the types of each API.
func (r reader) parse(pkg string) (*source, error) {
	if r.sources[pkg] != nil {
		return r.sources[pkg], nil
	}
	folder, err := r.folderOf(pkg)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(folder, "types.go"), nil, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	s, imports := &source{types: map[string]declaration{}}, map[string]string{}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ImportSpec:
			imports[cmp.Or(n.Name, ast.NewIdent(path.Base(unquote(n.Path)))).Name] = unquote(n.Path)
		case *ast.TypeSpec:
			s.types[n.Name.Name] = declaration{n.Type, pkg, imports}
		case *ast.ValueSpec:
			s.addConstants(n)
		case *ast.FuncDecl:
			return false
		}
		return true
	})
	r.sources[pkg] = s
	return s, nil
}

func (s *source) addConstants(spec *ast.ValueSpec) {
	for i, value := range spec.Values {
		if literal, ok := value.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			c := constant{name: spec.Names[i].Name, value: unquote(literal)}
			if spec.Type != nil {
				c.typeName = types.ExprString(spec.Type)
			}
			s.constants = append(s.constants, c)
		}
	}
}

func unquote(literal *ast.BasicLit) string {
	if literal == nil {
		return ""
	}
	text, _ := strconv.Unquote(literal.Value) // the parser has accepted it
	return text
}
