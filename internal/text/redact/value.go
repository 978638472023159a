package redact

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"
)

// isToken reports whether v, given to a name like token, is one: it has a part
// that a machine made up.
func isToken(v string) bool {
	if len(v) < 12 || isPlaceholder(v) || isCode(v) {
		return false
	}
	parts := words(v)
	digits := count(v, isDigit)
	return slices.ContainsFunc(parts, isRandom) || isOpaque(v) || len(parts) == 1 && digits >= 3 && digits < len(v) && !hasJargon(v)
}

// isPassword reports whether v, given to a name like password, is one. People
// choose passwords, so one need only be unlike a word, a name or a path.
func isPassword(v string) bool {
	switch {
	case len(v) < 7 || isPlaceholder(v) || isCode(v):
		return false
	case slices.ContainsFunc(words(v), isRandom), len(v) >= 10 && count(v, isAlnum) == len(v) && isMixed(v) && 3*count(v, isUpper) >= len(v) && isScrambled(v):
		return true
	case strings.ContainsAny(v, "./") || hasJargon(v) || count(v, isLetter) == 0:
		return false
	}
	return count(v, isDigit) > 0 || strings.ContainsAny(strings.TrimRight(v, "!*"), "!@#$%^&*")
}

// isOpaque reports whether v is a token all through. It is the test where a name only
// hints at a secret, and may as well be given a path or a label that has a hash in it.
func isOpaque(v string) bool {
	if len(v) < 20 || isPlaceholder(v) || isCode(v) || strings.HasPrefix(v, "pk_") || strings.HasPrefix(v, "phc_") || strings.HasPrefix(v, "0x") && len(v) == 42 {
		return false
	}
	parts := words(v)
	if isUUID(v) {
		return true
	}
	if len(parts) > 1 && !isMixed(v) { // such as deploy-HASH
		return false
	}
	return isRandom(strings.Join(parts, ""))
}

const uuidLength = 36

func isUUID(s string) bool {
	return len(s) == uuidLength && s[8] == '-' && s[23] == '-' && strings.Trim(s, "0123456789abcdefABCDEF-") == ""
}

// isJumble reports whether s is random in letters of both cases, as no name or hash is.
func isJumble(s string) bool {
	return isMixed(s) && isScrambled(s) && isRandom(strings.Join(words(s), ""))
}

// isMixed reports whether s has letters of both cases, as random base64 does.
func isMixed(s string) bool { return min(count(s, isUpper), count(s, isLower)) >= max(len(s)/8, 1) }

// isLiteral reports whether v, where only a password can stand, is one and not a stand-in.
func isLiteral(v string) bool {
	return len(v) >= 5 && !isPlaceholder(v) && !isCode(v) && !endsWith(v, "password", "pass") && strings.Trim(v, "0123456789:") != ""
}

// isChosen is isPassword where a label may stand too: lower-case words with hyphens, such as
// dev-account-2, do not count.
func isChosen(v string) bool {
	return isPassword(v) && (!strings.Contains(v, "-") || count(v, isUpper) > 0 || isOpaque(v))
}

// isFingerprint reports whether v is the id of an OpenPGP key.
func isFingerprint(v string) bool {
	return (len(v) == 16 || len(v) == 40) && strings.Trim(v, "0123456789ABCDEF") == ""
}

// isLogin reports whether v is a user and a password with a colon between, or a key
// in the user's place.
func isLogin(v string) bool {
	user, password, found := strings.Cut(v, ":")
	return isPassword(password) || found && password == "" && isOpaque(user)
}

// isBasicLogin reports whether v is a user and a password in base64.
func isBasicLogin(v string) bool {
	login, err := base64.StdEncoding.DecodeString(v)
	_, password, _ := strings.Cut(string(login), ":")
	return err == nil && !isPlaceholder(password) && !bytes.ContainsFunc(login, func(c rune) bool { return c < ' ' || c == utf8.RuneError })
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

// isScrambled reports whether s changes between digits, capitals and small letters at about
// every other step, as random text does. A name in camel case changes twice a word.
func isScrambled(s string) bool {
	turns := 0
	for i := 1; i < len(s); i++ {
		if isDigit(s[i-1]) != isDigit(s[i]) || isUpper(s[i-1]) != isUpper(s[i]) {
			turns++
		}
	}
	return 5*turns >= 2*len(s)
}

// isExample reports whether what has the shape of a token is known not to be one.
func isExample(v string) bool {
	// These are pieces of the keys that AWS, Stripe, Azure's emulator, GitHub and jwt.io print in their manuals.
	if isFiller(v) || containsAny(v, "EXAMPLE", "4eC39HqLyjWD", "Eby8vdM02xNO", "16C7e42F292c", "eyJzdWIiOiIxMjM0NTY3ODkw") {
		return true
	}
	return slices.ContainsFunc(words(strings.ToLower(v)), func(word string) bool {
		return slices.Contains([]string{"your", "example", "placeholder", "redacted", "dummy", "fake"}, word)
	})
}

// isFiller reports whether a third of s or more is runs of one character, as in ghp_xxxx.
func isFiller(s string) bool {
	const shortestRun = 6
	filled := 0
	for rest := s; rest != ""; {
		run := 1
		for run < len(rest) && rest[run] == rest[0] {
			run++
		}
		if run >= shortestRun && isOneOf(rest[0], "xX0*") {
			filled += run
		}
		rest = rest[run:]
	}
	return filled > 0 && 3*filled >= len(s)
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
	return count(v, isUpper)+strings.Count(v, "_") == len(v) || isExample(v) ||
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
