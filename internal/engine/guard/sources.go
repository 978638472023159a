package guard

import (
	"regexp"
	"strings"
)

const (
	slashComments = `//[^\n]*|/\*.*?\*/`
	quoted        = `"(?:\\.|[^"\\])*"`
	space         = " \t\r\n"
)

// A span is source text, and beside it the same with comments blanked and strings filled, so that brackets can be counted.
type span struct{ text, code string }

func newSpan(text, comments, literals string) span {
	code := regexp.MustCompile(`(?s)`+comments+`|`+literals).ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '/' || match[0] == '#' {
			return strings.Repeat(" ", len(match))
		}
		return strings.Repeat("_", len(match))
	})
	return span{text, code}
}

func (s span) cut(from, to int) span { return span{s.text[from:to], s.code[from:to]} }

// lead returns the length of the space and comments that the span starts with.
func (s span) lead() int { return len(s.code) - len(strings.TrimLeft(s.code, space)) }

// A statement is a span with the offsets of its block's braces, which are its length if it has none.
type statement struct {
	span
	open, close int
}

// statements returns the span in pieces that end at a block's end or at one of ends, and whether its brackets balance.
func (s span) statements(ends string) (all []statement, ok bool) {
	depth, start, open, closed := 0, 0, -1, -1
	for i := 0; i < len(s.code) && depth >= 0; i++ {
		c := s.code[i]
		if c == '{' && depth == 0 && open < 0 {
			open = i
		}
		depth += strings.Count("([{", s.code[i:i+1]) - strings.Count(")]}", s.code[i:i+1])
		if c == '}' && depth == 0 && closed < 0 {
			closed = i
		}
		last := i == len(s.code)-1
		if depth != 0 || !last && !strings.ContainsRune("}]"+ends, rune(c)) {
			continue
		}
		code, next := strings.TrimSpace(s.code[start:i+1]), strings.TrimLeft(s.code[i+1:], space)
		goesOn := code == "" || c == ']' && !strings.HasPrefix(code, "#![") ||
			c != ';' && next != "" && (strings.ContainsAny(next[:1], ";.,{") || strings.HasPrefix(next, "else "))
		if goesOn && !last {
			continue
		}
		if open < 0 || closed < open {
			open, closed = i+1, i+1
		}
		all = append(all, statement{s.cut(start, i+1), open - start, closed - start})
		start, open, closed = i+1, -1, -1
	}
	return all, depth == 0
}

// node returns the statement as a node, with the children that parse finds in its block.
// It is guarded whole if that does not parse.
func (s statement) node(key string, parse func(span) (node, bool)) node {
	if s.open == len(s.text) {
		return node{key: key, head: s.text}
	}
	n, ok := parse(s.cut(s.open+1, s.close))
	if !ok {
		return node{head: s.text, guarded: true}
	}
	n.key, n.head, n.tail = key, s.text[:s.open+1], s.text[s.close:]
	return n
}

// parseRust guards the items that are tests or exist only for them, and the examples in doc comments.
// It does not look into functions, which are the code under test.
func parseRust(text string) (node, bool) {
	forTests := regexp.MustCompile(`#!?\[\s*((\w+::)*(\w*test|test_\w+|quickcheck)\b|` +
		`cfg\s*\(\s*((all|not)\s*\([^\]]*\btest\b|test\b|false\b|any\s*\(\s*\))|cfg_attr\s*\(\s*test\s*,\s*path\b)|\b(proptest|quickcheck)!|\bmod tests?\b`)
	named := regexp.MustCompile(`\b(fn|struct|enum|union|type|static|macro_rules!) \w+`)
	var parse func(span) (node, bool)
	parse = func(s span) (root node, ok bool) {
		items, ok := s.statements(";")
		for i, item := range items {
			lead, header := item.text[:item.lead()], strings.Join(strings.Fields(item.code[:item.open]), " ")
			if strings.HasPrefix(header, "#![cfg(test)]") || strings.Contains(item.code, "*/") { // what a nested comment leaves
				return root, false
			}
			inner := 0 // the end of the //! comments, which must stay first
			if at := strings.LastIndex(lead, "//!"); at >= 0 {
				inner = at + strings.IndexByte(lead[at:]+"\n", '\n')
			}
			if i == 0 || inner > 0 {
				root.children = append(root.children, withExamples(node{key: "//!", head: lead[:inner]}, inner)...)
			}
			n := node{key: named.FindString(header), head: item.text, guarded: forTests.MatchString(header)}
			if n.key == "" && !n.guarded {
				n = item.node(header, parse)
			}
			n.head = n.head[inner:]
			root.children = append(root.children, withExamples(n, len(lead)-inner)...)
		}
		return root, ok
	}
	return parse(newSpan(text, slashComments, `\b[bc]?r(?:###".*?"###|##".*?"##|#".*?"#|".*?")|`+quoted+`|'(?:\\.[^']*|[^'\\])'`))
}

// withExamples returns n, after guarded nodes for the fenced examples in the first lead bytes of its head.
func withExamples(n node, lead int) (nodes []node) {
	start, offset, fenced := 0, 0, false
	for line := range strings.Lines(n.head[:lead]) {
		code := strings.TrimSpace(line)
		if (strings.HasPrefix(code, "///") || strings.HasPrefix(code, "//!")) && strings.HasPrefix(strings.TrimSpace(code[3:]), "```") {
			end := max(offset-1, start)
			if fenced {
				end = offset + len(strings.TrimSuffix(line, "\n"))
			}
			nodes = append(nodes, node{head: n.head[start:end], guarded: fenced})
			start, fenced = end, !fenced
		}
		offset += len(line)
	}
	n.head = n.head[start:]
	return append(nodes, n)
}

// parseGradle guards what speaks of tests or turns tasks off, outside the dependencies.
func parseGradle(text string) (node, bool) {
	var parse func(span) (node, bool)
	parse = func(s span) (root node, ok bool) {
		all, ok := s.statements(";\n")
		for _, st := range all {
			header := strings.TrimSpace(st.text[st.lead():max(st.open, st.lead())])
			key, _, _ := strings.Cut(header, "=")
			n := node{key: key, head: st.text}
			if !oneOf(header, "dependencies plugins") {
				n = st.node(key, parse)
				n.guarded = n.guarded || hasWord(header, testWords+" check enabled excluded failures only include apply")
			}
			root.children = append(root.children, n)
		}
		return root, ok
	}
	return parse(newSpan(text, slashComments, `""".*?"""|'''.*?'''|`+quoted+`|'(?:\\.|[^'\\\n])*'`))
}

// parseCMake guards the commands that are about tests or that turn assert off, with any if block around them.
func parseCMake(text string) (root node, ok bool) {
	all, ok := newSpan(text, `#\[=*\[.*?\]=*\]|#[^\n]*`, quoted).statements("\n")
	depth := 0
	for _, st := range all {
		command := st.text[st.lead():]
		name, args, _ := strings.Cut(command, "(")
		name, args = strings.ToLower(strings.TrimSpace(name)), append(strings.Fields(args), "")[0]
		if depth == 0 {
			root.children = append(root.children, node{key: name + " " + args})
		}
		n := &root.children[len(root.children)-1]
		n.head += st.text
		n.guarded = n.guarded || hasWord(name+" "+args, testWords+" ctest return") ||
			strings.Contains(command, "NDEBUG") || name == "set" && args == "CMAKE_BUILD_TYPE"
		if oneOf(name, "if foreach while function macro") {
			depth++
		} else if strings.HasPrefix(name, "end") {
			depth--
		}
	}
	return root, ok && depth == 0
}
