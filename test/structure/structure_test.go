// Package structure holds the code to the shape that docs/architecture.md describes.
package structure

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// packages gives the source files, tests aside, of each directory of the module.
var packages = sync.OnceValue(func() map[string][]*ast.File {
	const root = "../.."
	all := map[string][]*ast.File{}
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata", entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go"), strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		dir, _ := filepath.Rel(root, filepath.Dir(name))
		all[dir] = append(all[dir], file)
		return err
	})
	if err != nil {
		panic(err)
	}
	return all
})

func imports(dir string) []string {
	found := map[string]bool{}
	for _, file := range packages()[dir] {
		for _, spec := range file.Imports {
			name, _ := strconv.Unquote(spec.Path.Value)
			found[name] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// users gives the directories whose source has an expression such as "kernel.Apply".
func users(qualified string) (dirs []string) {
	pkg, name, _ := strings.Cut(qualified, ".")
	for dir, files := range packages() {
		for _, file := range files {
			for node := range ast.Preorder(file) {
				if selector, ok := node.(*ast.SelectorExpr); ok && selector.Sel.Name == name {
					if x, ok := selector.X.(*ast.Ident); ok && x.Name == pkg {
						dirs = append(dirs, dir)
					}
				}
			}
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

func TestOnlyLoopCanBeImported(t *testing.T) {
	var public []string
	for dir, files := range packages() {
		if !strings.HasPrefix(dir, "internal/") && files[0].Name.Name != "main" {
			public = append(public, dir)
		}
	}
	if !slices.Equal(public, []string{"loop"}) {
		t.Errorf("other modules can import %v, and every name there is promised for good", public)
	}
}

func TestEachPackageSaysItsJob(t *testing.T) {
	for dir, files := range packages() {
		start := "Package " + path.Base(dir)
		if files[0].Name.Name == "main" {
			start = "Command " + path.Base(dir)
		}
		if !slices.ContainsFunc(files, func(f *ast.File) bool { return strings.HasPrefix(f.Doc.Text(), start) }) {
			t.Errorf("%s has no doc comment that starts with %q", dir, start)
		}
	}
}

func TestTheKernelIsPure(t *testing.T) {
	pure := strings.Fields(`cmp crypto/sha256 encoding/hex errors fmt iter maps math slices strconv strings time unicode
		go.yaml.in/yaml/v4 loopx/kernel/schedule github.com/Masterminds/semver/v3 loopx/internal/text/words loopx/internal/text/yamldoc`)
	for _, name := range imports("kernel") {
		if !slices.Contains(pure, name) {
			t.Errorf("the kernel imports %s, which is not known to be free of I/O and chance", name)
		}
	}
	for _, clock := range []string{"time.Now", "time.Since", "time.Until"} {
		if dirs := users(clock); slices.Contains(dirs, "kernel") {
			t.Errorf("the kernel reads the clock with %s", clock)
		}
	}
}

func TestOneRoadLeadsToACommit(t *testing.T) {
	for step, want := range map[string][]string{
		"gitstate.Change": {"internal/engine"},
		"kernel.Apply":    {"gitstate"},
		"gitdb.Draft":     {"gitstate"},
	} {
		if got := users(step); !slices.Equal(got, want) {
			t.Errorf("%s is used by %v, want only %v", step, got, want)
		}
	}
}
