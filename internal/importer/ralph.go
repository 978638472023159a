package importer

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"

	"loopx/kernel"
)

// storyLists are the names under which Ralph's prd.json has its stories.
var storyLists = []string{"userstories", "user_stories", "stories"}

func parseRalph(raw string) (*Goal, error) {
	top, err := jsonFields(raw, "the file")
	if err != nil {
		return nil, err
	}
	project, branch := top.text("project", "projectname", "title", "name"), top.text("branchname", "branch_name")
	name := cmp.Or(project, "prd")
	if branch != "" {
		name = path.Base(branch)
	}
	p := newPlan(ralphKind, name, cmp.Or(top.text("description"), project, "Finish the stories of "+name))
	ranks := map[*kernel.Todo]float64{}
	for f := range top.each("story", storyLists...) {
		rank, err := strconv.ParseFloat(f.values["priority"].String(), 64)
		if err == nil && !math.IsNaN(rank) {
			f.take("priority")
		} else {
			rank = math.Inf(1)
		}
		ranks[p.story(f)] = rank
		if err := cmp.Or(p.err, f.err, p.checkRoom(len(raw))); err != nil {
			return nil, err
		}
	}
	if len(p.Todos) == 0 {
		return nil, cmp.Or(top.err, errNoTodo)
	}
	slices.SortStableFunc(p.Todos, func(a, b *kernel.Todo) int { return cmp.Compare(ranks[a], ranks[b]) })
	if project != p.Goal.Goal.Objective && project != "" {
		p.keep("project", "project: "+project)
	}
	if branch != "" {
		p.keep("branchname", "branchname: "+branch)
	}
	p.keepRest("", top)
	p.err = top.err
	return p.finish()
}

func (p *plan) story(f *fields) *kernel.Todo {
	t := &kernel.Todo{
		ID: slug(f.word("id")), Text: f.text("title", "name", "description"), Priority: takePriority(f),
		After: f.ids("dependson", "depends_on", "dependencies", "blockedby", "blocked_by"),
	}
	if t.Text == "" {
		f.err = cmp.Or(f.err, fmt.Errorf("%s is no story of Ralph: it needs a title", f.where))
	}
	if t.ID == "" {
		t.ID = p.wordsID("", t.Text)
	}
	describe(t, "", f.text("description"))
	describe(t, "Acceptance criteria", f.points("acceptancecriteria", "acceptance_criteria", "acceptance"))
	describe(t, "Notes", f.points("notes"))
	p.add(t)
	if f.values["passes"].empty() {
		if status := f.word("status"); !p.setStatus(t, status) {
			p.setAside(t, status)
		}
	} else if f.flag("passes") {
		t.Status = kernel.Done
	} else if status, _ := statusOf(f.values["status"].String()); status != kernel.Done { // which only passes can say
		if p.setStatus(t, f.values["status"].String()) {
			f.take("status")
		}
	}
	p.keepLeftOver(t, f)
	return t
}
