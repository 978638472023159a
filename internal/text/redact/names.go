package redact

import (
	"slices"
	"strings"
)

// secretNamed returns the kind of secret that a name stands for, and the test of a
// value given to it. The name is the last word of text, which starts at start. The
// rule is "" for a name that says nothing of secrets.
func secretNamed(text string, start int) (rule string, isReal func(string) bool) {
	word := text[start:]
	switch {
	case endsWith(text, "password", "passwd", "passphrase", "pwd", "storepass", "keypass", "requirepass", chinesePassword), hasLastPart(word, "pass", "pw"), word == "psk",
		word == "pass" && (strings.HasSuffix(text[:start], "-passin ") || strings.HasSuffix(text[:start], "-passout ")):
		return "password", isPassword
	case endsWith(text, "secretaccesskey"):
		return awsSecretKey, func(v string) bool { return isAWSSecret(v) || isToken(v) }
	case endsWith(text, "apikey", "accesskey", "accountkey", "privatekey", "encryptionkey", "licensekey", "masterkey", "unsealkey"):
		return "API key", isToken
	case endsWith(text, "signingkey"): // git's setting holds a key's id, in upper-case hex
		return "API key", func(v string) bool { return isToken(v) && !isFingerprint(v) }
	case endsWith(text, "secret", "secretkey", "secretkeybase", "keydata"):
		return "secret", isToken
	case endsWith(text, "token"):
		if !endsWith(strings.TrimRight(text[:len(text)-len("token")], "_-. "), cursors...) {
			return "token", isToken
		}
	case endsWith(text, "key"):
		if word == "key" && (isQueryName(text, start) || strings.HasSuffix(text[:start], "login(")) || namesOtherKey(word) {
			return "API key", isOpaque
		}
	case endsWith(text, "auth"):
		return "token", func(v string) bool { return isBasicLogin(v) || isOpaque(v) }
	case hasLastPart(word, "pat", "credential", "credentials", "cookie"):
		return "token", isOpaque
	case word == "sig" || endsWith(text, "xamzsignature", "xgoogsignature") || word == "Signature" && isQueryName(text, start):
		return "signature in a URL", func(v string) bool { return isQueryName(text, start) && isOpaque(v) }
	case word == "code" && isQueryName(text, start): // an Azure function's key, or OAuth's code
		return "token", func(v string) bool { return len(v) >= 40 && isJumble(v) }
	case isSessionCookie(word):
		return sessionCookie, isOpaque
	}
	return "", nil
}

// cursors come before "token" in the name of a place in a list, or of a retry.
var cursors = []string{
	"page", "paging", "pagination", "next", "prev", "previous", "continuation", "continue", "cursor", "start", "starting",
	"sync", "delta", "skip", "resume", "resumption", "forward", "backward", "change", "idempotency", "request", "lock", "publickey",
}

// openKeys come before "key" in the name of one that is public, or that only finds something.
var openKeys = []string{
	"public", "pub", "publishable", "site", "host", "gpg", "pgp", "recv", "ssh", "minisign", "kms", "websocket",
	"cache", "restore", "idempotency", "idempotent", "dedup", "dedupe", "deduplication", "lock", "effect", "correlation", "group", "grouping",
	"primary", "foreign", "unique", "partition", "shard", "sort", "range", "hash", "row", "index", "lookup", "search", "map", "routing",
	"object", "s3", "blob", "file", "storage", "item", "record", "entity", "message", "event", "issue", "project", "query", "start", "end", "evaluated",
}

// namesOtherKey reports whether word, which ends in "key", is of the form NAME_KEY or
// nameKey. Most of those that are given a random value are some vendor's secret.
func namesOtherKey(word string) bool {
	stem := word[:max(len(word)-len("key"), 0)]
	name := strings.Trim(stem, "_-")
	return name != "" && (!strings.HasSuffix(stem, name) || word[len(stem)] == 'K') && !endsWith(name, openKeys...)
}

// hasLastPart reports whether word ends with an underscore and one of parts, in any case.
func hasLastPart(word string, parts ...string) bool {
	i := strings.LastIndexByte(word, '_')
	return i > 0 && slices.ContainsFunc(parts, func(part string) bool { return strings.EqualFold(word[i+1:], part) })
}

// isQueryName reports whether the word at text[start:] names a field of a URL's query.
func isQueryName(text string, start int) bool {
	return start > 0 && isOneOf(text[start-1], "?&") || strings.HasSuffix(text[:start], "&amp;") || strings.HasSuffix(text[:start], `\u0026`)
}

const sessionCookie = "session cookie"

// isSessionCookie reports whether word is what some framework calls its session's cookie.
// session_id and sessionId are not: as a rule they name a conversation in a log.
func isSessionCookie(word string) bool {
	return word == "sessionid" || word == "session" || strings.HasSuffix(word, "SESSID") || strings.HasSuffix(word, "SESSIONID") ||
		strings.HasSuffix(word, "_session") || strings.HasSuffix(word, "_sess")
}

// endsWith reports whether text ends with one of names, in any case and
// however its words are joined: api_key, apiKey, API key.
func endsWith(text string, names ...string) bool {
	for _, name := range names {
		i, j := len(text)-1, len(name)-1
		for ; i >= 0 && j >= 0; i, j = i-1, j-1 {
			if i > 0 && isOneOf(text[i], "_-. ") {
				i--
			}
			if c := text[i]; c != name[j] && (!isUpper(c) || c+'a'-'A' != name[j]) {
				break
			}
		}
		if j < 0 {
			return true
		}
	}
	return false
}
