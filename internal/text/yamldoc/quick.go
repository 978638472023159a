package yamldoc

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// quickParse reads the plainest documents that [Encode] writes: block mappings and
// sequences of one-line scalars. It gives nil for anything else, right or wrong,
// which is then the library's to read. It exists because the library's scanner was
// the largest part of a command's time; a fuzz test holds it to the library's answers.
func (p *Parser) quickParse(data []byte) *Node {
	text, ended := strings.CutSuffix(string(data), "\n")
	if !ended || !isUsual(text) {
		return nil
	}
	p.lines = slices.AppendSeq(slices.Grow(p.lines[:0], strings.Count(text, "\n")+1), strings.SplitSeq(text, "\n"))
	p.nodes = slices.Grow(p.nodes, min(2*len(p.lines)+2, 1024))
	q := quick{lines: p.lines, nodes: p.nodes}
	root := q.mapping(0, 0)
	if root == nil || q.at < len(q.lines) {
		return nil
	}
	return q.node(Node{Kind: yaml.DocumentNode, Content: []*Node{root}})
}

func isUsual(text string) bool {
	for i := range len(text) {
		if c := text[i]; c > '~' || c < ' ' && c != '\n' {
			return utf8.ValidString(text[i:]) && !strings.ContainsFunc(text[i:], unusual)
		}
	}
	return true
}

// unusual reports the characters that YAML forbids, or takes for space or a line's end.
func unusual(r rune) bool {
	return r < ' ' && r != '\n' || r > '~' && (unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r == '\uFEFF' || r == 0xFFFE || r == 0xFFFF)
}

type quick struct {
	lines []string
	at    int
	nodes []Node // allocated together
}

func (q *quick) node(n Node) *Node {
	if len(q.nodes) == cap(q.nodes) {
		q.nodes = make([]Node, 0, min(2*(len(q.lines)-q.at)+16, 1024))
	}
	n.Line = q.at + 1
	q.nodes = append(q.nodes, n)
	return &q.nodes[len(q.nodes)-1]
}

// indented gives the present line without its indentation, if that is exactly indent.
func (q *quick) indented(indent int) (string, bool) {
	if q.at == len(q.lines) {
		return "", false
	}
	rest := strings.TrimLeft(q.lines[q.at], " ")
	return rest, len(q.lines[q.at])-len(rest) == indent
}

// splitKey takes a key such as "created_at:" off the start of a line.
func splitKey(line string) (key, value string, ok bool) {
	end := strings.IndexFunc(line, func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') })
	if end < 1 || end > 64 || line[end] != ':' {
		return "", "", false
	}
	value, spaced := strings.CutPrefix(line[end+1:], " ")
	return line[:end], value, spaced == (value != "")
}

// mapping reads keys at an indentation. The first may follow a dash, at column skip.
func (q *quick) mapping(indent, skip int) *Node {
	m := q.node(Node{Kind: yaml.MappingNode, Tag: "!!map", Content: make([]*Node, 0, 16)})
	line, more := q.indented(indent)
	if skip > 0 {
		line, more = q.lines[q.at][skip:], true
	}
	for ; more; line, more = q.indented(indent) {
		key, text, ok := splitKey(line)
		if !ok || indent > MaxDepth {
			return nil
		}
		name := q.node(Node{Kind: yaml.ScalarNode, Value: key})
		var value *Node
		if text != "" {
			value = q.inline(text)
		} else if q.at++; q.at < len(q.lines) {
			value = q.block(indent + 2)
		}
		if value == nil {
			return nil
		}
		m.Content = append(m.Content, name, value)
	}
	if len(m.Content) == 0 {
		return nil
	}
	return m
}

func (q *quick) block(indent int) *Node {
	line, more := q.indented(indent)
	if !strings.HasPrefix(line, "- ") {
		return q.mapping(indent, 0)
	}
	s := q.node(Node{Kind: yaml.SequenceNode, Tag: "!!seq"})
	for ; more; line, more = q.indented(indent) {
		text, dashed := strings.CutPrefix(line, "- ")
		var item *Node
		if _, _, keyed := splitKey(text); dashed && keyed {
			item = q.mapping(indent+2, indent+2)
		} else if dashed {
			item = q.inline(text)
		}
		if item == nil {
			return nil
		}
		s.Content = append(s.Content, item)
	}
	if len(s.Content) == 0 {
		return nil
	}
	return s
}

// inline reads the rest of a line: a scalar, or a list of simple words in brackets.
func (q *quick) inline(text string) *Node {
	defer func() { q.at++ }()
	inside, bracketed := between(text, '[', ']')
	if !bracketed {
		return q.scalar(text)
	}
	s := q.node(Node{Kind: yaml.SequenceNode, Tag: "!!seq", Style: yaml.FlowStyle})
	for word := range strings.SplitSeq(inside, ", ") {
		item := q.scalar(word)
		if item == nil || strings.ContainsAny(word, "[]{},:?'") {
			return nil
		}
		s.Content = append(s.Content, item)
	}
	return s
}

func between(text string, open, end byte) (string, bool) {
	if n := len(text); n >= 2 && text[0] == open && text[n-1] == end {
		return text[1 : n-1], true
	}
	return "", false
}

func (q *quick) scalar(text string) *Node {
	if inside, quoted := between(text, '\'', '\''); quoted {
		if strings.Contains(strings.ReplaceAll(inside, "''", ""), "'") {
			return nil
		}
		return q.node(Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.SingleQuotedStyle, Value: strings.ReplaceAll(inside, "''", "'")})
	}
	if text == "" || strings.ContainsAny(text[:1], " -?:,[]{}#&*!|>'\"%@`<") || strings.ContainsAny(text[len(text)-1:], " :") ||
		strings.Contains(text, ": ") || strings.Contains(text, " #") {
		return nil
	}
	return q.node(Node{Kind: yaml.ScalarNode, Value: text}) // its type is resolved when it is decoded
}
