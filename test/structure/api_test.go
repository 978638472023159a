package structure

import (
	"go/ast"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"
)

// exported lists each function, method, type and field of a package that a program can use.
func exported(files []*ast.File) (lines []string) {
	for _, file := range files {
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				lines = append(lines, function(decl)...)
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					lines = append(lines, declared(spec)...)
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func function(f *ast.FuncDecl) []string {
	if !f.Name.IsExported() {
		return nil
	}
	name := f.Name.Name
	if f.Recv != nil {
		name = "(" + types.ExprString(f.Recv.List[0].Type) + ") " + name
	}
	return []string{"func " + name + strings.TrimPrefix(types.ExprString(f.Type), "func")}
}

func declared(spec ast.Spec) (lines []string) {
	add := func(prefix string, names []*ast.Ident, suffix string) {
		for _, name := range names {
			if name.IsExported() {
				lines = append(lines, prefix+name.Name+suffix)
			}
		}
	}
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		add("value ", spec.Names, "")
	case *ast.TypeSpec:
		add("type ", []*ast.Ident{spec.Name}, "")
		if s, ok := spec.Type.(*ast.StructType); ok && spec.Name.IsExported() {
			for _, field := range s.Fields.List {
				add("type "+spec.Name.Name+", ", field.Names, " "+types.ExprString(field.Type))
			}
		}
	}
	return lines
}

// testdata/api.txt is the promise: a line may be added to it, and never taken away.
func TestTheGoAPIIsAsPromised(t *testing.T) {
	data, err := os.ReadFile("testdata/api.txt")
	if err != nil {
		t.Fatal(err)
	}
	promised, now := strings.Split(strings.TrimSpace(string(data)), "\n"), exported(packages()["loop"])
	for _, line := range promised {
		if !slices.Contains(now, line) {
			t.Errorf("promised, and gone: %s", line)
		}
	}
	for _, line := range now {
		if !slices.Contains(promised, line) {
			t.Errorf("not in testdata/api.txt: %s", line)
		}
		if strings.Contains(line, "engine.") || strings.Contains(line, "kernel.") {
			t.Errorf("shows an internal type: %s", line)
		}
	}
}
