package importer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// log visits the lines of a log that may be absent. The original appends to its
// logs, so a line may be torn: one that cannot be read is kept, and reported.
func (g *original) log(path string, visit func(f *fields)) error {
	text, err := g.readFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		f, bad := loadJSON(line, fmt.Sprintf("line %d of %s", number, filepath.Base(path)))
		if bad == nil {
			visit(f)
			bad = f.err
		}
		if bad != nil {
			g.keep("unreadable line of "+filepath.Base(path), line)
			g.note("%s", bad)
		}
		if err := g.checkRoom(g.size); err != nil {
			return err
		}
	}
	return err
}

func (g *original) audit(dir string) error {
	return g.log(filepath.Join(dir, "rollout-event-log.jsonl"), func(f *fields) {
		e := Event{
			Time: f.time("recorded_at").Truncate(time.Second), Actor: f.word("agent_id"), Move: f.word("event_kind"),
			Summary: words.Cut(f.text("summary"), 2000), TodoID: f.word("todo_id"),
		}
		if _, known := g.created[e.TodoID]; !known && e.Move == "todo_add" {
			g.created[e.TodoID] = e.Time
		}
		g.event(e)
	})
}

func (g *original) leases(dir string) error {
	byID := g.byID()
	files, _ := os.ReadDir(filepath.Join(dir, "task-leases")) // it may be absent
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		text, err := g.readFile(filepath.Join(dir, "task-leases", file.Name()))
		if err != nil {
			return err
		}
		f, err := loadJSON(text, "the lease "+file.Name())
		if err != nil {
			return err
		}
		g.keep("lease", text)
		t := byID[f.word("todo_id")]
		if t == nil {
			continue
		}
		t.Fence = max(f.count("version"), f.count("lease_epoch"))
		lease := kernel.Lease{By: f.word("owner"), Since: f.time("acquired_at"), ExpiresAt: f.time("expires_at")}
		if f.word("status") == "active" && lease.By != "" && (t.Status == kernel.Open || t.Claim != nil && t.Claim.By == lease.By) {
			lease.By, t.Status = g.agent(lease.By).ID, kernel.Open
			assign(t, lease)
		}
		if f.err != nil {
			return f.err
		}
	}
	return nil
}

func (g *original) runs(dir string) error {
	dir = filepath.Join(dir, "runs")
	seen, ledger := map[string]bool{}, &kernel.Ledger{}
	voided := map[time.Time]int{}
	err := g.log(filepath.Join(dir, "index.jsonl"), func(f *fields) {
		file := filepath.Base(f.word("json_path"))
		name := file + filepath.Base(f.word("markdown_path"))
		run := f.rest()
		at := f.time("generated_at")
		id := RunPrefix + at.Format("20060102T150405Z-") + hash(8, name)
		if seen[id] || f.err != nil {
			return
		}
		seen[id], run["file"] = true, file
		switch class := run["classification"]; {
		case class == "quota_slot_spent", class == "quota_slot_voided":
			event := g.quotaEvent(filepath.Join(dir, file))
			slots := int(event.number(1, "slots"))
			run["slots"] = fmt.Sprint(slots)
			if class == "quota_slot_spent" {
				ledger.Used = append(ledger.Used, kernel.Usage{At: at, Slots: slots})
			} else {
				voided[event.time("voided_run_generated_at")] += slots
			}
			f.err = event.err
		case strings.HasPrefix(class, "operator_gate_"):
			g.operatorGate(f.object("", "operator_gate"), at)
		}
		g.others, g.parts = append(g.others, &Record{ID: id, Run: run}), g.parts+max(len(run)-documentParts, 0)
	})
	for i := range ledger.Used {
		u := &ledger.Used[i]
		taken := min(voided[u.At], u.Slots)
		u.Slots, voided[u.At] = u.Slots-taken, voided[u.At]-taken
	}
	if ledger.Used = slices.DeleteFunc(ledger.Used, func(u kernel.Usage) bool { return u.Slots <= 0 }); len(ledger.Used) > 0 {
		g.others = append(g.others, ledger)
	}
	return err
}

// quotaEvent gives the part of a run's own file that has the amount.
func (g *original) quotaEvent(path string) *fields {
	text, err := readFile(path)
	if err == nil {
		var f *fields
		if f, err = loadJSON(text, filepath.Base(path)); err == nil {
			return f.object("", "quota_event")
		}
	}
	g.note("a run counts as 1 slot, since its own file cannot be read: %s", err)
	return &fields{}
}

// operatorGate records a decision. The last on a gate stands, and none blocks a todo.
func (g *original) operatorGate(f *fields, at time.Time) {
	id := cmp.Or(slug(f.word("gate")), "operator_gate")
	i := slices.IndexFunc(g.gates, func(gate *kernel.Gate) bool { return gate.ID == id })
	if i < 0 {
		i = len(g.gates)
		g.gates = append(g.gates, &kernel.Gate{ID: id, Kind: kernel.Approval, Question: id, AskedAt: at})
	}
	gate := g.gates[i]
	gate.Question = cmp.Or(f.text("operator_question"), gate.Question)
	gate.Note = f.text("reason_summary")
	gate.Status, gate.Answer, gate.AnsweredAt = kernel.Answered, decision(f.word("decision")), at
	if gate.Answer == "" {
		gate.Status, gate.AnsweredAt = kernel.Pending, time.Time{}
	}
}
