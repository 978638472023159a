package manual

import (
	"maps"
	"path"
	"regexp"
	"testing"
)

// TestTheManualListsWhatTheCodeNames holds each of the manual's lists to the source.
func TestTheManualListsWhatTheCodeNames(t *testing.T) {
	source := shipped(t)
	for _, list := range []struct{ what, page, pattern string }{
		{"error code", "docs/scripting.md", `\bCode(?::| +=) +"([a-z_]+)"`},
		{"variable", "docs/environment.md", `"(LOOPX_[A-Z_]+)[="]`},
		{"variable", "docs/environment.md", `(?:env|environ\.Get)\((?:[\w.]+, )?"([A-Z_]+)"\)`},
		{"local file", "docs/format.md", `\.Path\("([a-z.-]+)"`},
	} {
		text, pattern, seen := read(t, list.page), regexp.MustCompile(list.pattern), 0
		for file, code := range source {
			for _, name := range find(pattern, code) {
				if seen++; name.text != "PATH" && name.text != "PWD" && !regexp.MustCompile("`"+name.text+"[`/=]").MatchString(text) {
					t.Errorf("%s lacks the %s %s of %s:%d", list.page, list.what, name.text, file, name.line)
				}
			}
		}
		if seen == 0 {
			t.Errorf("%s finds no %s in the source", list.pattern, list.what)
		}
	}
}

var (
	forTests     = regexp.MustCompile(`_test\.go$|/(bench|e2e|forgetest|standin|testenv)/`)
	localFileBy  = regexp.MustCompile(`\.Path\((\w+)`)
	textConstant = regexp.MustCompile(`(?m)^(?:const |\t)(\w+) += ("[^"]*")`)
)

// shipped gives the product's source files. Where a constant names a local file, its
// value is put in its place.
func shipped(t *testing.T) map[string]string {
	source, constants := files(t, "internal", ".go"), map[string]string{}
	maps.DeleteFunc(source, func(file, _ string) bool { return forTests.MatchString(file) })
	for file, code := range source {
		for _, m := range textConstant.FindAllStringSubmatch(code, -1) {
			constants[path.Dir(file)+".Path("+m[1]] = ".Path(" + m[2]
		}
	}
	for file, code := range source {
		source[file] = localFileBy.ReplaceAllStringFunc(code, func(call string) string { return constants[path.Dir(file)+call] })
	}
	return source
}
