package redact

import (
	"slices"
	"strings"
)

// isToken reports whether v, given to a name like token, is one: it has a part
// that a machine made up.
func isToken(v string) bool {
	if len(v) < 12 || isPlaceholder(v) || isCode(v) {
		return false
	}
	parts := words(v)
	digits := count(v, isDigit)
	return slices.ContainsFunc(parts, isRandom) || len(parts) == 1 && digits >= 3 && digits < len(v) && !hasJargon(v)
}

// isPassword reports whether v, given to a name like password, is one. People
// choose passwords, so one need only be unlike a word, a name or a path.
func isPassword(v string) bool {
	switch {
	case len(v) < 7 || isPlaceholder(v) || isCode(v):
		return false
	case slices.ContainsFunc(words(v), isRandom):
		return true
	case strings.ContainsAny(v, "./") || hasJargon(v) || count(v, isLetter) == 0:
		return false
	}
	return count(v, isDigit) > 0 || strings.ContainsAny(strings.TrimRight(v, "!*"), "!@#$%^&*")
}

// isLogin reports whether v is a user and a password with a colon between.
func isLogin(v string) bool {
	_, password, _ := strings.Cut(v, ":")
	return isPassword(password)
}

// isRandom reports whether a run of letters and digits changes between them,
// or between cases, more often than a name would.
func isRandom(word string) bool {
	digitTurns, caseTurns := 0, 0
	for i := 1; i < len(word); i++ {
		if isDigit(word[i-1]) != isDigit(word[i]) {
			digitTurns++
		} else if isLower(word[i-1]) && isUpper(word[i]) {
			caseTurns++
		}
	}
	return len(word) >= 8 && digitTurns >= 3 ||
		len(word) >= 16 && caseTurns >= 3 && 3*count(word, isUpper) >= len(word)
}

// isPlaceholder reports whether v stands where a secret would: a variable, a
// template, stars, or words that ask for one.
func isPlaceholder(v string) bool {
	if v == "" || isOneOf(v[0], "$<{[(*") || v[0] == '%' && (len(v) < 3 || !isDigit(v[1])) {
		return true
	}
	lower := strings.ToLower(v)
	switch lower {
	case "password", "passwd", "pass", "pwd", "pw", "secret", "token", "key", "xxx", "x-oauth-basic":
		return true
	}
	return count(v, isUpper)+strings.Count(v, "_") == len(v) ||
		containsAny(lower, "${", "{{", "...", "…", "***", "xxxx", "your", "example", "changeme", "placeholder", "redacted", "dummy")
}

// isCode reports whether v says where a secret is: a path, a URL, an option, a
// call or a subscript.
func isCode(v string) bool {
	if strings.Contains(v, "://") || strings.HasPrefix(v, "--") || isOneOf(v[0], ".~=:") ||
		v[0] == '/' && count(v, isUpper) < len(v)/5 {
		return true
	}
	callee := v[:max(strings.IndexAny(v, "([<"), 0)]
	return callee != "" && !strings.ContainsAny(callee, "!@#$%^&*+") && !slices.ContainsFunc(words(callee), isRandom)
}

// hasJargon reports whether v has one of the words with a digit in them that
// turn up in talk about secrets.
func hasJargon(v string) bool {
	return containsAny(strings.ToLower(v), "sha1", "sha2", "sha5", "sha-", "md5", "argon2", "pbkdf2", "base32", "base64",
		"utf8", "utf-8", "aes128", "aes256", "aes-", "hs256", "rs256", "ed25519", "oauth", "x509", "1password", "chars", "characters")
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
