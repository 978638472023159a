package harness

import (
	"cmp"
	"time"
)

func readPiEvent(r *Report, line []byte) {
	e := decode[struct {
		Type    string
		DelayMs float64
		Message struct {
			Role, StopReason, ErrorMessage string
			Content                        contentBlocks
			Usage                          struct {
				Input, Output, CacheRead, CacheWrite int64
				Cost                                 struct{ Total float64 }
			}
		}
	}](line)
	switch m, u := e.Message, e.Message.Usage; {
	case e.Type == "agent_start", e.Type == "compaction_start":
		r.Ended = false
	case e.Type == "auto_retry_start":
		r.retry(r.Failure, r.Status, time.Duration(e.DelayMs)*time.Millisecond)
	case e.Type == "agent_end":
		r.setEnd(r.Failure, r.Status)
	case e.Type == "message_end" && m.Role == "assistant": // other events repeat these
		r.readBlocks(m.Content)
		r.Tokens += u.Input + u.Output + u.CacheRead + u.CacheWrite
		r.Cost += u.Cost.Total
		if m.StopReason == "error" || m.StopReason == "aborted" {
			r.fail(cmp.Or(m.ErrorMessage, m.StopReason), 0)
		} else {
			r.goOn()
		}
	}
}
