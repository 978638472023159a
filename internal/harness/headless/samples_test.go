package headless

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/harness"
	"loopx/internal/proc/permit"
	"loopx/internal/text/words"
)

// readSample reads what a real client printed, as "go test ./test/clients -record" keeps that: both streams in one file.
func readSample(t *testing.T, name string, exit int) *Reading {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	client, _, _ := strings.Cut(name, "-")
	r := Find(client).Read()
	for line := range bytes.Lines(data) {
		for piece := range slices.Chunk(line, 50) {
			if line[0] == '{' && json.Valid(line) {
				_, _ = r.Write(piece)
			} else {
				r.Log(piece)
			}
		}
	}
	r.End(exit, time.Now())
	return r
}

var realClients = []string{"claude", "codex", "gemini", "opencode", "pi"}

func TestTheSameWorkReadsTheSameInEveryClient(t *testing.T) {
	const want = "edits note.txt; runs make test; runs loopx todo complete; runs loopx quota spend-slot; says I wrote the note."
	for _, client := range realClients {
		r := readSample(t, client+"-work", 0)
		did := words.Each(r.Actions, func(a harness.Action) string { return string(a.Kind) + " " + strings.TrimPrefix(a.Text, "/project/") })
		if got := strings.Join(did, "; "); got != want || r.Tokens != 5*1050 || r.Failure != "" || !r.Ended {
			t.Errorf("%s did: %s, with %d tokens; failure %q, ended %v", client, got, r.Tokens, r.Failure, r.Ended)
		}
	}
}

func TestAProvidersErrorReadsTheSameInEveryClient(t *testing.T) {
	samples := map[string]Trouble{"codex-503": Outage, "codex-credit": Account, "claude-subscription": Limit, "claude-budget": None}
	for _, client := range realClients {
		for name, trouble := range map[string]Trouble{"429": Limit, "401": Account, "500": Outage, "closed": Outage} {
			samples[client+"-"+name] = trouble
		}
	}
	waiting := []string{"codex-closed", "opencode-429", "opencode-500", "opencode-closed"}
	for name, want := range samples {
		r := readSample(t, name, 1)
		if r.Trouble != want || r.Failure == "" || r.Waits != slices.Contains(waiting, name) || r.OverBudget != (name == "claude-budget") {
			t.Errorf("%s reads as trouble %d (%q), waiting %v, over budget %v", name, r.Trouble, r.Failure, r.Waits, r.OverBudget)
		}
	}
}

func TestASubscriptionsUse(t *testing.T) {
	r := readSample(t, "claude-subscription", 1)
	if want := []harness.Window{{Name: "five_hour", Used: 1, ResetsAt: r.ResetsAt}}; r.ResetsAt.IsZero() || !slices.Equal(r.Windows, want) {
		t.Errorf("the windows are %v, and the limit ends at %v", r.Windows, r.ResetsAt)
	}
	r = Find("claude").Read()
	fmt.Fprintln(r, `{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","rateLimitType":"seven_day","utilization":0.8,"resetsAt":9}}`)
	if want := []harness.Window{{Name: "seven_day", Used: 0.8, ResetsAt: time.Unix(9, 0)}}; !r.ResetsAt.IsZero() || !slices.Equal(r.Windows, want) {
		t.Errorf("a warning reads as %v, with a limit until %v", r.Windows, r.ResetsAt)
	}
}

func TestWhatWasDenied(t *testing.T) {
	for _, client := range []string{"claude", "gemini"} {
		lacked := Lacked(readSample(t, client+"-denied", 0).Denied, permit.ForCheck("make test"))
		if want := []string{"git commit", "make test", "tools/gen all"}; !slices.Equal(lacked, want) {
			t.Errorf("%s lacked %q", client, lacked)
		}
	}
}

func TestAFailureWithNoStatusIsToldByItsWords(t *testing.T) {
	for failure, want := range map[string]Trouble{
		"[API Error: Resource has been exhausted (e.g. check quota).] Please wait and try again later.": Limit,
		"You exceeded your current quota, please check your plan and billing details. Quota exceeded.":  Limit,
		"429 You exceeded your current quota. See https://platform.openai.com/docs/guides/error-codes":  Account,
		"[API Error: An internal error has occurred.]":                                                  Outage,
		"[API Error: This model is currently experiencing high demand.]":                                Outage,
		"API Error: Connection refused":                                                                 Outage,
		"503 the authentication service is down":                                                        Outage,
		"400 the prompt is too long":                                                                    None,
	} {
		if got := classify(strings.ToLower(failure), 0); got != want {
			t.Errorf("%q is trouble %d, want %d", failure, got, want)
		}
	}
}

func TestWordsThatStreamComeAsWholeLines(t *testing.T) {
	r := Find("gemini").Read()
	for _, piece := range []string{"One ", `line.\nAn`, "other."} {
		fmt.Fprintf(r, `{"type":"message","role":"assistant","delta":true,"content":"%s"}`+"\n", piece)
	}
	first := r.TakeActions()
	r.End(0, time.Now())
	if got := fmt.Sprint(first, r.Actions); got != "[{says One line.}] [{says Another.}]" {
		t.Errorf("it said %s", got)
	}
}
