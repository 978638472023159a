package migrate

import (
	"testing"

	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

func TestFinishedTodosGainWhatTheirDocumentsTell(t *testing.T) {
	const (
		failed   = `{seq: 1, type: command, value: make, detail: exit 2, failed: true}`
		accepted = `{seq: 2, type: review, value: "accepted ann's work", level: verified}`
		dropped  = `status: superseded, created_by: owner, ended_by: ann`
	)
	for name, c := range map[string]struct{ todo, gains, beside string }{
		"a failed last run":         {todo: `status: done, evidence: [` + failed + `, {seq: 2, type: text}]`, gains: `flags: [{name: last_run_failed, run: make, detail: exit 2}]`},
		"a later pass":              {todo: `status: done, evidence: [` + failed + `, {seq: 2, type: command, value: make}]`},
		"a check that passed":       {todo: `status: done, verify: {run: make}, evidence: [` + failed + `]`},
		"a run before a reopening":  {todo: `status: done, proof_after: 1, evidence: [` + failed + `]`},
		"a run before a rejection":  {todo: `status: done, evidence: [` + failed + `, {seq: 2, type: review, failed: true}]`},
		"a flag that was accepted":  {todo: `status: done, flags: [{name: last_run_failed, accepted: true}], evidence: [` + failed + `]`},
		"an unfinished todo":        {todo: `status: open, attempts: {turns: 2}, evidence: [` + failed + `]`},
		"dropped":                   {todo: dropped + `, reason: "Too\nhard"`, gains: `flags: [{name: dropped, detail: ann dropped it (Too hard)}]`},
		"replaced":                  {todo: dropped + `, superseded_by: b`, gains: `flags: [{name: dropped, detail: ann replaced it by b}]`},
		"a plan that was dropped":   {todo: dropped + `, planning: first`},
		"a mend that lost its use":  {todo: dropped + `, mends: b`},
		"a study's own drop":        {todo: dropped, beside: "research"},
		"dropped by the owner":      {todo: `status: superseded, created_by: owner, ended_by: owner`},
		"an agent's own":            {todo: `status: superseded, created_by: ann, ended_by: bob`},
		"reviewed":                  {todo: `status: done, review: {author: owner}, evidence: [` + accepted + `]`, gains: `worked_by: [ann]`},
		"its workers are known":     {todo: `status: done, review: {author: owner}, worked_by: [bob, ann], evidence: [` + accepted + `]`},
		"done again with no review": {todo: `status: done, evidence: [` + accepted + `]`},
		"an imported review":        {todo: `status: done, review: {author: owner}, evidence: [{seq: 1, type: review, value: "accepted no one's work", level: asserted}]`},
		"turns":                     {todo: `status: done, attempts: {turns: 3}`, gains: `spent: {turns: 3}`},
		"turns that were counted":   {todo: `status: done, attempts: {turns: 3}, spent: {turns: 7}`},
	} {
		key := kernel.Key{Kind: kernel.KindTodo, ID: "a"}
		todo, err := parse(key, []byte("{"+c.todo+"}"))
		ok(t, err)
		want, err := parse(key, []byte("{"+c.todo+", "+c.gains+"}"))
		ok(t, err)
		for range 2 { // the second time adds nothing
			fillInFinished(todo, map[string]bool{c.beside: true})
			if !equal(todo, want) {
				got, _ := yamldoc.Encode(todo)
				t.Errorf("%s: want it to gain %q, got %s", name, c.gains, got)
			}
		}
	}
}
