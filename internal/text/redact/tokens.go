package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// format is a kind of credential that its shape alone gives away.
type format struct {
	rule    string
	keyword string // every match holds it
	pattern string
	// word says that a match must begin a word, as its prefix can also end
	// one: "sk-" ends "task-".
	word bool

	once     sync.Once
	compiled *regexp.Regexp
}

const (
	awsKeyID     = "AWS access key id"
	awsSecretKey = "AWS secret key"

	// shortestToken is no longer than any match of any format.
	shortestToken = 15
)

// formats has the more specific of two that overlap first. Lengths are lower
// bounds, since vendors lengthen their tokens without notice.
var formats = [...]format{
	{rule: "age secret key", keyword: "AGE-SECRET-KEY-1", pattern: `AGE-SECRET-KEY-1[A-Z0-9]{58,}`},
	{rule: "GitHub token", keyword: "gh", pattern: `gh[pousr]_[A-Za-z0-9]{30,}`},
	{rule: "GitHub token", keyword: "github_pat_", pattern: `github_pat_\w{22,}`},
	{rule: "GitLab token", keyword: "gl", word: true, pattern: `gl(?:pat|dt|rt|ptt|cbt|ft|imt|oas|soat|agent)-[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?`},
	{rule: awsKeyID, keyword: "AKIA", word: true, pattern: `AKIA[A-Z0-9]{16}\b`},
	{rule: awsKeyID, keyword: "ASIA", word: true, pattern: `ASIA[A-Z0-9]{16}\b`},
	{rule: "Anthropic API key", keyword: "sk-ant-", pattern: `sk-ant-[\w-]{20,}`},
	{rule: "OpenRouter API key", keyword: "sk-or-v1-", pattern: `sk-or-v1-[0-9a-f]{32,}`},
	{rule: "OpenAI API key", keyword: "sk-", word: true, pattern: `sk-(?:(?:proj|svcacct|admin|None)-[\w-]{20,}|[A-Za-z0-9]{20,})`},
	{rule: "Google API key", keyword: "AIza", word: true, pattern: `AIza[\w-]{35,}`},
	{rule: "Google OAuth secret", keyword: "GOCSPX-", pattern: `GOCSPX-[\w-]{28,}`},
	{rule: "Google OAuth token", keyword: "ya29.", word: true, pattern: `ya29\.(?:c\.)?[\w-]{30,}`},
	{rule: "Slack token", keyword: "xox", pattern: `xox[abeprs]-[0-9][A-Za-z0-9-]{9,}`},
	{rule: "Slack token", keyword: "xapp-", pattern: `xapp-[0-9]-[A-Za-z0-9-]{20,}`},
	{rule: "Slack webhook", keyword: "hooks.slack.com/", pattern: `(?:https?://)?hooks\.slack\.com/(?:services|workflows|triggers)/[A-Z0-9]+/[A-Za-z0-9/]{20,}`},
	{rule: "Discord webhook", keyword: "/api/webhooks/", pattern: `(?:https?://)?discord(?:app)?\.com/api/webhooks/[0-9]+/[\w-]{40,}`},
	{rule: "Stripe key", keyword: "k_live_", word: true, pattern: `[sr]k_live_[A-Za-z0-9]{16,}`},
	{rule: "Stripe key", keyword: "k_test_", word: true, pattern: `[sr]k_test_[A-Za-z0-9]{16,}`},
	{rule: "Stripe webhook secret", keyword: "whsec_", pattern: `whsec_[A-Za-z0-9+/]{24,}`},
	{rule: "npm token", keyword: "npm_", pattern: `npm_[A-Za-z0-9]{36,}`},
	{rule: "PyPI token", keyword: "pypi-Ag", pattern: `pypi-Ag[\w-]{40,}`},
	{rule: "Hugging Face token", keyword: "hf_", word: true, pattern: `hf_[A-Za-z0-9]{30,}`},
	{rule: "SendGrid API key", keyword: "SG.", word: true, pattern: `SG\.[\w-]{20,}\.[\w-]{40,}`},
	{rule: "Docker Hub token", keyword: "dckr_", pattern: `dckr_[po]at_[\w-]{24,}`},
	{rule: "DigitalOcean token", keyword: "_v1_", pattern: `do[por]_v1_[0-9a-f]{64,}`},
	{rule: "Vault token", keyword: "hvs.", word: true, pattern: `hvs\.[\w-]{24,}`},
	{rule: "Groq API key", keyword: "gsk_", word: true, pattern: `gsk_[A-Za-z0-9]{40,}`},
	{rule: "xAI API key", keyword: "xai-", word: true, pattern: `xai-[A-Za-z0-9]{40,}`},
	{rule: "Linear token", keyword: "lin_", word: true, pattern: `lin_(?:api|oauth)_[A-Za-z0-9]{32,}`},
	{rule: "Notion token", keyword: "ntn_", word: true, pattern: `ntn_[A-Za-z0-9]{40,}`},
	{rule: "Supabase token", keyword: "sbp_", word: true, pattern: `sbp_(?:oauth_|v0_)?[0-9a-f]{40,}`},
	{rule: "Supabase token", keyword: "sb_secret_", pattern: `sb_secret_[\w-]{20,}`},
	{rule: "Tailscale key", keyword: "tskey-", pattern: `tskey-(?:[a-z]+-)?[A-Za-z0-9]{6,}-[A-Za-z0-9]{16,}`},
	{rule: "Atlassian token", keyword: "TT3xFf", pattern: `AT[AC]TT3xFf[\w=-]{40,}`},
	{rule: "Atlassian token", keyword: "ATBB", word: true, pattern: `ATBB[A-Za-z0-9]{32,}`},
	{rule: "Shopify token", keyword: "shp", word: true, pattern: `shp(?:at|ss|ca|pa)_[0-9a-fA-F]{32,}`},
	{rule: "Telegram bot token", keyword: ":AA", pattern: `[0-9]{8,}:AA[\w-]{32,}`},
	{rule: "Discord bot token", keyword: ".G", word: true, pattern: `[MNO][\w-]{23,27}\.G[\w-]{5}\.[\w-]{27,}`},
	{rule: "Databricks token", keyword: "dapi", word: true, pattern: `dapi[0-9a-f]{32,}(?:-[0-9])?`},
	{rule: "Doppler token", keyword: "dp.", word: true, pattern: `dp\.(?:st|pt|ct|sa|scim|audit)\.(?:[\w-]+\.)?[A-Za-z0-9]{40,}`},
	{rule: "Grafana token", keyword: "glsa_", pattern: `glsa_[A-Za-z0-9]{32,}_[0-9a-f]{8}`},
	{rule: "Grafana token", keyword: "glc_ey", pattern: `glc_ey[A-Za-z0-9+/]{32,}=*`},
	{rule: "Postman API key", keyword: "PMAK-", pattern: `PMAK-[0-9a-f]{24}-[0-9a-f]{34,}`},
	{rule: "Pulumi token", keyword: "pul-", word: true, pattern: `pul-[0-9a-f]{40,}`},
	{rule: "New Relic key", keyword: "NRAK-", pattern: `NRAK-[A-Z0-9]{27,}`},
	{rule: "Mailchimp API key", keyword: "-us", word: true, pattern: `[0-9a-f]{32}-us[0-9]{1,2}\b`},
	{rule: "Mailgun API key", keyword: "key-", word: true, pattern: `key-[0-9a-f]{32}\b`},
	{rule: "Terraform token", keyword: ".atlasv1.", pattern: `[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}`},
	{rule: "Airtable token", keyword: "pat", word: true, pattern: `pat[A-Za-z0-9]{14}\.[0-9a-f]{64,}`},
	{rule: "Sentry token", keyword: "sntry", pattern: `sntry[su]_[\w+/=]{60,}`},
	{rule: "RubyGems API key", keyword: "rubygems_", pattern: `rubygems_[0-9a-f]{48,}`},
	{rule: "Microsoft Entra secret", keyword: "Q~", pattern: `[\w~.-]{3}[78]Q~[\w~.-]{31,34}`},
	{rule: "Google OAuth token", keyword: "1//0", word: true, pattern: `1//0[\w-]{40,}`},
	{rule: "private key", keyword: "LS0tLS1CRUdJTiB", pattern: `LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)[A-Za-z0-9+/]{100,}=*`}, // PEM, in base64 again
	{rule: "JSON Web Token", keyword: "eyJ", word: true, pattern: `eyJ[\w-]{8,}\.ey[\w-]{8,}\.[\w-]*`},
}

