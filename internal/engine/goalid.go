package engine

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"loopx/internal/text/redact"
)

// A goal that is given no id gets one such as make-parser-tests-pass-k3f9. The end keeps apart
// the goals of two clones that have one objective, and need not be typed, as a prefix will do.
const (
	idWords = 4
	idRunes = 32
	idBytes = 48
	// longestWord and longestMixed bound what passes for a word, without a digit and with one.
	// Anything longer may be a key or a hash.
	longestWord, longestMixed = 20, 6
)

// freshGoalID returns an id that none of the goals has.
func freshGoalID(goals []*Goal, s Start, objective string) string {
	stem := idStem(s, objective)
	for {
		id := stem + "-" + randomID()[:4]
		if stem == "" {
			id = "goal_" + randomID()[:8]
		}
		if !hasGoal(goals, id) {
			return id
		}
	}
}

// keyedGoalID returns the id for a start that may be repeated, also after the first release made it.
func keyedGoalID(goals []*Goal, s Start, objective string) string {
	stem, end := idStem(s, objective), ShortHash(s.OpID, objective)[:8]
	for _, g := range goals { // the first may have been private, or had no stem
		if g.ID() == "goal_"+end || strings.HasSuffix(g.ID(), "-"+end) {
			return g.ID()
		}
	}
	if stem == "" {
		return "goal_" + end
	}
	return stem + "-" + end
}

func hasGoal(goals []*Goal, id string) bool {
	return slices.ContainsFunc(goals, func(g *Goal) bool { return strings.EqualFold(g.ID(), id) })
}

// idStem returns the first words of an objective that tell something, or "". A private goal
// has none, since a goal's id turns up in paths and in what is said of other goals.
func idStem(s Start, objective string) string {
	if s.Private || redact.Mask(objective) != objective {
		return ""
	}
	line, _, _ := strings.Cut(strings.TrimSpace(objective), "\n")
	fillers := strings.Fields("a an the to of in on for and or so that with by at from is are be it its our my all please")
	var kept []string
	for _, word := range plainWords(line) {
		if slices.Contains(fillers, word) {
			continue
		}
		if len(kept) == idWords || len(kept) > 0 && utf8.RuneCountInString(strings.Join(kept, "-")+word) >= idRunes {
			break
		}
		kept = append(kept, word)
	}
	stem := strings.Join(kept, "-")
	return strings.TrimSuffix(strings.ToValidUTF8(stem[:min(len(stem), idBytes)], ""), "-")
}

// plainWords returns the words of a line in lower case, and leaves out paths, addresses, numbers
// that may mean something, and the like.
func plainWords(line string) (words []string) {
	isBreak := func(r rune) bool { return unicode.IsSpace(r) || r >= utf8.RuneSelf && r != '’' && unicode.IsPunct(r) }
	for token := range strings.FieldsFuncSeq(strings.ToLower(line), isBreak) {
		token = strings.NewReplacer("'", "", "’", "").Replace(strings.Trim(token, "\"`*(),.:;!?"))
		parts := strings.FieldsFunc(token, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
		if len(parts) <= idWords && !slices.ContainsFunc(parts, func(part string) bool { return !isWord(part) }) {
			words = append(words, parts...)
		}
	}
	return words
}

func isWord(text string) bool {
	for i, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && (i == 0 || !unicode.In(r, unicode.Mn, unicode.Mc) || unicode.Is(unicode.Variation_Selector, r)) {
			return false
		}
	}
	if len(text) > utf8.RuneCountInString(text) { // some scripts put no space between words
		return true
	}
	return len(text) <= longestMixed || len(text) <= longestWord && !strings.ContainsFunc(text, unicode.IsDigit)
}
