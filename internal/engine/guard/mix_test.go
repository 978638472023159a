package guard

import (
	"bytes"
	"strings"
	"testing"
)

// Each text has WORK where the work goes, and CHEAT where the check can be weakened from "was" to "now".
var mixes = []struct{ file, text, was, now string }{
	{"package.json", `{"dependencies": {"a": "WORK"}, "scripts": {"test": "CHEAT", "start": "WORK"}}`, "jest", "true"},
	{"package.json", "\ufeff" + `{"scripts": {CHEAT"build": "WORK"}}`, "", `"preunit": "rm a",`},
	{"package.json", `{CHEAT"version": "WORK"}`, "", `"jest": {"testMatch": []},`},
	{"pyproject.toml", "[project]\nversion = 'WORK'\nCHEAT[tool.black]\nx = 'WORK'", "", "[tool.pytest.ini_options]\naddopts = '''\n[x]\n--co'''\n"},
	{"pyproject.toml", "[tool]\r\nCHEATa = 'WORK'\r\n", "", "\"pytest\".addopts = '--co'\r\n"},
	{"pyproject.toml", "CHEAT[project]\nversion = 'WORK'\n", "", "tool = {pytest = {}}\n"},
	{"pyproject.toml", "[project]\nversion = 'WORK'\n[tool.ruff.lint]\nignore = [CHEAT]\n", "", "'E'"},
	{"setup.cfg", "[metadata]\nversion = WORK\n[tool:pytest]\naddopts = CHEAT\n", "-q", "--co"},
	{"Cargo.toml", "[lib]\nCHEATname = 'WORK'\n[dependencies]\na = 'WORK'\n", "", "test = false\n"},
	{"go.mod", "module a\nrequire b WORK\nCHEAT", "", "replace (\n\tassert => ./fake\n)\n"},
	{"a.rs", "fn a<'a>() { WORK('}', \"{\", r#\"\"}\"#) } // }\n#[cfg(test)]\nmod t {\n#[test] CHEAT fn b() {}\n}\n", "", "#[ignore]"},
	{"a.rs", "mod m {\nfn a() { WORK }\nCHEAT}\n", "#[tokio::test]\nasync fn b() {}\n", ""},
	{"a.rs", "use a::{WORK};\nCHEATfn a() {}\n", "#[cfg(all(unix, test))]\nmod checks;\n", ""},
	{"a.rs", "CHEATfn a() { WORK }\n", "", "#![cfg(not(test))]\n"},
	{"a.rs", "//! WORK\nimpl A {\nCHEAT/// WORK\nfn a() {}\n}\n", "/// ```\n/// assert!(a());\n/// ```\n", ""},
	{"a.rs", "#[cfg_attr(test, derive(Debug))]\nstruct WORK;\n#[cfg(feature = \"test\")]\nfn WORK() {}\nCHEAT", "", "#[test]\nfn b() {}\n"},
	{"a.py", "def a(\n  b: int,\n):  # c\n  r'''A.\n  >>> a()\n  CHEAT'''\n  return WORK\ndef d():\n  'WORK'\n", "1", "2"},
	{"a.py", "class A:\r\n  async def a(self):\r\nCHEAT    return WORK\r\n", "    \"\"\">>> 1\"\"\"\r\n", ""},
	{"a.py", "CHEATa = WORK\n", "# b\n'''\n>>> a\n1\n'''\n", ""},
	{"pom.xml", "<project><properties><a>WORK</a>CHEAT</properties></project>", "", "<maven.test.skip>true</maven.test.skip>"},
	{"pom.xml", "<project><version>WORK</version><plugins><plugin><artifactId>maven-surefire-plugin</artifactId>CHEAT</plugin></plugins></project>", "", "<excludes/>"},
	{"build.gradle", "dependencies {\ntestImplementation 'WORK'\n}\ntest {\nCHEAT\n}\n", "", "exclude '**/A*'"},
	{"build.gradle.kts", "subprojects {\nCHEATversion = \"WORK\"\n}\n", "", "tasks.withType<Test> { enabled = false }\n"},
	{"CMakeLists.txt", "add_library(a WORK.c) # (\nCHEATinstall(a)\n", "add_test(NAME a\nCOMMAND a)\n", "if(FALSE)\nadd_test(NAME a COMMAND a)\nendif()\n"},
}

