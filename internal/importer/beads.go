package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"loopx/internal/text/jsonscan"
	"loopx/kernel"
)

// isIssues reports text that starts with an issue: on a line of its own, or in a list.
func isIssues(start string) bool {
	if rest, list := strings.CutPrefix(start, "["); list {
		return strings.HasPrefix(strings.TrimSpace(rest), "{")
	}
	line, _, _ := strings.Cut(start, "\n")
	if len(line) > 8*kernel.MaxDocument { // it is a whole file, as no todo holds so much
		return false
	}
	f, err := loadJSON(line, "")
	return err == nil && f.text("title") != "" && f.text("goal") == ""
}

// jsonLines yields each object of a JSON Lines text, or the fault of its line.
func jsonLines(text string) iter.Seq2[*fields, error] {
	return func(yield func(*fields, error) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			if line = strings.Trim(line, " \t\n\uFEFF"); line != "" && !yield(loadJSON(line, fmt.Sprint("line ", number))) {
				return
			}
		}
	}
}

// issues yields the objects of a JSON list, or else of JSON Lines.
func issues(text string) iter.Seq2[*fields, error] {
	if !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return jsonLines(text)
	}
	return func(yield func(*fields, error) bool) {
		if err := checkJSON(text); err != nil {
			yield(nil, fmt.Errorf("it is not a JSON list: %w", err))
			return
		}
		number := 0
		for raw := range jsonscan.Items(jsonscan.Trim(text)) {
			if number++; !yield(jsonFields(raw, fmt.Sprint("item ", number))) {
				return
			}
		}
	}
}

func parseBeads(text string) (*Goal, error) {
	g := newGoal(beadsKind, "beads", "Finish the issues imported from beads")
	g.Loose = true
	if strings.Count(text, "}\n{") >= kernel.MaxTodos {
		return nil, errTooManyTodos
	}
	places := map[string]int{}
	for f, err := range issues(text) {
		if err := cmp.Or(err, g.checkRoom(len(text))); err != nil {
			return nil, err
		}
		if kind := f.word("_type"); kind != "" && kind != "issue" {
			data, _ := json.Marshal(f.rest()) // strings always can be
			g.keep("a line of type "+kind, string(data))
			continue
		}
		t := g.issue(f)
		if f.err != nil {
			return nil, f.err
		}
		if place, twice := places[t.ID]; twice {
			// A merge in git leaves both versions of an issue.
			if old := g.Todos[place]; updated(old).After(updated(t)) {
				t = old
			}
			g.Todos[place] = t
			g.note("%s gives %s again; the version updated last is taken", f.where, t.ID)
			continue
		}
		places[t.ID] = len(g.Todos)
		g.Todos = append(g.Todos, t)
	}
	if len(g.Todos) == 0 {
		return nil, errors.New("it holds no issue")
	}
	if err := g.checkRoom(len(text)); err != nil {
		return nil, err
	}
	g.untangle()
	return g, g.inheritBlockers()
}

// updated gives the time of an issue's last change, or zero. Beads writes each in its author's zone.
func updated(t *kernel.Todo) time.Time {
	at, _ := parseTime(t.Imported["updated_at"])
	return at
}

func (g *Goal) issue(f *fields) *kernel.Todo {
	t := &kernel.Todo{ID: slug(f.word("id")), Text: f.word("title"), Priority: f.priority(), CreatedAt: f.time("created_at")}
	if t.ID == "" || t.Text == "" {
		f.err = cmp.Or(f.err, fmt.Errorf("%s is no beads issue: it needs an id and a title", f.where))
	}
	for _, part := range []string{"description", "design", "acceptance_criteria", "notes"} {
		if text := f.text(part); text != "" {
			say(t, kernel.TypeNote, strings.ReplaceAll(part, "_", " ")+": "+text)
		}
	}
	for comment := range f.objects("text", "comments") {
		if text := comment.text("text", "body"); text != "" {
			t.Evidence = append(t.Evidence, kernel.Evidence{Type: kernel.TypeNote, Value: text, By: cmp.Or(slug(comment.word("author")), author), At: comment.time("created_at")})
		}
		f.err = cmp.Or(f.err, comment.err)
	}
	for link := range f.objects("depends_on_id", "dependencies") {
		switch id, kind := slug(link.word("depends_on_id", "id")), normal(link.word("type", "dependency_type")); {
		case id == "":
			f.fail("a dependency on", "", "its depends_on_id")
		case kind == "parent_child" && t.Parent == "":
			t.Parent = id
		case kind != "" && kind != "blocks":
			keepField(t, kind, id)
		default:
			t.After = append(t.After, id) // of which untangle drops repeats
		}
	}
	g.issueStatus(t, f)
	rest := f.rest()
	for kind, ids := range t.Imported {
		rest[kind] = cmp.Or(rest[kind], ids)
	}
	t.Imported = g.unmapped("todo", rest)
	g.count(t)
	return t
}

func (g *Goal) issueStatus(t *kernel.Todo, f *fields) {
	status := normal(f.word("status"))
	switch status {
	case "", "open", "in_progress", "hooked":
		if t.Until = f.time("defer_until"); !t.Until.IsZero() {
			t.Status = kernel.Deferred
		}
	case "blocked":
		if len(t.After) == 0 { // otherwise it goes on by itself when those end
			t.Status, t.Reason = kernel.Blocked, "blocked in beads"
		}
	case "deferred":
		t.Status, t.Until = kernel.Deferred, f.time("defer_until")
	case "closed", "done":
		t.Status, t.EndedAt = kernel.Done, f.time("closed_at")
		say(t, kernel.TypeText, cmp.Or(f.text("close_reason"), "closed in beads"))
	case "tombstone":
		t.Status = kernel.Superseded
		t.EndedAt = f.time("deleted_at")
		t.Reason = cmp.Or(f.text("delete_reason"), "deleted in beads")
	default:
		t.Status, t.Reason = kernel.Deferred, "its status in beads is "+status
		g.note("%s has the status %s, so it is deferred", t.ID, status)
	}
	if status == "in_progress" || status == "hooked" {
		if by := f.word("assignee"); by != "" {
			assign(t, kernel.Lease{By: g.agent(by).ID})
		}
	}
}
