package gitdb

import (
	"fmt"
	"os"
	"strings"
)

// config is git's settings in the order read. Keys are spelled as by
// "git config --list", and the last value of a key counts.
type config []setting

type setting struct{ key, value string }

func (c config) get(key string) string {
	var value string
	for _, s := range c {
		if s.key == key {
			value = s.value
		}
	}
	return value
}

// isTrue reads a boolean as git does.
func isTrue(value string) bool {
	switch strings.ToLower(value) {
	case "", "false", "no", "off", "0":
		return false
	}
	return true
}

// readConfig parses one file, without following its includes. A file that is
// absent is empty.
func readConfig(path string) (config, error) {
	data, err := os.ReadFile(path)
	if absent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	p := configParser{rest: text}
	c, ok := p.parse()
	if !ok {
		read := strings.TrimSuffix(text[:len(text)-len(p.rest)], "\n")
		return nil, fmt.Errorf("%w: bad config line %d in %s", ErrDamaged, 1+strings.Count(read, "\n"), path)
	}
	return c, nil
}

// configParser reads the syntax that git-config(1) describes.
type configParser struct{ rest string }

const keyChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

func (p *configParser) parse() (config, bool) {
	var c config
	var section string
	for p.span(" \t\r\n"); p.rest != ""; p.span(" \t\r\n") {
		ok := true
		switch p.rest[0] {
		case '#', ';':
			p.skipLine()
		case '[':
			section, ok = p.section()
		default:
			var s setting
			s, ok = p.setting(section)
			c = append(c, s)
		}
		if !ok {
			return nil, false
		}
	}
	return c, true
}

// next consumes a byte. The end of the text reads as the end of a line.
func (p *configParser) next() byte {
	if p.rest == "" {
		return '\n'
	}
	c := p.rest[0]
	p.rest = p.rest[1:]
	return c
}

// span consumes and returns a run of chars.
func (p *configParser) span(chars string) string {
	text := p.rest
	p.rest = strings.TrimLeft(text, chars)
	return text[:len(text)-len(p.rest)]
}

func (p *configParser) skipLine() { _, p.rest, _ = strings.Cut(p.rest, "\n") }

// section parses [name] or [name "subsection"] into a prefix for keys.
func (p *configParser) section() (string, bool) {
	p.next()
	name := []byte(strings.ToLower(p.span(keyChars+".")) + ".")
	if p.span(" \t") != "" {
		if p.next() != '"' {
			return "", false
		}
		for c := p.next(); c != '"'; c = p.next() {
			if c == '\\' {
				c = p.next()
			}
			if c == '\n' {
				return "", false
			}
			name = append(name, c)
		}
		name = append(name, '.')
	}
	return string(name), p.next() == ']'
}

func (p *configParser) setting(section string) (setting, bool) {
	name := strings.ToLower(p.span(keyChars))
	p.span(" \t")
	switch p.next() {
	case '\n':
		return setting{section + name, "true"}, name != ""
	case '=':
		value, ok := p.value()
		return setting{section + name, value}, ok && name != ""
	}
	return setting{}, false
}

func (p *configParser) value() (string, bool) {
	var value []byte
	var quoted bool
	var end int // of the value, less the blanks that trail it
	for {
		switch c := p.next(); {
		case c == '\n':
			return string(value[:end]), !quoted
		case !quoted && (c == '#' || c == ';'):
			p.skipLine()
			return string(value[:end]), true
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			value = append(value, c)
		default:
			escaped := p.next()
			if i := strings.IndexByte(`ntb\"`, escaped); i >= 0 {
				value = append(value, "\n\t\b\\\""[i])
			} else if escaped != '\n' {
				return "", false
			}
		}
		end = len(value)
	}
}
