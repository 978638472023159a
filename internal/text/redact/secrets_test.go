package redact

import (
	"encoding/base64"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// fill returns n characters that look random. Every credential here is put
// together at run time, so that no scanner trips on this file.
func fill(n int) string { return strings.Repeat("aB3dE5gH7jK9mN1pQ", n)[:n] }

func pem(edge string) string { return "-----" + edge + " RSA PRIVATE" + " KEY-----" }

func tokens() map[string]string {
	return map[string]string{
		"ghp" + "_" + fill(36):                                       "GitHub token",
		"gho" + "_" + fill(36):                                       "GitHub token",
		"github" + "_pat_" + fill(22) + "_" + fill(59):               "GitHub token",
		"glpat" + "-" + fill(20):                                     "GitLab token",
		"AKIA" + strings.ToUpper(fill(16)):                           "AWS access key id",
		"ASIA" + strings.Repeat("A", 16):                             "AWS access key id",
		"sk-ant" + "-api03-" + fill(93) + "AA":                       "Anthropic API key",
		"sk" + "-proj-" + fill(40) + "_" + fill(9):                   "OpenAI API key",
		"sk" + "-" + fill(48):                                        "OpenAI API key",
		"sk" + "-or-v1-" + strings.Repeat("a1", 32):                  "OpenRouter API key",
		"AIza" + fill(35):                                            "Google API key",
		"GOCSPX" + "-" + fill(28):                                    "Google OAuth secret",
		"ya29" + "." + fill(60):                                      "Google OAuth token",
		"xoxb" + "-1234567890-1234567890-" + fill(24):                "Slack token",
		"xapp" + "-1-A0123-456-" + fill(64):                          "Slack token",
		"https://hooks.slack" + ".com/services/T000/B00/" + fill(24): "Slack webhook",
		"https://discord" + ".com/api/webhooks/123/" + fill(68):      "Discord webhook",
		"sk" + "_live_" + fill(24):                                   "Stripe key",
		"rk" + "_test_" + fill(24):                                   "Stripe key",
		"whsec" + "_" + fill(32):                                     "Stripe webhook secret",
		"npm" + "_" + fill(36):                                       "npm token",
		"pypi" + "-AgEIcHlwaS5vcmc" + fill(60):                       "PyPI token",
		"hf" + "_" + fill(34):                                        "Hugging Face token",
		"SG" + "." + fill(22) + "." + fill(43):                       "SendGrid API key",
		"dckr" + "_pat_" + fill(27):                                  "Docker Hub token",
		"dop" + "_v1_" + strings.Repeat("a1", 32):                    "DigitalOcean token",
		"hvs" + "." + fill(24):                                       "Vault token",
		"AGE-SECRET" + "-KEY-1" + strings.Repeat("Q2", 29):           "age secret key",
		"glc" + "_ey" + fill(60):                                     "Grafana token",
		"eyJ" + fill(17) + ".eyJ" + fill(30) + "." + fill(43):        "JSON Web Token",
		pem("BEGIN") + "\n" + fill(64) + "\n" + pem("END"):           "private key",
		pem("BEGIN") + `\n` + fill(64) + `\n` + pem("END"):           "private key",
	}
}

func expectMask(t *testing.T, frame, secret, rule string) {
	t.Helper()
	text, want := strings.Replace(frame, "§", secret, 1), strings.Replace(frame, "§", "[redacted: "+rule+"]", 1)
	if got := Mask(text); got != want {
		t.Errorf("Mask(%q)\n got %q\nwant %q", text, got, want)
	}
}

func TestTokensAreFoundWhereverTheyStand(t *testing.T) {
	for token, rule := range tokens() {
		for _, frame := range []string{"§", "use § here", "TOKEN=§", `{"a":"one\n§"}`, "密钥是§。", "?a=b%3D§&c", "\x1b[31m§\x1b[0m", "(`§`)"} {
			expectMask(t, frame, token, rule)
		}
	}
}

func TestEveryFormatIsTested(t *testing.T) {
	examples := slices.Collect(maps.Keys(tokens()))
	for _, line := range slices.Concat(samples(t, "testdata/first.txt"), samples(t, "testdata/third.txt")) {
		examples = append(examples, makeUp(rand.New(rand.NewPCG(1, 2)), line))
	}
	for i := range formats {
		pattern, matched := regexp.MustCompile(formats[i].pattern), false
		for _, token := range examples {
			matched = matched || pattern.MatchString(token) && strings.Contains(token, formats[i].keyword)
		}
		if !matched {
			t.Errorf("no example of %s", pattern)
		}
	}
}

func TestSecretsKnownByContext(t *testing.T) {
	awsSecret := "wJalrXUtnFEMI/K7MDENG" + "/" + fill(18)
	for _, tc := range []struct{ frame, secret, rule string }{
		{"postgres://app:§@db:5432/x", "hunter" + "2", "password in a URL"},
		{"redis://:§@cache", "p@ss" + "w#rd", "password in a URL"},
		{`curl -H "Authorization: Bearer §" x`, fill(32), "Authorization header"},
		{`{"authorization": "token §"}`, fill(20), "Authorization header"},
		{"Authorization: Basic §", base64.StdEncoding.EncodeToString([]byte("al:open")), "Authorization header"},
		{"send Bearer §.", fill(32), "bearer token"},
		{"curl -s -u al:§ x", "hunter" + "2", "password"},
		{"password=§", "hunter" + "2", "password"},
		{"DB_PASS='§' make", "Tr0ub4" + "dor&3", "password"},
		{"the password: §, for now", "super-secret" + "-123", "password"},
		{"**Password:** §", "open@" + "sesame", "password"},
		{"mysql --password § db", fill(10), "password"},
		{"数据库密码：§，请保密", "admin" + "123", "password"},
		{`{\"apiKey\": \"§\"}`, fill(24), "API key"},
		{"API key: §", "abcdef" + "1234567890", "API key"},
		{`os.environ["CLIENT_SECRET"] = "§"`, "kQzXvBnMwErT" + "yUiOpAsD", "secret"},
		{"https://x.test/?token=§&page=2", fill(20), "token"},
		{"token := `§`", "550e8400-e29b-41d4" + "-a716-4466a54400f0", "token"},
		{"token=§ end", fill(1000), "token"},
		{"aws_secret_access_key = §", awsSecret, "AWS secret key"},
		{"aws configure set aws_secret_access_key §", awsSecret, "AWS secret key"},
		{"cut short: §", pem("BEGIN") + "\n" + fill(64) + "\nab", "private key"},
		{"[...]\n§\ndone", fill(64) + "\n" + fill(64) + "\nab==\n" + pem("END"), "private key"},
	} {
		expectMask(t, tc.frame, tc.secret, tc.rule)
	}
	if got := Mask("AKIA" + strings.ToUpper(fill(16)) + "," + awsSecret); got != "[redacted: AWS access key id],[redacted: AWS secret key]" {
		t.Errorf("a pair of AWS keys became %q", got)
	}
}

const ordinary = `fix the password reset page
The machine learning login page password reset is broken
machine A login fails password expired
The default login page password field is too short
commit 3f2a9c1d5e7b4a6c8d0e1f2a3b4c5d6e7f8a9b0c fixes the token refresh
request 550e8400-e29b-41d4-a716-446655440000 failed
sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
token=$GITHUB_TOKEN password=${DB_PASS_2024} secret=%SECRET_123% token: ${{ secrets.NPM_TOKEN }}
api_key: <your key>, api_key=YOUR_API_KEY_HERE, api_key=your-key-1234-a1b2c3d4, password=********
task-list-rendering-for-large-projects risk-assessment20240101abcdefgh disk-a1b2c3d4e5f6a1b2c3d4e5f6
branches sk-admin-panel-for-small-screens and sk-ant-prefix-detection-in-the-scanner
tokens look like ghp_... or sk-ant-... or xoxb-your-bot-token; see github_pat_handling_in_the_parser
git@github.com:o/r.git ssh://git@host:22/o/r https://host:8443/a@b http://host:80?to=a@b.c
postgres://user:password@localhost postgres://postgres:postgres@db https://x:${TOKEN}@host https://u:<pw>@h
修复密码重置页面，令牌：已过期，密码：至少八位
password: required; password: argon2id; password: bcrypt. Forgot password: send an email
password: min-8-chars, "password": "must be 8 or longer", password == other1234
token = os.Getenv("TOKEN_2"), password = cfg.db2.password, token: getOAuth2Token, secret: base64EncodedValue
token: lexer/token.go:123, token: 2025-01-01T10:00:00Z, secret: my-app-tls-2024, token: cl100k_base
max_tokens=4096 token: 123456789012345 --token-file /run/secrets/k8s1a2b3 --password --verbose2
PWD=/tmp/go-build1a2b3c4d OLDPWD=/srv/app2 private_key: ~/.ssh/id_ed25519
Authorization: Bearer $TOKEN, Authorization: Bearer <token>, use Bearer authentication everywhere
--- PASS: TestLogin2FA1x (0.01s), first pass: 3f2a9c1d
docker run -u 1000:1000 app; npm_config_registry; hf_hub_download_with_retries_enabled
-----BEGIN PUBLIC KEY----- and a PRIVATE KEY in prose; ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6`

func TestOrdinaryTextPasses(t *testing.T) {
	for _, f := range Secrets(ordinary) {
		t.Errorf("line %d: took %q for a %s", f.Line, ordinary[f.Start:f.End], f.Rule)
	}
}

func TestAKeysHeaderInProseHidesNothing(t *testing.T) {
	for _, text := range []string{"Files that start with " + pem("BEGIN") + " are refused. Then test.", pem("BEGIN") + " to " + pem("END") + " is a key"} {
		if got := Mask(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	expectMask(t, "§\nThen test, and look for "+strings.Repeat("the line ", 20)+pem("END"), pem("BEGIN")+"\n"+fill(64), "private key")
}

func TestFindingsAreOrderedAndHaveLines(t *testing.T) {
	got := Secrets("one\npassword=" + fill(10) + "\n\nnpm" + "_" + fill(36))
	if want := []Finding{{"password", 13, 23, 2}, {"npm token", 25, 65, 4}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzMask(f *testing.F) {
	for token := range tokens() {
		f.Add("password=" + token + token + "://a:" + token + "@b")
	}
	for line := range strings.Lines(ordinary) {
		f.Add(line)
	}
	for _, line := range samples(f, "testdata/first.txt") {
		text, _ := unmark(makeUp(rand.New(rand.NewPCG(1, 2)), line))
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, found := range Secrets(text) {
			if found.Start < end || found.End <= found.Start || found.End > len(text) {
				t.Fatalf("%v is out of place", found)
			}
			end = found.End
		}
		masked := Mask(text)
		if left := Secrets(masked); len(left) > 0 || end == 0 && masked != text {
			t.Errorf("%q still has %v", masked, left)
		}
	})
}

func BenchmarkSecrets(b *testing.B) {
	for name, text := range map[string]string{
		"prose":         "Fix the password reset page, so that an expired token shows a helpful message",
		"hash":          "Revert 3f2a9c1d5e7b4a6c8d0e1f2a3b4c5d6e7f8a9b0c: it broke the login flow on Safari",
		"64KiB":         strings.Repeat(ordinary, 40)[:64<<10],
		"64KiB names":   strings.Repeat("token=", 64<<10/6),
		"64KiB options": strings.Repeat(" -p", 64<<10/3),
		"64KiB cookies": strings.Repeat("sid=", 64<<10/4),
		"64KiB marks":   strings.Repeat(pem("END"), 64<<10/30),
		"64KiB URLs":    strings.Repeat("a://", 64<<10/4),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Secrets(text)
			}
		})
	}
}
