package redact

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The files in testdata have one model-written sample a line. A credential stands
// between « and », and a line with none is an ordinary text. ⏎ is a line break, and
// each ‹field› is made up at run time, so that the files hold nothing like a token.
var field = regexp.MustCompile(`‹([A-Za-z]+)(\d*)›`)

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alnum  = lower + upper + digits
)

// alphabets are the fields that take a length, as ‹hex32› does.
var alphabets = map[string]string{
	"alnum": alnum, "digits": digits, "hex": digits + "abcdef", "HEX": digits + "ABCDEF", "lower": lower + digits, "upper": upper + digits,
	"letters": lower + upper, "base": alnum + "+/", "url": alnum + "-_", "mixed": alnum + "!@#%^*", "x": "x", "X": "X", "zero": "0",
}

func samples(t testing.TB, path string) []string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

func makeUp(random *rand.Rand, template string) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	return field.ReplaceAllStringFunc(strings.ReplaceAll(template, "⏎", "\n"), func(match string) string {
		parts := field.FindStringSubmatch(match)
		switch parts[1] {
		case "uuid":
			return makeUp(random, "‹hex8›-‹hex4›-4‹hex3›-a‹hex3›-‹hex12›")
		case "chosen": // a password as a person makes one
			return pick("Winter", "falcon", "BlueHorse", "tr0mbone", "Marzipan", "otter_Den") + makeUp(random, pick("‹digits2›", "‹digits4›", "#‹digits2›", "‹digits3›!x"))
		case "login":
			return base64.StdEncoding.EncodeToString([]byte(makeUp(random, "deploy:‹alnum14›")))
		case "jwt":
			encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(makeUp(random, text))) }
			return encode(`{"alg":"HS256"}`) + "." + encode(`{"sub":"‹digits8›"}`) + makeUp(random, ".‹url43›")
		case "BEGIN", "END":
			return pem(parts[1])
		case "gap": // it parts a vendor's example in the file
			return ""
		}
		n, _ := strconv.Atoi(parts[2])
		text, alphabet := make([]byte, n), alphabets[parts[1]]
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	})
}

// unmark returns a sample without its marks, and where they were.
func unmark(sample string) (text string, secrets []Finding) {
	for {
		before, rest, found := strings.Cut(sample, "«")
		if text += before; !found {
			return text, secrets
		}
		var secret string
		secret, sample, _ = strings.Cut(rest, "»")
		secrets, text = append(secrets, Finding{Start: len(text), End: len(text) + len(secret)}), text+secret
	}
}

// TestRates gives the manual's figures, with -v. A credential counts as missed if any
// of it is left, and as overdone if anything beside it is taken.
func TestRates(t *testing.T) {
	const draws, limit = 20, 3.0
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	tally := map[string]int{}
	for _, path := range paths {
		random := rand.New(rand.NewPCG(1, 2))
		for _, line := range samples(t, path) {
			faults := map[string]int{}
			for range draws {
				text, want := unmark(makeUp(random, line))
				switch got := Secrets(text); {
				case len(want) == 0 && len(got) > 0:
					faults["refused"]++
				case !covers(got, want):
					faults["missed"]++
				case !covers(want, got):
					faults["overdone"]++
				}
			}
			tally[map[bool]string{true: "credentials", false: "ordinary texts"}[strings.Contains(line, "«")]]++
			for fault, n := range faults {
				tally[fault] += n
				t.Logf("%s %d of %d: %s", fault, n, draws, line)
			}
		}
	}
	for _, kind := range [][2]string{{"missed", "credentials"}, {"overdone", "credentials"}, {"refused", "ordinary texts"}} {
		rate := 100 * float64(tally[kind[0]]) / float64(draws*tally[kind[1]])
		report := fmt.Sprintf("%.1f%% %s, of %d %s", rate, kind[0], tally[kind[1]], kind[1])
		if rate < limit {
			t.Log(report)
		} else {
			t.Error(report)
		}
	}
}

// covers reports whether each of inner lies within one of outer.
func covers(outer, inner []Finding) bool {
	return !slices.ContainsFunc(inner, func(in Finding) bool {
		return !slices.ContainsFunc(outer, func(out Finding) bool { return out.Start <= in.Start && in.End <= out.End })
	})
}
