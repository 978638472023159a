package redact

import (
	"slices"
	"strings"
)

const (
	// secretPrefixes start the tokens of more vendors than have a format of their own.
	secretPrefixes = "sk_ sk- ak- pat- pat_ api- sdk- fw_ rnd_ re_ fc- csk- tvly- nvapi- lsv2_ pcsk_ pscale_ npg_ napi_ nfp_ fo1_ fm2_ figd_ " +
		"sqp_ squ_ sqa_ sq0atp- sq0csp- xkeysib- xsmtpsib- bkua_ pnu_ tfp_ tk_ phx_ rpa_ whsec_ shippo_ waka_ jina_ hcaik_ cio oy2 " +
		"CCIPAT_ CFPAT- HRKU- NRII- LTAI AKCp cmVmd EAA ABSK"
	// openPrefixes start publishable keys, checksums, and long ids.
	openPrefixes = " pk phc cs sha1 sha256 sha384 sha512 nonce chatcmpl call req test "
)

// findPrefixed adds what has the shape that most vendors now give their tokens: a short
// prefix, and then a random part.
func findPrefixed(found []Finding, text string) []Finding {
	const shortest = 24
	for end := 0; end < len(text); end++ {
		start := end
		for end < len(text) && (isAlnum(text[end]) || text[end] == '_' || text[end] == '-') {
			end++
		}
		word := text[start:end]
		if len(word) < shortest || start > 0 && isOneOf(text[start-1], `/+\%`) || end < len(text) && isOneOf(text[end], "/+") {
			continue // it is short, or part of a path, of base64 or of an escape
		}
		if (hasSecretPrefix(word) || hasOtherPrefix(word) && !isNamed(text[:start])) && !isExample(word) {
			found = append(found, Finding{Rule: "token", Start: start, End: end})
		}
	}
	return found
}

func hasSecretPrefix(word string) bool {
	for prefix := range strings.SplitSeq(secretPrefixes, " ") {
		if body, ok := strings.CutPrefix(word, prefix); ok {
			if prefix == "api-" || prefix == "sdk-" { // these also start the names of pods and builds
				return isUUID(body)
			}
			return slices.ContainsFunc(words(body), func(part string) bool { return len(part) >= 20 && isRandom(part) }) ||
				isUUID(body[max(len(body)-uuidLength, 0):]) || isJumble(body)
		}
	}
	return false
}

// hasOtherPrefix knows a token of any vendor by a prefix in lower case and 32 or more
// random letters of both cases. Most ids that are no secret are shorter, or in hex.
func hasOtherPrefix(word string) bool {
	const shortest, longestPrefix = 32, 16
	lead := len(word) - len(strings.TrimLeft(word, "abcdefghijklmnopqrstuvwxyz0123456789_-"))
	cut := strings.LastIndexAny(word[:lead], "_-") + 1
	first, _, _ := strings.Cut(strings.ReplaceAll(word[:cut], "-", "_"), "_")
	return len(first) >= 2 && isLower(first[0]) && cut <= longestPrefix && !strings.Contains(openPrefixes, " "+first+" ") &&
		len(word)-cut >= shortest && isJumble(word[cut:])
}

// isNamed reports whether before ends by giving a value to a name that says, better than
// its shape can, whether that is a secret.
func isNamed(before string) bool {
	name := strings.TrimRight(before[max(len(before)-longestValue, 0):], `"' `)
	return strings.TrimRight(name, "=:") != name && endsWith(strings.TrimRight(name, `"' =:`), "token", "key", "id", "cursor")
}
