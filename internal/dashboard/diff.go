package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	guarding "loopx/internal/engine/guard"
	"loopx/internal/engine/proof"
	"loopx/internal/report/overview"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// diffBudget is how much of a diff is drawn, and the most lines of an ordinary file that start unfolded.
type diffBudget struct{ files, lines, unfolded int }

var (
	cardDiff = diffBudget{files: 8, lines: 120, unfolded: 30}
	pageDiff = diffBudget{files: 1000, lines: 20_000, unfolded: 400}
)

// diffLineBytes bounds a line, as of a minified file.
const diffLineBytes = 2000

// diff is a todo's change, with the files that bear most on its proof first.
type diff struct {
	Files []diffFile
	// FileCount, Added and Removed are of the whole change.
	FileCount, Added, Removed int
	// Cut says that some files or lines are not drawn, and Incomplete that this clone lacks some.
	Cut, Incomplete bool
}

type diffFile struct {
	proof.File
	// Mark says why it comes first, and Grave that a flag or the owner's protection is the reason.
	Mark  string
	Grave bool
	// Mode tells of a change to its mode.
	Mode     string
	Lines    []diffLine
	Omitted  int
	Unfolded bool
}

// diffLine is a line of a hunk, or the gap before one. Its text is in three parts, of which
// Changed is what sets it apart from the line that it replaces.
type diffLine struct {
	Class                string
	N                    int
	Head, Changed, After string
	// Omitted counts the bytes that are cut from its end.
	Omitted int
}

// Dir is its path up to its own name.
func (f diffFile) Dir() string { return showPath(f.Path[:strings.LastIndex(f.Path, "/")+1]) }

// Base is the file's own name.
func (f diffFile) Base() string { return showPath(f.Path[strings.LastIndex(f.Path, "/")+1:]) }

func showPath(path string) string { return showCode(strings.ReplaceAll(path, "\t", `\u0009`)) }

// showCode returns one line with an escape for each character that a browser would draw as nothing, or
// as another. Such a character can tell two names apart, or spell out a prompt that only an agent reads.
func showCode(line string) string {
	var b strings.Builder
	for len(line) > 0 {
		r, size := utf8.DecodeRuneInString(line)
		switch {
		case r == '\t', r >= ' ' && r <= '~':
			b.WriteByte(line[0])
		case r == '\r':
			b.WriteString(`\r`)
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, line[0])
		case unicode.IsGraphic(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			b.WriteRune(r)
		case r > 0xffff:
			fmt.Fprintf(&b, `\U%08x`, r)
		default:
			fmt.Fprintf(&b, `\u%04x`, r)
		}
		line = line[size:]
	}
	return b.String()
}

// newDiff lays out a todo's change. Protect has the goal's patterns.
func newDiff(d proof.Diff, t *kernel.Todo, protect []string) diff {
	v := diff{FileCount: max(len(d.Files), t.Change.Files), Incomplete: d.Incomplete()}
	sections, mark := splitPatch(d.Patch), marker(t, protect)
	for _, file := range d.Files {
		f := diffFile{File: file}
		f.Mark, f.Grave = mark(f.Path)
		f.read(sections[f.Path])
		v.Files, v.Added, v.Removed = append(v.Files, f), v.Added+f.Added, v.Removed+f.Removed
	}
	rank := func(f diffFile) int { return slices.Index([]bool{f.Grave, f.Mark != "", true}, true) }
	slices.SortStableFunc(v.Files, func(a, b diffFile) int { return rank(a) - rank(b) })
	return v
}

// marker returns what says of a file why it bears on a todo's proof.
func marker(t *kernel.Todo, protect []string) func(path string) (mark string, grave bool) {
	has := func(set *kernel.FileSet, path string) bool { return set != nil && slices.Contains(set.Paths, path) }
	protected := guarding.Compile(slices.DeleteFunc(slices.Clone(protect), func(p string) bool { return p == kernel.ProtectTests }))
	guarded := guarding.For(cmp.Or(t.Verify, &kernel.Command{}).Run, "", func(string) ([]byte, bool) { return nil, false })
	flags := t.AllFlags()
	return func(path string) (string, bool) {
		switch i := slices.IndexFunc(flags, func(f kernel.Flag) bool { return has(f.Files, path) }); {
		case i >= 0:
			return overview.FlagWords(flags[i].Name), true
		case t.Change.Protected != nil && protected.Match(path):
			return "Protected", true
		case has(t.Change.Altered, path), guarded.Whole(path):
			return "Guarded", false
		}
		return "", false
	}
}

// splitPatch returns the lines of a patch by path. It has no renames, so both halves of a header name the same file.
func splitPatch(patch string) map[string][]string {
	sections, path := map[string][]string{}, ""
	for line := range strings.Lines(patch) {
		line = strings.TrimSuffix(line, "\n")
		if names, isHeader := strings.CutPrefix(line, "diff --git "); isHeader {
			path = names[:len(names)/2]
			if unquoted, err := strconv.Unquote(path); err == nil {
				path = unquoted
			}
			path = strings.TrimPrefix(path, "a/")
		}
		sections[path] = append(sections[path], line)
	}
	return sections
}

