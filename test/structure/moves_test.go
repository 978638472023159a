package structure

import (
	"go/ast"
	"go/types"
	"reflect"
	"strings"
	"testing"
	"time"

	"loopx/internal/engine/wiring"
	"loopx/kernel"
)

func TestEveryMoveIsInTheList(t *testing.T) {
	listed, names := map[string]bool{}, map[string]bool{}
	for _, move := range wiring.Moves() {
		of := reflect.TypeOf(move)
		listed[strings.TrimPrefix(of.PkgPath(), "loopx/")+"."+of.Name()] = true
		if names[move.Name()] {
			t.Errorf("two moves are named %s", move.Name())
		}
		names[move.Name()] = true
	}
	found := 0
	for dir, files := range packages() {
		for _, file := range files {
			for _, decl := range file.Decls {
				f, ok := decl.(*ast.FuncDecl)
				if !ok || f.Recv == nil || f.Name.Name != "Traits" {
					continue
				}
				found++
				if name := dir + "." + types.ExprString(f.Recv.List[0].Type); !listed[name] {
					t.Errorf("%s is not in its package's Moves, or that is not in wiring.Moves", name)
				}
			}
		}
	}
	if found != len(listed) {
		t.Errorf("the source has %d moves, and the list %d", found, len(listed))
	}
}

// noGoal is a state with nothing in it.
type noGoal struct{}

func (noGoal) Load(kernel.Key, kernel.Document) (bool, error) { return false, nil }
func (noGoal) Row(string) (string, bool, error)               { return "", false, nil }
func (noGoal) Rows(string, func(string, string) bool) error   { return nil }

// withTraits is a move with other traits, which does what do says.
type withTraits struct {
	traits kernel.Traits
	do     func(tx *kernel.Tx) error
}

func (withTraits) Name() string                { return "test" }
func (m withTraits) Traits() kernel.Traits     { return m.traits }
func (m withTraits) Apply(tx *kernel.Tx) error { return m.do(tx) }

func apply(move kernel.Move) error {
	_, err := kernel.Apply(noGoal{}, move, kernel.Input{Actor: kernel.Actor{ID: kernel.Owner}, Now: time.Now()})
	return err
}

var start = kernel.StartGoal{ID: "g", Objective: "Ship it"}

func TestEveryMoveDecidesEveryTrait(t *testing.T) {
	for _, move := range wiring.Moves() {
		if err := move.Traits().Check(move); err != nil {
			t.Error(err)
		}
	}
	if err := apply(withTraits{start.Traits(), start.Apply}); err != nil {
		t.Fatal(err)
	}
	for field := range reflect.TypeFor[kernel.Traits]().Fields() {
		traits := start.Traits()
		reflect.ValueOf(&traits).Elem().FieldByIndex(field.Index).SetZero()
		if err := apply(withTraits{traits, start.Apply}); err == nil || !strings.Contains(err.Error(), field.Name+" is undecided") {
			t.Errorf("a move with no %s gave %v", field.Name, err)
		}
	}
}

func TestACapabilityCannotPutTheKernelsDocuments(t *testing.T) {
	for _, doc := range []kernel.Document{&kernel.Goal{}, &kernel.Ledger{}, &kernel.Todo{}, &kernel.Gate{}, &kernel.Agent{}, &kernel.Effect{}} {
		err := apply(withTraits{start.Traits(), func(tx *kernel.Tx) error {
			tx.Put(doc)
			return nil
		}})
		if err == nil || !strings.Contains(err.Error(), "outside the kernel") {
			t.Errorf("putting a %T gave %v", doc, err)
		}
	}
}
