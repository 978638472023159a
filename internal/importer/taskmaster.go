package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loopx/kernel"
)

const mainTag = "master"

// taskMasterTags returns the lists of tasks in a file of Task Master, by tag. An old file has one list and no tag.
func taskMasterTags(top map[string]string, whole string) map[string]string {
	tags := map[string]string{}
	for name, raw := range top {
		if normal(name) == "tasks" && raw[0] == '[' {
			name, raw = mainTag, whole
		}
		if f, err := jsonFields(raw, "the tag "+name); err == nil && f.values["tasks"].isList() {
			tags[name] = raw
		}
	}
	return tags
}

// parseTaskMaster gives a goal for each tag that has tasks, as each counts its ids from 1.
func parseTaskMaster(top, tags map[string]string, size int) (goals []*Goal, err error) {
	names := slices.Sorted(maps.Keys(tags))
	if at := slices.Index(names, mainTag); at > 0 {
		names = slices.Insert(slices.Delete(names, at, at+1), 0, mainTag)
	}
	var empty []string
	total := 0
	for _, name := range names {
		f, _ := jsonFields(tags[name], "the tag "+name) // it was read to find the tags
		p := newPlan(taskMasterKind, name, "Finish the tasks of Task Master's tag "+name)
		p.size, p.err = size, p.follows(goals)
		for task := range f.each("task", "tasks") {
			p.task(task, nil, 1)
			if total+len(p.Todos) > kernel.MaxTodos {
				return nil, errTooManyTodos
			}
			if p.err != nil {
				return nil, p.err
			}
		}
		if f.err != nil {
			return nil, f.err
		}
		if len(p.Todos) == 0 {
			empty = append(empty, name)
			continue
		}
		p.resolveSubtasks()
		p.keepRest("", f)
		g, err := p.finish()
		if err != nil {
			return nil, err
		}
		goals, total = append(goals, g), total+len(g.Todos)
	}
	if len(goals) == 0 {
		return nil, errNoTodo
	}
	for _, g := range goals {
		g.Apart = len(goals) > 1
	}
	for _, name := range empty {
		goals[0].note("the tag %s has no task, so it makes no goal", name)
	}
	for _, name := range slices.Sorted(maps.Keys(top)) {
		if _, tagged := top[names[0]]; tagged && tags[name] == "" {
			goals[0].keep(name, name+": "+value{raw: top[name]}.String())
		}
	}
	return goals, nil
}

// task reads a task and its subtasks, whose ids are as Task Master shows them: 3.1 for the first of task 3.
func (p *plan) task(f *fields, parent *kernel.Todo, depth int) {
	t := &kernel.Todo{ID: slug(f.word("id")), Text: f.text("title", "name", "description"), Priority: takePriority(f), After: f.ids("dependencies")}
	if t.ID == "" || t.Text == "" {
		f.err = cmp.Or(f.err, fmt.Errorf("%s is no task of Task Master: it needs an id and a title", f.where))
	}
	if parent != nil {
		t.Parent, t.Priority = parent.ID, cmp.Or(t.Priority, parent.Priority)
		if !strings.HasPrefix(t.ID, parent.ID+".") {
			t.ID = slug(parent.ID + "." + t.ID)
		}
		f.take("parentid") // which says no more than its place does
		f.take("parenttaskid")
	}
	describe(t, "", f.text("description"))
	describe(t, "Acceptance criteria", f.points("acceptancecriteria", "acceptance_criteria"))
	describe(t, "Test strategy", f.points("teststrategy", "test_strategy"))
	describe(t, "Details", f.points("details"))
	p.add(t)
	if status := f.word("status"); !p.setStatus(t, status) {
		p.setAside(t, status)
	}
	for subtask := range f.each("subtask", "subtasks") {
		if depth == maxNesting {
			p.err = errTooDeep
		}
		if p.err != nil {
			return
		}
		p.task(subtask, t, depth+1)
	}
	p.keepLeftOver(t, f)
	p.err = cmp.Or(p.err, f.err, p.checkRoom(p.size))
}

// resolveSubtasks reads a subtask's bare number as Task Master does: a sibling if there is one, and else a task.
func (p *plan) resolveSubtasks() {
	for _, t := range p.Todos {
		for i, id := range t.After {
			if sibling := p.todos[t.Parent+"."+id]; sibling != nil && !strings.Contains(id, ".") && (sibling != t || p.todos[id] == nil) {
				t.After[i] = sibling.ID
			}
		}
	}
}

// keepLeftOver gives a todo the fields of its task that were not taken, under names that do not hide the importer's own.
func (p *plan) keepLeftOver(t *kernel.Todo, f *fields) {
	rest := f.rest()
	for _, own := range []string{planField, kernel.ImportedHeading} {
		if text, clashes := rest[own]; clashes {
			delete(rest, own)
			rest["its_"+own] = text
		}
	}
	maps.Copy(t.Imported, p.unmapped("todo", rest))
	p.count(t)
}
