package importer

import (
	"cmp"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"loopx/internal/text/checklist"
	"loopx/internal/text/words"
	"loopx/kernel"
)

func parseChecklist(name, text string) (*Goal, error) {
	list, ext := checklist.Parse(text), filepath.Ext(name)
	if len(list.Items) == 0 || !list.Marked && !strings.EqualFold(ext, ".txt") {
		return nil, errors.New("it is not a Markdown list (`- [ ] step`), a contract, beads issues or an export")
	}
	if len(list.Items) > kernel.MaxTodos {
		return nil, errTooManyTodos
	}
	g := newGoal(checklistKind, cmp.Or(GoalID(strings.ToLower(strings.TrimSuffix(name, ext))), checklistKind), cmp.Or(list.Title, "Finish the checklist "+name))
	g.Loose = true
	repeats := map[string]int{}
	for _, item := range list.Items {
		t := &kernel.Todo{Text: item.Text}
		if item.Parent > 0 {
			t.Parent = g.Todos[item.Parent-1].ID
		}
		// The id follows from the words, so it stays when lines are ticked, moved or added.
		same := t.Parent + " " + strings.Join(strings.Fields(item.Text), " ")
		repeats[same]++
		t.ID = "todo_" + hash(12, same, strconv.Itoa(repeats[same]))
		if item.Done {
			t.Status = kernel.Done
			vouch(t, "ticked in the checklist")
		}
		if item.Heading != "" && item.Heading != list.Title {
			t.Imported = map[string]string{"heading": item.Heading}
		}
		g.Todos = append(g.Todos, t)
	}
	if len(list.Skipped) > 0 {
		lines := strings.Split(text, "\n")
		var prose, numbers []string
		for _, n := range list.Skipped {
			prose = append(prose, lines[n-1])
			numbers = append(numbers, strconv.Itoa(n))
		}
		g.keep("prose around the list", strings.Join(prose, "\n"))
		g.note("not items of the list, and so kept as text: lines %s", words.List(numbers, 10))
	}
	return g, nil
}
