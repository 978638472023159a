package structure

import (
	"go/ast"
	"go/types"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// values yields each name that a package declares with a value.
func values(dir string, visit func(name string, typ, value ast.Expr)) {
	for _, file := range packages()[dir] {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == len(spec.Names) {
				for i, name := range spec.Names {
					visit(name.Name, spec.Type, spec.Values[i])
				}
			}
		}
	}
}

// codesIn returns the error codes that a package declares, each with its constant's name.
func codesIn(dir string) map[string]string {
	codes := map[string]string{}
	values(dir, func(name string, typ, value ast.Expr) {
		if typ != nil && (types.ExprString(typ) == "kernel.Code" || dir == "kernel" && types.ExprString(typ) == "Code") {
			code, _ := strconv.Unquote(types.ExprString(value))
			codes[code] = name
		}
	})
	return codes
}

// The codes are declared where they are given. Package loop only names those of the layers that it calls.
func TestLoopNamesEveryCodeOfTheEngineAndBelow(t *testing.T) {
	want, got := map[string]string{}, map[string]string{}
	for dir := range packages() {
		if root, _, _ := strings.Cut(dir, "/"); root != "kernel" && root != "gitstate" && !strings.HasPrefix(dir+"/", "internal/engine/") {
			continue
		}
		for code, declared := range codesIn(dir) {
			name := "Code"
			for word := range strings.SplitSeq(strings.ReplaceAll(code, "_id_", "_ID_"), "_") {
				name += strings.ToUpper(word[:1]) + word[1:]
			}
			want[name] = "string(" + path.Base(dir) + "." + declared + ")"
		}
	}
	values("loop", func(name string, _, value ast.Expr) {
		if strings.HasPrefix(name, "Code") {
			got[name] = types.ExprString(value)
		}
	})
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if got[name] != want[name] {
			t.Errorf("loop/codes.go needs %s = %s", name, want[name])
		}
	}
	if len(want) == 0 || len(got) > len(want) {
		t.Errorf("loop names %d codes, and %d are declared", len(got), len(want))
	}
}

func TestTheManualExplainsEveryDeclaredCode(t *testing.T) {
	page, err := os.ReadFile("../../docs/scripting.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| `error_code` |")
	table, _, _ = strings.Cut(table, "\n\n")
	for dir := range packages() {
		for code := range codesIn(dir) {
			if !strings.Contains(table, "`"+code+"`") {
				t.Errorf("docs/scripting.md lacks the error code %s of %s", code, dir)
			}
		}
	}
}
