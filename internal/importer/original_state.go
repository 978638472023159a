package importer

import (
	"cmp"
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/proc"
	"loopx/internal/text/checklist"
	"loopx/kernel"
)

// entry is one todo of the original's state file.
type entry struct {
	role, text string
	box        byte
	meta       map[string]string
}

// take gives a metadata value, which then no longer counts as left over.
func (e *entry) take(key string) string {
	value := e.meta[key]
	delete(e.meta, key)
	return value
}

// time takes a time. One that cannot be read stays left over.
func (e *entry) time(key string) time.Time {
	t, ok := parseTime(e.meta[key])
	if ok {
		e.take(key)
	}
	return t
}

type section struct {
	heading string
	lines   []string
}

const archive = "archive"

// role says whose todos a section holds, or gives "" for prose.
func (s section) role() string {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToLower(s.heading), part) })
	}
	switch {
	case has("todo archive", "work archive", "completed archive", "completed work", "完成归档", "待办归档"):
		return archive
	case has("user todo", "owner review reading queue", "owner reading queue"):
		return string(kernel.RoleUser)
	case has("agent todo", "codex todo"):
		return string(kernel.RoleAgent)
	}
	return ""
}

// sections splits a state file, and gives the objective of its front matter.
func sections(text string) (all []section, objective string) {
	if rest, starts := strings.CutPrefix(strings.TrimLeft(text, "\n"), "---\n"); starts {
		if front, body, ends := strings.Cut(rest, "\n---"); ends {
			text = body
			for line := range strings.Lines(front) {
				if value, found := strings.CutPrefix(line, "objective:"); found {
					if objective = strings.TrimSpace(value); len(objective) > 1 && objective[0] == '"' {
						objective = strings.ReplaceAll(strings.TrimSuffix(objective[1:], `"`), `\"`, `"`)
					}
				}
			}
		}
	}
	all = []section{{}}
	for line := range strings.SplitSeq(text, "\n") {
		if heading, starts := strings.CutPrefix(line, "## "); starts {
			all = append(all, section{heading: strings.TrimSpace(heading)})
		} else if last := &all[len(all)-1]; last.heading != "" || !strings.HasPrefix(line, "# ") {
			last.lines = append(last.lines, line)
		}
	}
	return all, objective
}

// entries gives a section's todos, and its other lines.
func (s section) entries() (all []*entry, prose []string, err error) {
	role := s.role()
	for _, line := range s.lines {
		if len(all) > kernel.MaxTodos {
			return nil, nil, errTooManyTodos
		}
		trimmed := strings.TrimSpace(line)
		body := strings.TrimLeft(trimmed[min(1, len(trimmed)):], " \t")
		switch {
		case trimmed == "":
		case strings.ContainsRune("-*", rune(trimmed[0])) && len(body) > 4 && len(body) < len(trimmed)-1 &&
			body[0] == '[' && body[2] == ']' && strings.ContainsRune(" xX-", rune(body[1])) && (body[3] == ' ' || body[3] == '\t'):
			all = append(all, &entry{role: role, text: oneLine(body[3:]), box: body[1], meta: map[string]string{}})
		case len(all) == 0 || line[0] != ' ' && line[0] != '\t':
			prose = append(prose, line)
		default:
			all[len(all)-1].more(trimmed)
		}
	}
	return all, prose, nil
}

// more takes an indented line, which is metadata or more text.
func (e *entry) more(line string) {
	inner, comment := strings.CutPrefix(line, "<!--")
	inner, ours := strings.CutPrefix(strings.TrimSpace(strings.TrimSuffix(inner, "-->")), "loopx:")
	if !comment || !ours {
		if len(e.text) <= kernel.MaxText { // past which it is refused anyway
			e.text += " " + oneLine(line)
		}
		return
	}
	for pair := range strings.FieldsSeq(inner) {
		if key, value, _ := strings.Cut(pair, "="); value != "" {
			decoded, _ := url.PathUnescape(value) // one that is not well encoded stays as it is
			e.meta[key] = strings.ToValidUTF8(cmp.Or(decoded, value), "\uFFFD")
		}
	}
}

