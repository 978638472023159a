package clients

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"loopx/internal/proc"
)

// providerError answers with an error in the shape that all four wire formats read.
func providerError(status int, kind, message string) step {
	names := map[int]string{401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL"}
	return fail(status, string(encode(object{"type": "error", "error": object{"type": kind, "code": status, "status": names[status], "message": message}})))
}

func TestAProvidersErrorEndsAsTheManualSays(t *testing.T) {
	eachClient(t, func(t *testing.T, r *rig) {
		r.startTodo()
		excused := func(sample, why string) {
			t.Helper()
			log := r.OK("logs", "--limit", "1")
			wantIn(t, log.Get("entries.0.text"), "excused: ", why)
			want(t, r.OK("todo", "show", "note"), "todo.status", "open", "todo.attempts.turns", "0")
			r.record(sample)
		}
		// Only OpenCode, which waits and tells no status, needs the words to be a limit's.
		limited := map[bool]string{true: "Rate limit reached for requests", false: "Not now"}[r.client == "opencode"]
		r.model.play(providerError(429, "rate_limit_error", limited).withHeaders("retry-after", "3600"))
		want(t, r.run(), "stopped", "provider_limit", "turns", "1")
		excused("429", "the provider's limit")

		r.model.play(providerError(500, "api_error", "Not today"))
		r.run("--once")
		excused("500", "the provider's error")

		r.model.play(providerError(401, "authentication_error", "Incorrect API key provided"))
		want(t, r.run(), "turns", "1", "decision.gate_id", "stopped-"+r.client)
		excused("401", "needs a login or credit")

		r.OK("gate", "answer", "stopped-"+r.client, "continue")
		r.model.server.Close()
		r.run("--once")
		excused("closed", "the provider's error")
	})
}

func TestCodexWithoutCreditOrCapacity(t *testing.T) {
	t.Parallel()
	r := newRig(t, "codex")
	r.startTodo()
	r.model.play(fail(503, `{"error":{"code":"server_is_overloaded","message":"Not today"}}`))
	want(t, r.run("--once"), "outcomes.excused", "1")
	r.record("503")
	r.model.play(fail(429, `{"error":{"type":"insufficient_quota","code":"insufficient_quota","message":"Not now"}}`))
	want(t, r.run(), "turns", "1", "decision.gate_id", "stopped-codex")
	r.record("credit")
}

func TestClaudeOnASubscription(t *testing.T) {
	t.Parallel()
	r := newRig(t, "claude")
	r.Env = append(proc.EnvWithout(r.Env, "ANTHROPIC_API_KEY", "CLAUDE_CODE_MAX_RETRIES"), "CLAUDE_CODE_OAUTH_TOKEN=dummy")
	r.startTodo()
	resets := time.Now().Add(2 * time.Hour).Truncate(time.Second).UTC()
	limit := func(s step, status, used string) step {
		const prefix = "anthropic-ratelimit-unified-"
		at := strconv.FormatInt(resets.Unix(), 10)
		return s.withHeaders(prefix+"status", status, prefix+"reset", at, prefix+"representative-claim", "five_hour",
			prefix+"5h-utilization", used, prefix+"5h-reset", at)
	}
	var overloaded atomic.Bool
	r.model.respond(func(q request) step {
		if !overloaded.Swap(true) {
			return providerError(529, "overloaded_error", "Not yet")
		}
		return q.next(limit(shell("loopx status"), "allowed", "0.42"), limit(providerError(429, "rate_limit_error", "Not now"), "rejected", "1"))
	})
	want(t, r.run(), "stopped", "provider_limit", "wake_at", resets.Format(time.RFC3339), "tokens", strconv.Itoa(r.model.tokens()))
	want(t, r.OK("logs"), "entries.*.kind", "begins,error,runs,error,ends", "entries.1.text", "overloaded (529), and it tries again")
	r.record("subscription")
}
