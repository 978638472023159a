package redact

import (
	"strings"
)

// findInContext adds the credentials that have no shape of their own, and are
// known by what stands before them. It looks at the text after each word.
func findInContext(found []Finding, text string) []Finding {
	for i := 0; i < len(text); {
		start := i
		for i < len(text) && (isAlnum(text[i]) || text[i] == '_' || text[i] == '-') {
			i++
		}
		if i == start {
			if !strings.HasPrefix(text[i:], chinesePassword) {
				i++
				continue
			}
			i += len(chinesePassword)
		}
		if f := afterWord(text, start, i); f.Rule != "" {
			found, i = append(found, f), f.End
		}
	}
	return found
}

const chinesePassword = "密码"

// afterWord returns the credential that text[start:end] introduces, if any.
func afterWord(text string, start, end int) Finding {
	word, rest := text[start:end], text[end:]
	if strings.HasPrefix(rest, "://") {
		return urlPassword(text, end+len("://"))
	}
	if word[0] == '-' && (start == 0 || text[start-1] == ' ') {
		if f := afterOption(text, start, end); f.Rule != "" {
			return f
		}
	}
	if at, ok := afterSeparator(text, end); ok {
		return assigned(text, start, end, at)
	}
	switch at := skipBlanks(text, end); {
	case strings.HasPrefix(rest, ">") && strings.HasSuffix(text[:start], "<"): // an XML element
		return assigned(text, start, end, end+len(">"))
	case strings.HasSuffix(strings.TrimRight(text[:start], `"`), "name: "): // a variable, as Kubernetes lists them
		const key = "value:"
		if value := strings.TrimLeft(rest, "\", \r\n"); strings.HasPrefix(value, key) {
			return assigned(text, start, end, skipBlanks(text, len(text)-len(value)+len(key)))
		}
	case start >= 2 && isOneOf(text[start-1], `"'`) && strings.HasPrefix(rest, text[start-1:start]):
		return afterQuotedName(text, start, end)
	case at == end:
	case strings.EqualFold(word, "bearer"):
		return valueIf(text, at, "bearer token", isToken)
	case strings.HasPrefix(word, "--") || word == "aws_secret_access_key":
		return assigned(text, start, end, at)
	default:
		return afterSpace(text, start, end, at)
	}
	return Finding{}
}

// afterQuotedName returns the credential in define('NAME', 'value'), or in key="NAME" value="value".
func afterQuotedName(text string, start, end int) Finding {
	const attribute = "value="
	at := skipBlanks(text, end+1)
	switch {
	case strings.HasPrefix(text[at:], attribute):
		return assigned(text, start, end, at+len(attribute))
	case text[start-2] == '(' && strings.HasPrefix(text[at:], ","):
		if at = skipBlanks(text, at+1); at < len(text) && isOneOf(text[at], `"'`) {
			return assigned(text, start, end, at)
		}
	}
	return Finding{}
}

// afterSpace returns the credential at text[at:] that a word introduces with no sign
// between them, as in a sentence, a netrc file or SQL. Much else may stand there,
// so the tests are stricter.
func afterSpace(text string, start, end, at int) Finding {
	word := text[start:end]
	if strings.EqualFold(word, "by") && endsWith(text[:end], "identifiedby") {
		return valueIf(text, at, "password", isPassword)
	}
	// This spares most words the look at every name.
	if !endsWith(word, "password", "pass", "passphrase", "key", "token", "secret", "auth") {
		return Finding{}
	}
	rule, _ := secretNamed(text[:end], start)
	if rule == "" && word == "key" && !endsWith(strings.TrimSpace(text[max(start-longestValue, 0):start]), openKeys...) {
		// A hash after the bare word is as a rule that of a row, unless "key is" introduces it.
		if f := valueIf(text, at, "API key", func(v string) bool { return isOpaque(v) && isMixed(v) }); !strings.HasPrefix(text[at:], "is ") {
			return f
		}
		rule = "API key"
	}
	if rule == "" {
		return Finding{}
	}
	isReal := isOpaque
	switch {
	case word == "password" && netrcUser(text[:start]) != "":
		isReal = func(v string) bool { return isLiteral(v) && v != netrcUser(text[:start]) }
	case rule == "password":
		isReal = isChosen
	}
	return valueIf(text, skipLinkingWords(text, at), rule, isReal)
}

// skipLinkingWords passes over what may stand between a secret's name and its value in a
// sentence: a verb, a number, or a few words that say what it is for.
func skipLinkingWords(text string, at int) int {
	const longestLabel = 32
	label, _, labelled := strings.Cut(text[at:min(at+longestLabel, len(text))], ": ")
	if labelled && (strings.HasPrefix(label, "for ") && !strings.ContainsAny(label, ".,;\n") || strings.Trim(label, "0123456789") == "") {
		return at + len(label) + len(": ")
	}
	for _, verb := range [...]string{"is ", "is: ", "was ", "to ", "now "} {
		if strings.HasPrefix(text[at:], verb) {
			at += len(verb)
		}
	}
	return at
}

// netrcUser returns the user, if before ends with the start of an entry of a netrc file.
func netrcUser(before string) string {
	f := strings.Fields(before[max(len(before)-longestValue, 0):])
	n := len(f)
	if n < 3 || f[n-2] != "login" {
		return ""
	}
	// A sentence may have these words too, but not a host's name, nor "default" at the start of a line.
	isHost := strings.ContainsAny(f[n-3], ".-0123456789") || f[n-3] == "localhost"
	if isHost && n >= 4 && strings.HasSuffix(f[n-4], "machine") || f[n-3] == "default" && (n == 3 || strings.Contains(before, "\ndefault")) {
		return f[n-1]
	}
	return ""
}