func validTodoID(id string) bool {
	rest, found := strings.CutPrefix(id, "todo_")
	return found && len(rest) >= 3 && len(rest) <= 64 && strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// state reads a goal's state file.
func (g *original) state(text string) error {
	if err := checklist.CheckLines(text); err != nil {
		return err
	}
	if fields := strings.Count(text, "="); fields > maxParts(g.size)+partsPerTodo*min(strings.Count(text, "loopx:"), kernel.MaxTodos) {
		return errTooManyParts
	}
	all, objective := sections(text)
	headings, counts, ids := map[string]string{}, map[string]int{}, map[string]bool{}
	var gates []*entry
	for _, s := range all {
		if err := g.checkRoom(g.size); err != nil {
			return err
		}
		role, body := s.role(), strings.TrimSpace(strings.Join(s.lines, "\n"))
		switch heading := strings.ToLower(s.heading); {
		case role != "":
		case heading == "objective" && (objective == "" || objective == body):
			objective = body
			continue
		case heading == "next action":
			g.nextAction(s)
			continue
		default:
			g.keep("section "+cmp.Or(s.heading, "at the top"), body)
			continue
		}
		entries, prose, err := s.entries()
		if err != nil {
			return err
		}
		g.keep("section "+s.heading, strings.Join(prose, "\n"))
		headings[role] = cmp.Or(headings[role], s.heading)
		for _, e := range entries {
			counts[role]++
			if id := e.meta["todo_id"]; !validTodoID(id) || ids[id] {
				sum := sha1.Sum(fmt.Appendf(nil, "%s|%s|%d|%s", strings.Replace(role, archive, "agent", 1), headings[role], counts[role], e.text))
				e.meta["todo_id"] = fmt.Sprintf("todo_%x", sum[:6])
				if id != "" {
					g.note("the id %s is not valid or is used twice, so one todo is %s here", id, e.meta["todo_id"])
				}
			}
			ids[e.meta["todo_id"]] = true
			if len(gates)+len(g.Todos) == kernel.MaxTodos {
				return errTooManyTodos
			}
			if e.meta["task_class"] == "user_gate" {
				gates = append(gates, e)
			} else {
				g.Todos = append(g.Todos, g.todo(e))
			}
		}
	}
	g.Goal.Goal.Objective = objective
	g.link(gates)
	return nil
}

func (g *original) nextAction(s section) {
	var actions []string
	for _, line := range s.lines {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "<!--") {
			actions = append(actions, strings.TrimSpace(strings.TrimLeft(line, "-*")))
		}
	}
	if len(actions) > 0 {
		g.lesson(NextAction + strings.Join(actions, "; "))
	}
}

// NextAction starts the lesson that holds the original's section of that name.
const NextAction = "Next action: "

func (e *entry) status() kernel.Status {
	if status := kernel.Status(strings.ToLower(e.meta["status"])); slices.Contains([]kernel.Status{kernel.Open, kernel.Done, kernel.Blocked, kernel.Deferred}, status) {
		e.take("status")
		return status
	}
	return map[byte]kernel.Status{' ': kernel.Open, 'x': kernel.Done, 'X': kernel.Done, '-': kernel.Deferred}[e.box]
}

