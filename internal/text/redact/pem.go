package redact

import "strings"

const (
	// keyLine is the least length of a full line of a key. As a rule they have 64 or 70.
	keyLine = 40
	// keyGap is how much may stand between two parts of a key: its headers, a short
	// last line, and whatever a log or a quotation puts before each line.
	keyGap = 160
)

// pemMark is a line that begins or ends a private key.
type pemMark struct {
	start, end int
	begins     bool
}

func findPEMMarks(text string) (marks []pemMark) {
	const label = "PRIVATE KEY"
	for at := 0; ; {
		i := strings.Index(text[at:], label)
		if i < 0 {
			return marks
		}
		before := text[max(at, at+i-len("-----BEGIN ENCRYPTED OPENSSH ")) : at+i]
		i, at = at+i-len(before), at+i+len(label)
		rest, closed := strings.CutPrefix(strings.TrimPrefix(text[at:], " BLOCK"), "-----")
		begin, end := strings.LastIndex(before, "-----BEGIN "), strings.LastIndex(before, "-----END ")
		if closed && max(begin, end) >= 0 {
			marks = append(marks, pemMark{i + max(begin, end), len(text) - len(rest), begin > end})
		}
	}
}

// findPrivateKeys returns the keys in PEM's format. The marks alone are no secret: a
// key is the lines that follow the first, or that precede the last if its start was cut off.
func findPrivateKeys(text string) (found []Finding) {
	marks, done := findPEMMarks(text), 0
	for i, mark := range marks {
		f := Finding{Rule: "private key", Start: mark.start, End: mark.end}
		if mark.begins {
			next := pemMark{start: len(text), begins: true}
			if i+1 < len(marks) {
				next = marks[i+1]
			}
			if f.End = endOfKey(text[:max(next.start, mark.end)], mark.end); f.End > mark.end && !next.begins && next.start-f.End <= keyGap {
				f.End = next.end
			}
		} else if done < mark.start {
			f.Start = done + startOfKey(text[done:mark.start])
		}
		if f.Start < mark.start || f.End > mark.end {
			found = append(found, f)
		}
		done = f.End
	}
	return found
}

// base64Run returns the next run of base64 in text[from:].
func base64Run(text string, from int) (start, end int) {
	for start = from; start < len(text) && !isBase64(text[start]); start++ {
		if strings.HasPrefix(text[start:], `\n`) || strings.HasPrefix(text[start:], `\r`) {
			start++
		}
	}
	for end = start; end < len(text) && (isBase64(text[end]) || text[end] == '=' || strings.HasPrefix(text[end:], `\/`)); {
		end++
	}
	return start, end
}

// isKeyLine tells a line of a key from a hash, a path or a row of x.
func isKeyLine(s string) bool {
	return len(s) >= keyLine && count(s, isUpper) >= len(s)/6 && count(s, isLower) >= 3 && !isFiller(s)
}

// endOfKey returns where the lines of a key that follow text[:from] end, or from.
func endOfKey(text string, from int) int {
	last := from
	for start, end := base64Run(text, from); start < end && start-last <= keyGap; start, end = base64Run(text, end) {
		short := last > from && isOneOf(text[last], "\r\n\\") && start-last <= len(`\r\n`) && (end == len(text) || text[end-1] == '=' || isRandom(text[start:end]))
		if short || isKeyLine(text[start:end]) {
			last = end
		}
	}
	return last
}

// startOfKey returns where the lines of a key that reach to the end of text start, or its length.
func startOfKey(text string) int {
	first, last := len(text), -keyGap-1
	for start, end := base64Run(text, 0); start < end; start, end = base64Run(text, end) {
		if isKeyLine(text[start:end]) {
			if start-last > keyGap {
				first = start
			}
			last = end
		}
	}
	if len(text)-last > keyGap {
		return len(text)
	}
	return first
}
