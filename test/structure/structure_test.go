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

// importable returns the packages that another module can import.
func importable() (dirs []string) {
	for dir, files := range packages() {
		if !slices.Contains(strings.Split(dir, "/"), "internal") && files[0].Name.Name != "main" {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

func TestOnlyTheTopLevelCanBeImported(t *testing.T) {
	want := strings.Fields("gitstate issuefix kernel kernel/extend kernel/schedule loop migrate presets")
	if got := importable(); !slices.Equal(got, want) {
		t.Errorf("other modules can import %v, and every name there is promised for good", got)
	}
}

// Each layer imports only those below it.
func TestImportsLeadDown(t *testing.T) {
	layers := [][]string{
		{"internal/text", "internal/proc", "kernel/schedule"},
		{"kernel", "internal/git"},
		{"gitstate"},
		{"internal/engine"},
		{"issuefix", "presets", "migrate", "internal/connector", "internal/importer", "internal/research", "internal/forge"},
		{"internal/engine/wiring"},
	}
	layerOf := func(dir string) (layer int) {
		longest := ""
		layer = len(layers)
		for i, roots := range layers {
			for _, root := range roots {
				if strings.HasPrefix(dir+"/", root+"/") && len(root) > len(longest) {
					layer, longest = i, root
				}
			}
		}
		switch dir {
		case "internal/harness": // the table, which the engine asks who is acting
			return 1
		case "internal/forge/github/standin", "internal/forge/forgetest": // for tests
			return len(layers)
		}
		return layer
	}
	for dir := range packages() {
		for _, name := range imports(dir) {
			target, ours := strings.CutPrefix(name, "loopx/")
			if ours && layerOf(target) > layerOf(dir) {
				t.Errorf("%s imports %s, which lies above it", dir, target)
			}
			if strings.HasSuffix(dir, "cmd") && strings.HasSuffix(target, "cmd") {
				t.Errorf("the group of commands %s imports another, %s", dir, target)
			}
		}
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
	pure := strings.Fields(`cmp crypto/sha256 encoding/binary encoding/hex errors fmt iter maps math slices strconv strings time unicode
		go.yaml.in/yaml/v4 loopx/kernel/schedule golang.org/x/mod/semver loopx/internal/text/words loopx/internal/text/yamldoc`)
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