func (g *original) todo(e *entry) *kernel.Todo {
	t := &kernel.Todo{ID: e.take("todo_id"), Text: e.text, Status: e.status(), Reason: e.take("reason"), Priority: "P4"}
	t.CreatedAt = g.created[t.ID]
	if e.role == string(kernel.RoleUser) {
		t.Role = kernel.RoleUser
	}
	t.Priority = cmp.Or(priorityTag(e.text), t.Priority)
	if t.Status == kernel.Done {
		t.EndedAt = e.time("completed_at")
		if e.meta["note"] == "superseded" {
			e.take("note")
			t.Status, t.SupersededBy = kernel.Superseded, slug(e.take("superseded_by"))
		}
	}
	if e.role == archive && !t.Finished() {
		t.Status, t.Reason = kernel.Deferred, cmp.Or(t.Reason, "it was in the archive")
	}
	if class := e.meta["task_class"]; class == "advancement_task" || class == "user_action" {
		e.take("task_class")
	}
	say(t, kernel.TypeNote, e.take("note"))
	say(t, kernel.TypeText, e.take("evidence"))
	vouch(t, "marked done in the original LoopX")
	var argv []string
	if json.Unmarshal([]byte(e.meta["validation_command_argv"]), &argv) == nil && len(argv) > 0 {
		e.take("validation_command_argv")
		t.Verify = command(proc.QuoteAll(argv...))
	} else {
		t.Verify = command(e.take("validation_command"))
	}
	if when := e.meta["resume_when"]; t.Status == kernel.Deferred && when != "" {
		t.Reason = cmp.Or(t.Reason, "resume when "+when)
		if first, onTodo := strings.CutPrefix(when, "todo_done:"); onTodo {
			// Its time has come already, so it is back as soon as the other has ended.
			e.take("resume_when")
			t.After, t.Until = []string{slug(first)}, cmp.Or(e.time("updated_at"), time.Unix(0, 0).UTC())
		}
	}
	g.monitor(t, e)
	if by := e.take("claimed_by"); by != "" {
		assign(t, kernel.Lease{By: g.agent(by).ID})
	}
	if barred := e.meta["excluded_agents"]; barred != "" && !t.Finished() {
		g.note("%s excluded %s, which loopx does not enforce; use a capability or a handoff", t.ID, barred)
	}
	t.Imported = g.unmapped("todo", e.meta)
	return t
}

// link reads the gates, now that the todos are known, and checks what todos wait for.
func (g *original) link(gates []*entry) {
	byID := g.byID()
	held := map[string][]*kernel.Todo{}
	for _, t := range g.Todos {
		if len(t.After) > 0 && byID[t.After[0]] == nil {
			held[t.After[0]] = append(held[t.After[0]], t)
		}
	}
	for _, e := range gates {
		gate := g.gate(e, byID)
		for _, t := range held[gate.ID] {
			gate.Blocks = append(gate.Blocks, t.ID)
			t.After = nil
		}
		delete(held, gate.ID)
		g.gates = append(g.gates, gate)
	}
	for _, waiting := range held {
		for _, t := range waiting {
			t.Until = time.Time{} // what it waits for is unknown, so it waits to be reopened
		}
	}
	g.untangle()
	var last *kernel.Todo
	for _, t := range g.Todos {
		if !t.Finished() {
			return
		}
		if last == nil || !t.EndedAt.Before(last.EndedAt) {
			last = t
		}
	}
	if last != nil {
		g.Goal.Goal.NoFollowUp, _ = strconv.ParseBool(last.Imported["no_followup"]) // absent is no
	}
}

func (g *original) gate(e *entry, todos map[string]*kernel.Todo) *kernel.Gate {
	e.take("task_class")
	gate := &kernel.Gate{ID: e.take("todo_id"), Kind: kernel.Approval, Question: e.text, Note: e.take("note")}
	gate.AskedAt = g.created[gate.ID]
	everyone, _ := strconv.ParseBool(e.take("global_gate")) // absent is no
	if todos[e.meta["unblocks_todo_id"]] != nil {
		gate.Blocks, gate.Reopens = []string{e.take("unblocks_todo_id")}, true
	}
	switch status := e.status(); {
	case status == kernel.Done:
		gate.Status = kernel.Answered
		gate.Answer = decision(e.take("decision_outcome"))
		gate.AnsweredAt = e.time("completed_at")
		if gate.Answer == "" {
			gate.Status = kernel.Withdrawn
		}
	case everyone:
		gate.WholeGoal = true
	case len(gate.Blocks) > 0, status == kernel.Deferred:
	case e.meta["blocks_agent"] != "" && len(g.agents) > 1:
		for _, t := range g.Todos {
			if t.Claim != nil && t.Claim.By == e.meta["blocks_agent"] {
				gate.Blocks = append(gate.Blocks, t.ID)
			}
		}
		g.note("%s stopped the agent %s; here it blocks the todos that this agent holds", gate.ID, e.meta["blocks_agent"])
	default:
		gate.WholeGoal = true
	}
	if text := e.take("evidence"); text != "" {
		gate.Evidence = []kernel.Evidence{{Type: kernel.TypeText, Value: text, By: author, At: gate.AnsweredAt}}
	}
	gate.Imported = g.unmapped("gate", e.meta)
	return gate
}
