// Package redact keeps credentials and local paths out of history that cannot
// be cleaned later.
//
// A finding refuses a user's write, so the rules lean towards letting prose,
// code and placeholders through. They catch what people paste by mistake, not
// what someone has encoded to get past them.
//
// A credential is known by its format (tokens.go, pem.go), by a prefix before a
// random part (prefixed.go), or by what introduces it (context.go): a name
// (names.go) or a program's option (options.go). value.go tells a real value from
// a stand-in. TestRates measures the whole.
//
// The rules are our own, written from the formats that vendors document. The
// best-kept public set, gitleaks', is over 200 rules in TOML that its package
// loads through viper and compiles all at once, which a command that runs for
// milliseconds cannot afford. Nothing here runs at start-up, and a pattern is
// compiled only when a text holds its keyword.
package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Finding says where in a text something was found. It never holds the thing
// itself, and so is safe to print.
type Finding struct {
	Rule       string // what it is, such as "GitHub token"
	Start, End int    // byte offsets
	Line       int    // of Start, from 1
}

// Secrets returns the credentials in text, in order and not overlapping.
func Secrets(text string) []Finding {
	return tidy(text, findInContext(findTokens(text), text))
}

// Mask returns text with each credential replaced by "[redacted: RULE]".
func Mask(text string) string {
	// Taking one secret out can show another, which it was run together with.
	for found := Secrets(text); len(found) > 0; found = Secrets(text) {
		var masked strings.Builder
		at := 0
		for _, f := range found {
			masked.WriteString(text[at:f.Start] + maskPrefix + f.Rule + "]")
			at = f.End
		}
		text = masked.String() + text[at:]
	}
	return text
}

const maskPrefix = "[redacted: "

// tidy sorts findings, joins those that overlap and fills in their lines. Of
// two that start together, the one found first gives the name.
func tidy(text string, found []Finding) []Finding {
	slices.SortStableFunc(found, func(a, b Finding) int { return cmp.Compare(a.Start, b.Start) })
	joined := found[:0]
	line, at := 1, 0
	for _, f := range found {
		if n := len(joined); n > 0 && f.Start < joined[n-1].End {
			joined[n-1].End = max(joined[n-1].End, f.End)
			continue
		}
		line, at = line+strings.Count(text[at:f.Start], "\n"), f.Start
		f.Line = line
		joined = append(joined, f)
	}
	return joined
}