// afterSeparator returns where the value starts, if the name that ends at i is
// given one: name=, name:, "name": and env["name"] = are among the ways.
func afterSeparator(text string, i int) (at int, ok bool) {
	for i < len(text) && (isOneOf(text[i], "\"'`\\*") || text[i] == ']' && isOneOf(text[i-1], `"'`)) {
		i++
	}
	i = skipBlanks(text, i)
	if i == len(text) || isAlnum(text[i]) {
		return 0, false
	}
	for _, separator := range [...]string{":=", "=>", ":**", "=", ":", "："} {
		if strings.HasPrefix(text[i:], separator) {
			return skipBlanks(text, i+len(separator)), true
		}
	}
	return 0, false
}

func skipBlanks(text string, i int) int {
	for i < len(text) && (text[i] == ' ' || text[i] == '\t') {
		i++
	}
	return i
}

// assigned returns the value at text[at:] if text[start:end] names a secret
// and the value looks like one.
func assigned(text string, start, end, at int) Finding {
	if isQueryName(text, start) {
		if n := strings.IndexByte(text[at:min(at+longestValue, len(text))], '&'); n >= 0 {
			text = text[:at+n]
		}
	}
	if endsWith(text[:end], "authorization") {
		return authorization(text, at)
	}
	rule, isReal := secretNamed(text[:end], start)
	if rule == sessionCookie && text[end] == ':' { // "session: ID" is a line of a log
		rule = ""
	}
	if rule == "" && text[end] == '=' && isLoginCookie(text, start, end) {
		rule, isReal = sessionCookie, isOpaque
	}
	if rule == "" {
		return Finding{}
	}
	return valueIf(text, at, rule, isReal)
}

// isLoginCookie reports whether text[start:end] names a cookie that keeps a user logged in,
// on a line that speaks of cookies.
func isLoginCookie(text string, start, end int) bool {
	if !containsAny(strings.ToLower(text[start:end]), "sess", "sid", "auth", "login", "logged", "remember", "identity") {
		return false
	}
	line := text[max(start-4*longestValue, 0):start]
	return containsAny(line[strings.LastIndexByte(line, '\n')+1:], "ookie", " -b ")
}

// longestValue is how much of a value is judged, which keeps the work linear.
const longestValue = 256

// valueIf returns the value at text[at:], less its quotes, if isReal says that
// it is a secret. A value never has white space: "password: 'must be 8 long'"
// is a message.
func valueIf(text string, at int, rule string, isReal func(string) bool) Finding {
	stop, trailing := "\"'`\\,;", ".:)]}>"
	if strings.HasPrefix(text[at:], `\"`) {
		at++
	}
	if at < len(text) && isOneOf(text[at], "\"'`") {
		stop, trailing = text[at:at+1]+`\`, ""
		at++
	}
	end := at
	extend := func(limit int) string {
		for end < limit && text[end] > ' ' && text[end] <= '~' && !isOneOf(text[end], stop) && (trailing == "" || !endsValue(text[end:])) {
			end++
		}
		return strings.TrimRight(text[at:end], trailing)
	}
	if !isReal(extend(min(at+longestValue, len(text)))) {
		return Finding{}
	}
	return Finding{Rule: rule, Start: at, End: at + len(extend(len(text)))}
}

// endsValue reports whether rest starts with what follows a value that has no quotes: the
// next field of a form, the next command, or a closing tag.
func endsValue(rest string) bool {
	if rest[0] != '&' {
		return strings.HasPrefix(rest, "</")
	}
	name := rest[1:min(len(rest), 32)]
	after := strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz_")
	return strings.HasPrefix(name, "&") || len(after) < len(name) && strings.HasPrefix(after, "=")
}

// authorization returns the credential in an Authorization header's value.
func authorization(text string, at int) Finding {
	const rule = "Authorization header"
	if f := valueIf(text, at, rule, isToken); f.Rule != "" {
		return f
	}
	for at < len(text) && isOneOf(text[at], "\"'\\") {
		at++
	}
	end := at
	for end < len(text) && isLetter(text[end]) {
		end++
	}
	if end == at || !strings.HasPrefix(text[end:], " ") {
		return Finding{}
	}
	isReal := isToken
	if strings.EqualFold(text[at:end], "basic") {
		isReal = func(v string) bool { return isBasicLogin(v) || isToken(v) }
	}
	return valueIf(text, skipBlanks(text, end), rule, isReal)
}

// urlPassword returns the password in the URL whose authority starts at start.
func urlPassword(text string, start int) Finding {
	authority := text[start:]
	if end := strings.IndexAny(authority, "/ \t\r\n\"`,\\"); end >= 0 {
		authority = authority[:end]
	}
	login := authority[:max(strings.LastIndexByte(authority, '@'), 0)]
	user, password, _ := strings.Cut(login, ":")
	// A token may stand for the user. Sentry's is meant to be published.
	if isOpaque(user) && (password == "" || password == "x-oauth-basic") && !strings.Contains(authority, "sentry") {
		return Finding{Rule: "token in a URL", Start: start, End: start + len(user)}
	}
	// postgres:postgres is a default, and in host:80?to=a@b there is no login.
	if password == user || strings.ContainsAny(user, "?#[") || isPlaceholder(password) ||
		strings.HasPrefix(strings.TrimLeft(password, "0123456789"), "?") {
		return Finding{}
	}
	end := start + len(login)
	return Finding{Rule: "password in a URL", Start: end - len(password), End: end}
}
