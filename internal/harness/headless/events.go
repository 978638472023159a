package headless

import (
	"cmp"
	"time"
)

// content is the blocks of a message, in the shape that several harnesses share.
type content []struct{ Text, Name string }

func (r *Reading) hear(c content) {
	for _, block := range c {
		r.Said = cmp.Or(block.Text, block.Name, r.Said)
	}
}

// result is the part of the last event that Claude Code and Cursor share.
type result struct {
	Type, Subtype, Result string
	IsError               bool `json:"is_error"`
	Status                int  `json:"api_error_status"`
	Message               struct{ Content content }
}

// take reports whether the event is the result.
func (r *Reading) take(e result) bool {
	switch {
	case e.Type == "assistant":
		r.hear(e.Message.Content)
	case e.Type == "result" && e.IsError:
		r.fail(cmp.Or(e.Result, e.Subtype, "failed"), e.Status)
	case e.Type == "result":
		r.fail("", 0)
	}
	return e.Type == "result"
}

func readClaude(r *Reading, line []byte) {
	e, ok := decode[struct {
		result
		Cost  float64 `json:"total_cost_usd"`
		Usage struct {
			Input   int64 `json:"input_tokens"`
			Output  int64 `json:"output_tokens"`
			Read    int64 `json:"cache_read_input_tokens"`
			Created int64 `json:"cache_creation_input_tokens"`
		}
		ModelUsage map[string]struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64 }
		Limit      struct {
			Status   string
			ResetsAt int64
		} `json:"rate_limit_info"`
	}](line)
	if ok && e.Limit.Status == "rejected" && e.Limit.ResetsAt > 0 {
		r.ResetsAt = time.Unix(e.Limit.ResetsAt, 0)
	}
	if !ok || !r.take(e.result) {
		return
	}
	var all int64 // with subagents, which usage leaves out
	for _, u := range e.ModelUsage {
		all += u.InputTokens + u.OutputTokens + u.CacheReadInputTokens + u.CacheCreationInputTokens
	}
	r.Tokens = cmp.Or(all, e.Usage.Input+e.Usage.Output+e.Usage.Read+e.Usage.Created)
	r.Cost = e.Cost
}

func readCursor(r *Reading, line []byte) {
	e, ok := decode[struct {
		result
		Usage struct{ InputTokens, OutputTokens, CacheReadTokens, CacheWriteTokens int64 }
	}](line)
	if u := e.Usage; ok && r.take(e.result) {
		r.Tokens = u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
	}
}

func readCodex(r *Reading, line []byte) {
	e, _ := decode[struct {
		Type  string
		Item  struct{ Text, Command string }
		Error struct{ Message string }
		Usage struct {
			Input  int64 `json:"input_tokens"` // with those that were cached
			Output int64 `json:"output_tokens"`
		}
	}](line)
	r.Said = cmp.Or(e.Item.Text, e.Item.Command, r.Said)
	switch e.Type {
	case "turn.completed":
		r.Tokens += e.Usage.Input + e.Usage.Output
		r.fail("", 0)
	case "turn.failed":
		r.fail(cmp.Or(e.Error.Message, "failed"), 0)
	}
}

func readGemini(r *Reading, line []byte) {
	e, _ := decode[struct {
		Type, Status, Role, Content string
		Tool                        string `json:"tool_name"`
		Error                       struct{ Message string }
		Stats                       *struct {
			Total  int64 `json:"total_tokens"`
			Models map[string]struct{ Tokens struct{ Total int64 } }
		}
	}](line)
	if e.Role != "user" {
		r.Said = cmp.Or(e.Content, e.Tool, r.Said)
	}
	if e.Stats != nil {
		var all int64
		for _, model := range e.Stats.Models {
			all += model.Tokens.Total
		}
		r.Tokens = cmp.Or(e.Stats.Total, all)
	}
	if e.Status == "error" && e.Type == "result" {
		r.fail(cmp.Or(e.Error.Message, "failed"), 0)
	} else if e.Stats != nil {
		r.fail(e.Error.Message, 0)
	}
}

func readOpenCode(r *Reading, line []byte) {
	e, _ := decode[struct {
		Type string
		Part struct {
			Text, Tool string
			Cost       float64
			Tokens     struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			}
		}
		Error struct {
			Name, Message string
			Status        int
			Data          struct {
				Message    string
				StatusCode int
			}
		}
	}](line)
	r.Said = cmp.Or(e.Part.Text, e.Part.Tool, r.Said)
	switch e.Type {
	case "step_finish":
		t := e.Part.Tokens
		r.Tokens += t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write
		r.Cost += e.Part.Cost
	case "error":
		r.fail(cmp.Or(e.Error.Message, e.Error.Data.Message, e.Error.Name, "failed"), cmp.Or(e.Error.Status, e.Error.Data.StatusCode))
	}
}

func readPi(r *Reading, line []byte) {
	e, _ := decode[struct {
		Type    string
		Message struct {
			Role, StopReason, ErrorMessage string
			Content                        content
			Usage                          struct {
				Input, Output, CacheRead, CacheWrite int64
				Cost                                 struct{ Total float64 }
			}
		}
	}](line)
	m, u := e.Message, e.Message.Usage
	if e.Type != "message_end" || m.Role != "assistant" { // other events repeat these
		return
	}
	r.hear(m.Content)
	r.Tokens += u.Input + u.Output + u.CacheRead + u.CacheWrite
	r.Cost += u.Cost.Total
	r.fail("", 0)
	if m.StopReason == "error" || m.StopReason == "aborted" {
		r.fail(cmp.Or(m.ErrorMessage, m.StopReason), 0)
	}
}
