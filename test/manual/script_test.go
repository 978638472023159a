package manual

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"loopx/internal/proc"
)

// A page's examples are one shell script: the commands of its sh blocks, in order, each
// of which must succeed. One that ends in the comment "# refused: CODE" must be refused
// with that error code.
//
// What the page assumes is supplied by its fixture, testdata/PAGE.txtar, if it needs one.
// The text at the fixture's top is run first, and may use testdata/prelude.sh. In its
// sections, TEXT picks the first command or block that starts with it:
//
//	-- before TEXT --   is run before the command
//	-- around TEXT --   is run in its place, and must run it: it is in $LINE
//	-- exempt TEXT --   says why the command cannot be run
//	-- given TEXT --    is run at a block that is not sh, whose text is in the file $BLOCK
//	-- end --           is run last, to check that the examples did what the page says
//
// Only a text block may go without a "given". A section that picks nothing is a fault.
type fixture struct {
	setup  string
	unused []txtar.File
}

func parseFixture(text string) *fixture {
	archive := txtar.Parse([]byte(text))
	return &fixture{setup: string(archive.Comment), unused: archive.Files}
}

// take gives the section of a kind that picks the text, once.
func (f *fixture) take(kind, text string) string {
	i := slices.IndexFunc(f.unused, func(section txtar.File) bool {
		its, start, _ := strings.Cut(section.Name, " ")
		return its == kind && strings.HasPrefix(text, start)
	})
	if i < 0 {
		return ""
	}
	body := string(f.unused[i].Data)
	f.unused = slices.Delete(f.unused, i, i+1)
	return strings.TrimSpace(body)
}

var (
	continuation = regexp.MustCompile(`^(\s|(done|fi|esac|else|elif)\b|[})])`)
	comment      = regexp.MustCompile(`^(.*?) +# ([^\n]*)$`)
)

// commands splits a block where a line starts that does not continue the one before.
func (b block) commands() (commands []passage) {
	for i, line := range strings.Split(b.text, "\n") {
		switch last := len(commands) - 1; {
		case line == "" || line[0] == '#':
		case last >= 0 && continuation.MatchString(line):
			commands[last].text += "\n" + line
		default:
			commands = append(commands, passage{b.line + i, line})
		}
	}
	return commands
}

// script is a page's examples and its fixture, as calls of the prelude's functions.
type script struct {
	strings.Builder
	page    page
	fixture *fixture
	faults  error
}

func compose(p page, f *fixture) (string, error) {
	s := &script{page: p, fixture: f}
	s.step("the fixture's setup", f.setup)
	for _, b := range p.blocks {
		if b.language != "sh" {
			s.data(b)
			continue
		}
		for _, c := range b.commands() {
			s.command(c)
		}
	}
	s.step("the fixture's end", f.take("end", ""))
	for _, section := range f.unused {
		s.faults = errors.Join(s.faults, fmt.Errorf("%s: nothing fits the fixture's section %q", p.name, section.Name))
	}
	return s.String(), s.faults
}

func (s *script) call(words ...string) { s.WriteString(proc.QuoteAll(words...) + "\n") }

func (s *script) step(where, code string) {
	if code != "" {
		s.call("step", where, code)
	}
}

func (s *script) place(at passage) string { return fmt.Sprintf("%s:%d", s.page.name, at.line) }

func (s *script) fail(at passage, why string) {
	s.faults = errors.Join(s.faults, s.page.fault(at.line, "%s", why))
}

func (s *script) command(c passage) {
	s.step("the fixture, before "+s.place(c), s.fixture.take("before", c.text))
	if s.fixture.take("exempt", c.text) != "" {
		return
	}
	line := c.text
	if m := comment.FindStringSubmatch(quoted.ReplaceAllStringFunc(line, func(q string) string { return strings.ReplaceAll(q, "#", "_") })); m != nil {
		line = line[:len(m[1])]
		if code, refused := strings.CutPrefix(m[2], "refused: "); refused {
			line = "refused " + code + " " + line
		}
	}
	if around := s.fixture.take("around", c.text); around != "" {
		if !strings.Contains(around, "$LINE") {
			s.fail(c, `the fixture's "around" does not run $LINE`)
		}
		line = "LINE=" + proc.QuoteAll(line) + "\n" + around
	}
	s.step(s.place(c), line)
}

func (s *script) data(b block) {
	switch given := s.fixture.take("given", b.text); {
	case given != "":
		s.call("hold", b.text)
		s.step(s.place(b.passage), given)
	case b.language != "text":
		s.fail(b.passage, `nothing runs or reads this block: mark it as sh, or add a "given" to the fixture`)
	case strings.Contains("\n"+b.text, "\nloopx "):
		s.fail(b.passage, "this block has a command, so mark it as sh")
	}
}
