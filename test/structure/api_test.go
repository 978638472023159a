package structure

import (
	"flag"
	"go/ast"
	"go/types"
	"os"
	"path"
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
		receiver := types.ExprString(f.Recv.List[0].Type)
		if !ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return nil
		}
		name = "(" + receiver + ") " + name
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
		if !spec.Name.IsExported() {
			break
		}
		prefix := "type " + spec.Name.Name + ", "
		var members []*ast.Field
		switch t := spec.Type.(type) {
		case *ast.StructType:
			members = t.Fields.List
		case *ast.InterfaceType:
			members = t.Methods.List
		default:
			lines = append(lines, prefix+"is "+types.ExprString(t))
		}
		for _, member := range members {
			if len(member.Names) == 0 {
				lines = append(lines, prefix+"embeds "+types.ExprString(member.Type))
			}
			add(prefix, member.Names, " "+types.ExprString(member.Type))
		}
	}
	return lines
}

var promise = flag.Bool("promise", false, "add what is newly exported to the lists in testdata")

// promiseFile names a package's list. That of loop came first, and test/released reads it by this name.
func promiseFile(dir string) string {
	if dir == "loop" {
		return "testdata/api.txt"
	}
	return "testdata/api-" + strings.ReplaceAll(dir, "/", "-") + ".txt"
}

// Each list in testdata is a promise: a line may be added to it, and never taken away.
func TestTheGoAPIIsAsPromised(t *testing.T) {
	for _, dir := range importable() {
		file, now := promiseFile(dir), exported(packages()[dir])
		data, _ := os.ReadFile(file) // without it, nothing is promised, and each name is reported
		promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
		if *promise {
			promised = slices.Compact(slices.Sorted(slices.Values(append(promised, now...))))
			if err := os.WriteFile(file, []byte(strings.Join(promised, "\n")+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		for _, line := range promised {
			if !slices.Contains(now, line) {
				t.Errorf("promised by %s, and gone: %s", dir, line)
			}
		}
		for _, line := range now {
			if !slices.Contains(promised, line) {
				t.Errorf("not in %s, to which -promise adds it for good: %s", file, line)
			}
		}
	}
}

func TestLoopShowsNoTypeOfAnotherPackage(t *testing.T) {
	for _, line := range exported(packages()["loop"]) {
		for _, name := range imports("loop") {
			if strings.HasPrefix(name, "loopx/") && strings.Contains(line, path.Base(name)+".") {
				t.Errorf("shows a type of %s: %s", name, line)
			}
		}
	}
}
