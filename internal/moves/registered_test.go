package moves

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// neverQueued are the moves that are worked out from one state, and so count only once a remote has them.
var neverQueued = map[string]bool{"migrate.importMove": true, "migrate.rewrite": true}

// source is what the repository's code says of moves. Types are named as "package.Type".
type source struct {
	named, applies, registered map[string]bool
}

func (s source) read(file *ast.File) {
	qualified := func(e ast.Expr) string {
		name := strings.TrimPrefix(types.ExprString(e), "*")
		if strings.Contains(name, ".") {
			return name
		}
		return file.Name.Name + "." + name
	}
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.IndexExpr:
			if qualified(n.X) == "moves.Register" {
				s.registered[qualified(n.Index)] = true
			}
		case *ast.FuncDecl:
			if params := n.Type.Params.List; n.Recv != nil && n.Name.Name == "Apply" && len(params) == 1 && qualified(params[0].Type) == "kernel.Tx" {
				s.applies[qualified(n.Recv.List[0].Type)] = true
			} else if n.Recv != nil && n.Name.Name == "Name" {
				s.named[qualified(n.Recv.List[0].Type)] = true
			}
		}
	}
}

func TestEveryMoveInTheRepositoryCanBeReplayed(t *testing.T) {
	s := source{map[string]bool{}, map[string]bool{}, map[string]bool{}}
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "/testdata/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil {
			s.read(file)
		}
		return err
	})
	if err != nil || !s.applies["kernel.Claim"] {
		t.Fatalf("the moves were not found: %v", err)
	}
	for name := range s.applies {
		if s.named[name] && s.registered[name] == neverQueued[name] {
			t.Errorf("%s must either be registered with this package, or never be queued", name)
		}
	}
}
