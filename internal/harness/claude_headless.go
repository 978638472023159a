package harness

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"loopx/internal/proc/permit"
)

var claudeGrants = []Grant{
	{Flag: "--permission-mode", Value: "acceptEdits", Rivals: []string{"--permission-mode", "--dangerously-skip-permissions"}},
	// With these it would plan to go on later, and exit.
	{Flag: "--disallowedTools", Value: "ScheduleWakeup,CronCreate,Monitor"},
}

func claudePermitArgs(permits []permit.Permit, _ Setting) ([]string, error) {
	args := []string{"--allowedTools", "mcp__loopx"}
	for _, p := range permits {
		switch {
		case p.Tool != "":
			args = append(args, p.Tool)
		case p.Prefix:
			args = append(args, "Bash("+p.Command+":*)")
		case !strings.ContainsAny(p.Command, "()*\\\n"): // a rule would read those in its own way
			args = append(args, "Bash("+p.Command+")")
		}
	}
	return args, nil
}

func claudeAllowsAll(word string) bool {
	all, _ := regexp.MatchString(`^--dangerously-skip-permissions$|bypassPermissions$|(^|[=, ])Bash(\(:?\*\))?($|[, ])`, word) // the pattern is sound
	return all
}

// claudeUsage is the tokens of a message or a turn, without those of subagents.
type claudeUsage struct {
	Input   int64 `json:"input_tokens"`
	Output  int64 `json:"output_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Created int64 `json:"cache_creation_input_tokens"`
}

func (u claudeUsage) sum() int64 { return u.Input + u.Output + u.Read + u.Created }

type claudeWindow struct {
	Utilization *float64
	ResetsAt    int64
}

type claudeLimit struct {
	claudeWindow
	Status, RateLimitType string
	IsUsingOverage        bool
	UnifiedWindows        map[string]claudeWindow
}

type claudeEvent struct {
	Type, Subtype, Result string
	Errors                []string
	// Error is the kind of an API's error.
	Error       string
	IsError     bool    `json:"is_error"`
	Status      int     `json:"api_error_status"`
	RetryStatus int     `json:"error_status"`
	RetryDelay  float64 `json:"retry_delay_ms"`
	CallID      string  `json:"tool_use_id"`
	Message     struct {
		ID      string
		Content contentBlocks
		Usage   claudeUsage
	}
	Cost       float64 `json:"total_cost_usd"`
	Usage      claudeUsage
	ModelUsage map[string]struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64 }
	Limit      *claudeLimit `json:"rate_limit_info"`
	Denials    []struct {
		CallID string `json:"tool_use_id"`
	} `json:"permission_denials"`
}

func readClaudeEvent(r *Report, line []byte) {
	e := decode[claudeEvent](line)
	switch {
	case e.Limit != nil:
		r.readClaudeLimit(e.Limit)
	case e.Subtype == "permission_denied":
		r.deny(e.CallID)
	case e.Subtype == "api_retry":
		status := claudeStatus(e.Error, e.RetryStatus)
		r.retry(fmt.Sprintf("%s (%d), and it tries again", e.Error, status), status, time.Duration(e.RetryDelay)*time.Millisecond)
	case e.Type == "assistant" && e.Error != "": // the words are its own, and come again in the result
		r.Status = claudeStatus(e.Error, e.Status)
	case e.Type == "assistant":
		r.readBlocks(e.Message.Content)
		if e.Message.ID != r.counted { // what a turn that is cut short has used, but for most of its output
			r.Tokens, r.counted = r.Tokens+e.Message.Usage.sum(), e.Message.ID
		}
	case e.Type == "result":
		r.readClaudeResult(e)
	}
}

// claudeStatus returns the status that an error of a kind amounts to. A lack of credit comes as a 400.
func claudeStatus(kind string, status int) int {
	if kind == "billing_error" {
		return http.StatusPaymentRequired
	}
	return cmp.Or(status, map[string]int{
		"authentication_failed": http.StatusUnauthorized, "rate_limit": http.StatusTooManyRequests,
		"server_error": http.StatusServiceUnavailable, "overloaded": http.StatusServiceUnavailable,
	}[kind])
}

func (r *Report) readClaudeLimit(l *claudeLimit) {
	r.ResetsAt = time.Time{}
	if l.Status == "rejected" && !l.IsUsingOverage && l.ResetsAt > 0 {
		r.ResetsAt = time.Unix(l.ResetsAt, 0)
	}
	windows := l.UnifiedWindows
	if len(windows) == 0 {
		windows = map[string]claudeWindow{l.RateLimitType: l.claudeWindow}
	}
	for _, name := range slices.Sorted(maps.Keys(windows)) {
		if w := windows[name]; w.Utilization != nil && w.ResetsAt > 0 {
			r.Windows = slices.DeleteFunc(r.Windows, func(old Window) bool { return old.Name == name })
			r.Windows = append(r.Windows, Window{name, *w.Utilization, time.Unix(w.ResetsAt, 0)})
		}
	}
}

func (r *Report) readClaudeResult(e claudeEvent) {
	for _, denial := range e.Denials {
		r.deny(denial.CallID)
	}
	var all int64
	for _, u := range e.ModelUsage {
		all += u.InputTokens + u.OutputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens
	}
	r.Tokens, r.Cost, r.OverBudget = cmp.Or(all, e.Usage.sum()), e.Cost, e.Subtype == "error_max_budget_usd"
	if !e.IsError {
		r.setEnd("", 0)
		return
	}
	status := cmp.Or(r.Status, e.Status)
	if status == 0 && !r.ResetsAt.IsZero() {
		status = http.StatusTooManyRequests
	}
	r.setEnd(cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype, "failed"), status)
}
