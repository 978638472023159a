package harness

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

// parseSources returns the module's Go files, tests aside, by their paths from its root.
func parseSources(t *testing.T, positions *token.FileSet, dir string) map[string]*ast.File {
	t.Helper()
	const root = "../.."
	files := map[string]*ast.File{}
	err := filepath.WalkDir(filepath.Join(root, dir), func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(root, path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			files[name], err = parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

const tableDir = "internal/harness"

// undecided returns the fields of a struct, and of the structs in it, that a literal leaves out.
func undecided(value ast.Expr, of reflect.Type) (missing []string) {
	given := map[string]ast.Expr{}
	if literal, ok := value.(*ast.CompositeLit); ok {
		for _, element := range literal.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				given[pair.Key.(*ast.Ident).Name] = pair.Value
			}
		}
	}
	for field := range of.Fields() {
		switch {
		case given[field.Name] == nil:
			missing = append(missing, of.Name()+"."+field.Name)
		case field.Type.Kind() == reflect.Struct:
			missing = append(missing, undecided(given[field.Name], field.Type)...)
		}
	}
	return missing
}

func TestEveryEntrySetsEveryField(t *testing.T) {
	var entries []string
	for path, file := range parseSources(t, token.NewFileSet(), tableDir) {
		if filepath.Dir(path) != tableDir {
			continue
		}
		for node := range ast.Preorder(file) {
			literal, ok := node.(*ast.CompositeLit)
			if !ok {
				continue
			}
			if kind, ok := literal.Type.(*ast.Ident); ok && kind.Name == "Harness" {
				entries = append(entries, strings.TrimSuffix(filepath.Base(path), ".go"))
				for _, field := range undecided(literal, reflect.TypeFor[Harness]()) {
					t.Errorf("%s leaves %s undecided: set it, if only to false or nil", path, field)
				}
			}
		}
	}
	slices.Sort(entries)
	if names := slices.Sorted(slices.Values(Names())); !slices.Equal(entries, names) {
		t.Errorf("the table lists %q, and the files with an entry are %q", names, entries)
	}
}

func TestEveryEntryCanBeUsed(t *testing.T) {
	for _, h := range All() {
		for need, met := range map[string]bool{
			"a title":                          h.Title != "",
			"a marker":                         len(h.Markers.Variables) > 0,
			"a variable for a switching id":    !h.Conversation.Switches || h.Conversation.Variable != "",
			"no variable for an id of hooks'":  !h.Conversation.HooksOnly || h.Conversation.Variable == "",
			"a form for its hooks' replies":    h.Hooks.Encode != nil,
			"a number of copies of a hook":     h.Hooks.Copies > 0,
			"words for the person after setup": h.Setup.ManualSteps != "" && h.Setup.Start != "",
			"files to set up":                  h.Setup.Files != nil,
			"a headless command":               len(h.Headless.Command) > 0,
			"a reader of events":               h.Headless.ReadEvent != nil,
		} {
			if !met {
				t.Errorf("%s needs %s", h.Name, need)
			}
		}
	}
}

// allowedPhrases only look like a harness's name. Besides them, the Example of a command's
// help may name a harness, as may the programs under test/, which play one. To the
// credential scan, a cursor is a place in a list.
var allowedPhrases = map[string]string{
	"codex-app-heartbeat": "a flag of the original LoopX",
	".codex/loopx":        "where the original LoopX keeps its state",
	".codex/goals/":       "where the original LoopX keeps a goal",
	"codex todo":          "a heading in the original LoopX's state file",
}

// namesHarness reports whether a text has a harness's name as a word, or one of its variables.
func namesHarness(text string) bool {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, Known) || slices.ContainsFunc(Variables(), func(v string) bool { return strings.Contains(text, v) })
}

func TestOnlyTheTableNamesAHarness(t *testing.T) {
	positions := token.NewFileSet()
	used := map[string]bool{}
	for path, file := range parseSources(t, positions, ".") {
		if filepath.Dir(path) == tableDir || strings.HasPrefix(path, "test/") || filepath.Dir(path) == "internal/text/redact" {
			continue
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.KeyValueExpr:
				key, ok := node.Key.(*ast.Ident)
				return !ok || key.Name != "Example"
			case *ast.BasicLit:
				text, _ := strconv.Unquote(node.Value) // a number has no text
				for phrase := range allowedPhrases {
					used[phrase] = used[phrase] || strings.Contains(text, phrase)
					text = strings.ReplaceAll(text, phrase, " ")
				}
				if namesHarness(text) {
					t.Errorf("%s:%d names a harness in %s: make what differs a field of Harness", path, positions.Position(node.Pos()).Line, node.Value)
				}
			}
			return true
		})
	}
	for phrase, reason := range allowedPhrases {
		if !used[phrase] {
			t.Errorf("%q (%s) is allowed, and no longer used", phrase, reason)
		}
	}
}