// findTokens returns the credentials of a known format.
func findTokens(text string) []Finding {
	found := findPrivateKeys(text)
	if !hasLongWord(text) {
		return found
	}
	for i := range formats {
		f := &formats[i]
		if !strings.Contains(text, f.keyword) {
			continue
		}
		f.once.Do(func() { f.compiled = regexp.MustCompile(f.pattern) })
		for _, at := range f.compiled.FindAllStringIndex(text, -1) {
			if token := text[at[0]:at[1]]; (!f.word || startsWord(text, at[0])) && !isSlug(token) && !isExample(token) {
				found = append(found, Finding{Rule: f.rule, Start: at[0], End: at[1]})
			}
		}
	}
	if slices.ContainsFunc(found, func(f Finding) bool { return f.Rule == awsKeyID }) {
		found = findAWSSecrets(found, text)
	}
	return findPrefixed(found, text)
}

// hasLongWord reports whether text has room for a token. Most prose has not.
func hasLongWord(text string) bool {
	run := 0
	for i := range len(text) {
		if c := text[i]; !isAlnum(c) && c != '_' && c != '-' && c != '.' {
			run = 0
		} else if run++; run == shortestToken {
			return true
		}
	}
	return false
}

// isSlug reports whether s is short lowercase words strung together, such as
// the branch name sk-admin-panel-for-small-screens.
func isSlug(s string) bool {
	return count(s, isUpper)+count(s, isDigit) == 0 &&
		!slices.ContainsFunc(words(s), func(word string) bool { return len(word) >= 16 })
}

// findAWSSecrets adds what has the shape of an AWS secret key. That shape has
// no prefix, and so only counts in a text that also has a key id.
func findAWSSecrets(found []Finding, text string) []Finding {
	start := 0
	for i := range len(text) + 1 {
		if i < len(text) && isBase64(text[i]) {
			continue
		}
		if isAWSSecret(text[start:i]) {
			found = append(found, Finding{Rule: awsSecretKey, Start: start, End: i})
		}
		start = i + 1
	}
	return found
}

func isBase64(c byte) bool { return isAlnum(c) || c == '+' || c == '/' }

func isAWSSecret(s string) bool {
	return len(s) == 40 && count(s, isBase64) == 40 && count(s, isUpper) >= 6 && count(s, isLower) >= 6 && !isExample(s)
}