// read takes in the file's part of a patch.
func (f *diffFile) read(section []string) {
	var old, now int
	inHunk := false
	for _, line := range section {
		sign := line[:min(len(line), 1)]
		kept := line[len(sign):]
		if len(kept) > diffLineBytes {
			kept = strings.TrimSuffix(words.Cut(kept, diffLineBytes), words.Ellipsis)
		}
		text := showCode(kept)
		l := diffLine{Head: sign + " " + text, Omitted: len(line) - len(sign) - len(kept)}
		switch {
		case strings.HasPrefix(line, "@@ "):
			old, now, l.Head = readHunkHeader(sign + text)
			l.Class, inHunk = "gap", true
			if max(old, now) <= 1 {
				continue
			}
		case !inHunk || sign == "d": // a file that becomes a link has a second header
			if mode, changed := strings.CutPrefix(line, "new mode "); changed {
				f.Mode = "Its mode is now " + mode + "."
			} else if strings.HasSuffix(line, " 120000") && (strings.HasPrefix(line, "new file ") || strings.HasPrefix(line, "index ")) {
				f.Mode = "It is a symbolic link."
			}
			inHunk = false
			continue
		case sign == "+":
			l.Class, l.N = "added", now
			now++
		case sign == "-":
			l.Class, l.N = "removed", old
			old++
		case sign == `\`:
			l.Class = "aside"
		default:
			l.N = now
			old, now = old+1, now+1
		}
		f.Lines = append(f.Lines, l)
	}
	markChanges(f.Lines)
}

// readHunkHeader reads "@@ -12,7 +12,9 @@ func Pay() {".
func readHunkHeader(line string) (old, now int, context string) {
	ranges, context, _ := strings.Cut(strings.TrimPrefix(line, "@@ -"), " @@")
	start := func(span string) int {
		first, _, _ := strings.Cut(span, ",")
		n, _ := strconv.Atoi(first) // git wrote it
		return n
	}
	before, after, _ := strings.Cut(ranges, " +")
	return start(before), start(after), context
}

// markChanges finds where each removed line differs from the added one in its place, wherever as many come as go.
func markChanges(lines []diffLine) {
	run := func(from int, class string) (n int) {
		for from+n < len(lines) && lines[from+n].Class == class {
			n++
		}
		return n
	}
	for i := 0; i < len(lines); i++ {
		n := run(i, "removed")
		if n > 0 && run(i+n, "added") == n {
			for j := i; j < i+n; j++ {
				markChange(&lines[j], &lines[j+n])
			}
		}
		i += n
	}
}

func markChange(old, now *diffLine) {
	a, b := old.Head, now.Head
	same, head, tail := min(len(a), len(b)), 1, 0 // the signs differ
	for head < same && a[head] == b[head] {
		head++
	}
	for splits(a, head) || splits(b, head) {
		head--
	}
	for head+tail < same && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && (splits(a, len(a)-tail) || splits(b, len(b)-tail)) {
		tail--
	}
	if len(strings.TrimSpace(a[1:head]))+tail < 4 { // they have nothing in common
		return
	}
	for _, l := range []*diffLine{old, now} {
		l.Head, l.Changed, l.After = l.Head[:head], l.Head[head:len(l.Head)-tail], l.Head[len(l.Head)-tail:]
	}
}

// splits reports whether a cut before s[i] would part a character, or a word in Latin letters.
func splits(s string, i int) bool {
	inWord := func(c byte) bool { return c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))) }
	return i < len(s) && (!utf8.RuneStart(s[i]) || inWord(s[i-1]) && inWord(s[i]))
}

// within returns as much of the diff as a budget allows. No one file takes the room of all that follow it,
// unless it bears on the proof.
func (d diff) within(b diffBudget) diff {
	d.Files = slices.Clone(d.Files[:min(len(d.Files), b.files)])
	d.Cut = len(d.Files) < d.FileCount
	left := b.lines
	for i := range d.Files {
		f := &d.Files[i]
		room := left
		if f.Mark == "" && i < len(d.Files)-1 {
			room = left / 2
		}
		f.Unfolded = f.Grave || len(f.Lines) > 0 && (len(d.Files) == 1 || len(f.Lines) <= b.unfolded && b.lines-left < 3*b.unfolded)
		kept := min(len(f.Lines), room)
		f.Lines, f.Omitted = f.Lines[:kept], len(f.Lines)-kept
		d.Cut = d.Cut || f.Omitted > 0 || slices.ContainsFunc(f.Lines, func(l diffLine) bool { return l.Omitted > 0 })
		left -= kept
	}
	return d
}
