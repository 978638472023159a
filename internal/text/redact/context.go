package redact

import (
	"encoding/base64"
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
	if at, ok := afterSeparator(text, end); ok {
		return assigned(text, start, end, at)
	}
	if !strings.HasPrefix(rest, " ") {
		return Finding{}
	}
	switch at := skipBlanks(text, end); {
	case strings.EqualFold(word, "bearer"):
		return valueIf(text, at, "bearer token", isToken)
	case (word == "-u" || word == "--user") && strings.Contains(text[max(start-longestValue, 0):start], "curl "):
		return valueIf(text, at, "password", isLogin)
	case strings.HasPrefix(word, "--") || word == "aws_secret_access_key":
		return assigned(text, start, end, at)
	}
	return Finding{}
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
	if start > 0 && isOneOf(text[start-1], "?&") { // a URL's query
		if n := strings.IndexByte(text[at:min(at+longestValue, len(text))], '&'); n >= 0 {
			text = text[:at+n]
		}
	}
	switch name := text[:end]; {
	case endsWith(name, "authorization"):
		return authorization(text, at)
	case endsWith(name, "password", "passwd", "passphrase", "pwd", chinesePassword),
		strings.HasSuffix(name, "_PASS"), strings.HasSuffix(name, "_pass"):
		return valueIf(text, at, "password", isPassword)
	case endsWith(name, "secretaccesskey"):
		return valueIf(text, at, awsSecretKey, func(v string) bool { return isAWSSecret(v) || isToken(v) })
	case endsWith(name, "apikey", "accesskey", "accountkey", "privatekey", "signingkey", "encryptionkey"):
		return valueIf(text, at, "API key", isToken)
	case endsWith(name, "secret", "secretkey", "secretkeybase"):
		return valueIf(text, at, "secret", isToken)
	case endsWith(name, "token"):
		return valueIf(text, at, "token", isToken)
	}
	return Finding{}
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
		for end < limit && text[end] > ' ' && text[end] <= '~' && !isOneOf(text[end], stop) {
			end++
		}
		return strings.TrimRight(text[at:end], trailing)
	}
	if !isReal(extend(min(at+longestValue, len(text)))) {
		return Finding{}
	}
	return Finding{Rule: rule, Start: at, End: at + len(extend(len(text)))}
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
		isReal = func(v string) bool {
			login, err := base64.StdEncoding.DecodeString(v)
			return err == nil && strings.Contains(string(login), ":") || isToken(v)
		}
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
	// postgres:postgres is a default, and in host:80?to=a@b there is no login.
	if password == user || strings.ContainsAny(user, "?#[") || isPlaceholder(password) ||
		strings.HasPrefix(strings.TrimLeft(password, "0123456789"), "?") {
		return Finding{}
	}
	end := start + len(login)
	return Finding{Rule: "password in a URL", Start: end - len(password), End: end}
}
