package headless

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/harness"
	"loopx/internal/testenv/e2e"
)

func TestPublishedOutputs(t *testing.T) {
	now := time.Date(2026, 3, 1, 13, 0, 0, 0, time.UTC)
	type told struct {
		tokens  int64
		cost    float64
		failed  bool
		trouble Trouble
		resets  int64
	}
	want := map[string]told{
		"claude-json-error.json":                  {tokens: 1198 + 188 + 1039 + 791, cost: 0.027108, failed: true},
		"claude-json-success.json":                {tokens: 38 + 765 + 28775 + 31159, cost: 0.247224},
		"claude-stream-auth-error.jsonl":          {failed: true, trouble: Account},
		"claude-stream-success-overage-off.jsonl": {tokens: 9, cost: 0.024},
		"claude-stream-success.jsonl":             {tokens: 8 + 643 + 88584 + 72305, cost: 0.012703},
		"claude-stream-usage-limit.jsonl":         {failed: true, trouble: Limit, resets: 1792864800},
		"codex-auth-error.jsonl":                  {failed: true, trouble: Account},
		"codex-success.jsonl":                     {tokens: 177136 + 2836},
		"codex-usage-limit.jsonl":                 {failed: true, trouble: Limit, resets: now.Add(23*time.Hour + 17*time.Minute).Unix()},
		"cursor-result-usage.json":                {tokens: 229382 + 10147 + 2158080},
		"cursor-stream-success.jsonl":             {},
		"cursor-usage-limit.txt":                  {failed: true, trouble: Limit},
		"gemini-json-success.json":                {tokens: 25113 + 9033},
		"gemini-stream-quota.jsonl":               {failed: true, trouble: Limit},
		"gemini-stream-success.jsonl":             {tokens: 250},
		"opencode1-rate-limit.jsonl":              {failed: true, trouble: Limit},
		"opencode1-success.jsonl":                 {tokens: 21772 + 110 + 671 + 8 + 21415, cost: 0.001},
		"opencode2-quota.jsonl":                   {failed: true, trouble: Account},
		"opencode2-success.jsonl":                 {tokens: 17780 + 78 + 96, cost: 0.005769},
		"pi-error.jsonl":                          {failed: true},
		"pi-success.jsonl":                        {tokens: 10428 + 10316},
	}
	dir := e2e.Shared(t, "harnesses", "outputs")
	for name, want := range want {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		client, _, _ := strings.Cut(name, "-")
		r := Find(strings.TrimRight(client, "12")).Read()
		if strings.HasSuffix(name, ".txt") {
			r.Log(data)
			r.End(1, now)
		} else {
			for piece := range slices.Chunk(append([]byte("a banner, not JSON\r\n"), data...), 7) {
				_, _ = r.Write(piece)
			}
			r.Log([]byte("Attempt 1 failed: rate limit. Retrying"))
			r.End(0, now)
		}
		got := told{r.Tokens, math.Round(r.Cost*1e6) / 1e6, r.Failure != "", r.Trouble, max(r.ResetsAt.Unix(), 0)}
		if got != want {
			t.Errorf("%s reads as %+v (%q), want %+v", name, got, r.Failure, want)
		}
	}
}

func TestAnEventOfVeryManyValuesIsPassedOver(t *testing.T) {
	says := func(text string, parts int) string {
		return `{"type":"assistant","message":{"content":[` + strings.Repeat("{},", parts) + `{"type":"text","text":"` + text + `"}]}}`
	}
	r := Find("claude").Read()
	_, _ = r.Write([]byte(says("lost", 30_000) + "\n[1," + says("lost", 30_000) + "," + says("kept", 3) + "]\n")) // it never fails
	if actions := r.TakeActions(); len(actions) != 1 || actions[0].Text != "kept" {
		t.Errorf("got %v", actions)
	}
}

func TestOnlyTheUserTurnsPermissionChecksOff(t *testing.T) {
	off := []string{"dangerously", "bypass", "yolo", "--force", "--auto", "--trust", "--skip-trust", "--approve", "full-access"}
	for _, name := range harness.Names() {
		line := strings.Join(Find(name).Command(nil), " ")
		if i := slices.IndexFunc(off, func(word string) bool { return strings.Contains(line, word) }); i >= 0 {
			t.Errorf("%s has %s", line, off[i])
		}
	}
	for words, asks := range map[string]bool{
		"": true, "--allowedTools Bash(make:*)": true, "--permission-mode plan": true,
		"--allowedTools Read,Bash": false, "--permission-mode=bypassPermissions": false, "wrap claude": false,
	} {
		if got := Find("claude").Asks(strings.Fields(words)); got != asks {
			t.Errorf("with %q it asks: %v", words, got)
		}
	}
	for words, want := range map[string]string{
		"--sandbox=read-only": "codex exec --json --sandbox=read-only",
		"-m small":            "codex exec --json --sandbox workspace-write -m small",
		"wrap codex exec":     "wrap codex exec",
	} {
		if got := strings.Join(Find("codex").Command(strings.Fields(words)), " "); got != want {
			t.Errorf("with %s the command is %s", words, got)
		}
	}
}
