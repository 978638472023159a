package proc

import "strings"

// Quote returns word as a POSIX shell must be given it: bare if that is safe,
// and otherwise in single quotes.
func Quote(word string) string {
	// zsh expands a word that starts with an equals sign.
	if word != "" && word[0] != '=' && !strings.ContainsFunc(word, special) {
		return word
	}
	return singleQuoted(word)
}

// QuoteAll returns a command line that a POSIX shell splits back into words.
func QuoteAll(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if i == 0 && isSyntax(word) {
			quoted[i] = singleQuoted(word)
		} else {
			quoted[i] = Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

func singleQuoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func special(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune("_-+=@%:,./", r)
}

// isSyntax reports whether word, bare at the start of a line, would be read as
// a reserved word or an assignment and not as a command.
func isSyntax(word string) bool {
	switch word {
	case "case", "do", "done", "elif", "else", "esac", "fi", "for", "if", "in", "then", "until", "while":
		return true
	}
	return strings.Contains(word, "=")
}