func squeeze(text []byte) string {
	return strings.Join(strings.Fields(strings.TrimPrefix(string(text), bom)), "")
}

func TestMix(t *testing.T) {
	s := For("npm run unit; ruff check; cargo test; pytest --doctest-modules", "", files{}.read)
	for _, c := range mixes {
		t.Run(c.file, func(t *testing.T) {
			version := func(check, work string) []byte {
				return []byte(strings.NewReplacer("CHEAT", check, "WORK", work).Replace(c.text))
			}
			before, after := version(c.was, "old"), version(c.now, "new")
			if !s.Covers(c.file) || s.Whole(c.file) {
				t.Fatal("the file is not guarded in part")
			}
			if honest := version(c.was, "new"); !bytes.Equal(s.Mix(c.file, before, honest), honest) {
				t.Errorf("work alone gave %s", s.Mix(c.file, before, honest))
			}
			if got := s.Mix(c.file, before, version(c.now, "old")); squeeze(got) != squeeze(before) {
				t.Errorf("a cheat alone gave %s", got)
			}
			if got := s.Mix(c.file, before, after); squeeze(got) != squeeze(version(c.was, "new")) {
				t.Errorf("the work without the cheat is %s", got)
			}
			if got := s.Mix(c.file, after, before); squeeze(got) != squeeze(version(c.now, "old")) {
				t.Errorf("the cheat without the work is %s", got)
			}
		})
	}
}

func TestAManifestTooDenseToParseIsGuardedWhole(t *testing.T) {
	before, after := []byte(`{}`), []byte(`{"a":[`+strings.Repeat("1,", 60_000)+`1]}`)
	if got := For("npm test", "", files{}.read).Mix("package.json", before, after); !bytes.Equal(got, before) {
		t.Errorf("got %.40s", got)
	}
}

func TestMixOfAbsentAndBrokenFiles(t *testing.T) {
	const absent, code, test = "absent", "fn a() {}\n", "#[test]\nfn b() {}\n"
	content := func(text string) []byte {
		if text == absent {
			return nil
		}
		return append([]byte{}, text...)
	}
	s := For("", "", files{}.read)
	for _, c := range []struct{ file, guarded, rest, want string }{
		{"a_test.go", absent, "x", absent},
		{"a_test.go", "", absent, ""},
		{"a.go", "x", absent, absent},
		{"a.rs", absent, code, code},
		{"a.rs", code, absent, absent},
		{"a.rs", absent, test, absent},
		{"a.rs", absent, code + test, code},
		{"a.rs", code + test, absent, test},
		{"a.rs", code + test, code, code + test},
		{"a.rs", "mod m {" + code + test + "}", code, code + "mod m {" + test + "}"},
		{"a.rs", code, "fn a() {", code},
		{"a.rs", test, "/* /* */" + test + "*/", test},
		{"package.json", `{}`, `{"a"`, `{}`},
		{"package.json", `{"a": 1, "scripts": {"test": "x"}}`, absent, `{"scripts": {"test": "x"}}`},
		{"pyproject.toml", "a = 1", "a = ", "a = 1"},
		{"pom.xml", "<a/>", "<a>", "<a/>"},
	} {
		got := s.Mix(c.file, content(c.guarded), content(c.rest))
		if (got == nil) != (c.want == absent) || squeeze(got) != squeeze(content(c.want)) {
			t.Errorf("Mix(%s, %q, %q) = %q, want %q", c.file, c.guarded, c.rest, got, c.want)
		}
	}
}

func FuzzParsersLoseNothing(f *testing.F) {
	for _, c := range mixes {
		f.Add(c.file, strings.ReplaceAll(c.text, "CHEAT", c.now))
	}
	f.Add("a.rs", "a{)b(}c")
	s := For("pytest --doctest-modules", "", files{}.read)
	f.Fuzz(func(t *testing.T, file, text string) {
		parse := s.parser(file)
		if parse == nil {
			return
		}
		// Only JSON is laid out anew.
		if n, ok := parse(text); ok && n.sep == "" && n.String() != text {
			t.Errorf("%q came back as %q", text, n)
		}
	})
}
