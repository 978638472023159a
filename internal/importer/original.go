package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"loopx/kernel"
)

func isRegistry(text string) bool {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") || strings.Contains(text, `"`+ExportKey+`"`) {
		return false
	}
	return strings.Contains(text, `"goals"`) && (strings.Contains(text, `"state_file"`) || strings.Contains(text, `"common_runtime_root"`))
}

// original is one goal of the original LoopX while it is read.
type original struct {
	*Goal
	// project is the directory that was given, and repo what the registry calls it.
	project, repo string
	// created has the times at which the audit trail saw todos added.
	created map[string]time.Time
	// size counts the bytes that have been read of the project.
	size int
}

func (g *original) readFile(path string) (string, error) {
	text, err := readFile(path)
	g.size += len(text)
	return text, err
}

func readOriginal(registry, text string, o Options) (goals []*Goal, err error) {
	top, err := loadJSON(text, filepath.Base(registry))
	if err != nil {
		return nil, err
	}
	project, err := filepath.Abs(filepath.Dir(registry))
	if err != nil {
		return nil, err
	}
	if filepath.Base(project) == ".loopx" {
		project = filepath.Dir(project)
	}
	root := o.RuntimeRoot
	if root == "" {
		root = locate(cmp.Or(top.word("common_runtime_root"), "~/.codex/loopx"), project, o.Home)
	} else if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the runtime root %s is not a directory: %w", root, os.ErrNotExist)
	}
	size := len(text)
	for f := range top.objects("", "goals") {
		if f.word("source_registry") != "" {
			return nil, errors.New("it is the mirror of all projects; import each project's directory")
		}
		name := f.word("id")
		g := &original{Goal: newGoal(Original, GoalID(name), ""), project: project, repo: f.word("repo"), created: map[string]time.Time{}, size: size}
		if err := cmp.Or(g.follows(goals), g.read(f, name, root, o.Home), g.checkRoom(g.size)); err != nil {
			return nil, fmt.Errorf("goal %s: %w", name, err)
		}
		goals, size = append(goals, g.Goal), g.size
	}
	if len(goals) == 0 {
		return nil, cmp.Or(top.err, errors.New("its registry lists no goal"))
	}
	return goals, top.err
}

// locate gives a stored path, which may start with ~ or be relative to dir.
func locate(path, dir, home string) string {
	if below, inHome := strings.CutPrefix(path, "~"); inHome {
		return filepath.Join(home, below)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (g *original) read(f *fields, name, root, home string) error {
	if g.Goal.Goal.ID != name {
		g.note("the goal %q is named %s here", name, g.Goal.Goal.ID)
	}
	g.Roots = []string{g.project}
	if filepath.IsAbs(g.repo) {
		g.Roots = append(g.Roots, g.repo)
	}
	// A project that has moved is found where it was given.
	here := func(path string) string { return locate(strings.TrimPrefix(path, g.repo+"/"), g.project, home) }
	file := cmp.Or(f.word("state_file"), ".codex/goals/"+name+"/ACTIVE_GOAL_STATE.md")
	if g.repo == "" {
		here = func(path string) string { return locate(path, g.project, home) }
	}
	text, err := g.readFile(here(file))
	if err != nil {
		return err
	}
	log := here(cmp.Or(f.word("state_event_log", "state_events_file", "event_log"), filepath.Join(filepath.Dir(file), "events.jsonl")))
	switch events, err := g.readFile(log); {
	case filepath.Ext(log) != ".jsonl": // its text would enter public history, and a registry can name any file
		g.note("the event log %s is left out, since it is no .jsonl file", filepath.Base(log))
	case err != nil && !errors.Is(err, os.ErrNotExist):
		g.note("%s takes the lead over the Markdown in the original, and is left out, since it cannot be read: %s", filepath.Base(log), err)
	case strings.TrimSpace(events) != "":
		g.keep(filepath.Base(log), events)
		g.note("%s takes the lead over the Markdown in the original; it is kept as text, so check the todos against it", filepath.Base(log))
	}
	if err := g.settings(f); err != nil {
		return err
	}
	dir := filepath.Join(root, "goals", name)
	if _, err := os.Stat(dir); err != nil {
		g.note("no run history was found under the runtime root; if there is one, name its place with --runtime-root")
	}
	if err := g.audit(dir); err != nil {
		return err
	}
	if err := g.state(text); err != nil {
		return err
	}
	if g.Goal.Goal.Objective == "" {
		return fmt.Errorf("%s has no objective; add a section `## Objective`", filepath.Base(file))
	}
	return cmp.Or(g.leases(dir), g.runs(dir))
}

func (g *original) settings(f *fields) error {
	doc := g.Goal.Goal
	coordination, quota, activation := f.object("", "coordination"), f.object("", "quota"), f.object("", "activation")
	for _, name := range coordination.list("registered_agents") {
		g.agent(name)
	}
	if scope := coordination.list("write_scope"); len(scope) > 0 {
		doc.Scope = "Write only to " + strings.Join(scope, ", ")
	}
	rules := f.list("guards")
	if asked := coordination.list("requires_parent_approval"); len(asked) > 0 {
		rules = append(rules, "needs approval: "+strings.Join(asked, ", "))
	}
	doc.Authority = strings.Join(rules, "; ")

	compute := quota.number(f.number(1, "compute_quota"), "compute")
	hours, minutes := quota.number(24, "window_hours"), quota.number(1, "slot_minutes")
	if hours <= 0 || minutes <= 0 || hours > 24*3650 {
		return errors.New("its quota needs window_hours and slot_minutes above zero, and a window of at most ten years")
	}
	doc.Quota.Slots = int(quota.number(float64(slotsFor(compute, hours, minutes)), "allowed_slots"))
	doc.Quota.Window = kernel.Duration(hours * float64(time.Hour))

	switch status := normal(f.word("status")); {
	case normal(activation.word("state")) == "stopped":
		doc.State = kernel.GoalPaused
		doc.Reason = cmp.Or(activation.text("reason"), "stopped in the original")
	case compute <= 0:
		doc.State = kernel.GoalPaused
		doc.Reason = "its compute was 0; give it slots with `loopx quota set`"
	case status == "archived":
		doc.State = kernel.GoalArchived
	case status == "done", status == "complete", status == "completed":
		doc.State = kernel.GoalComplete
	case status == "paused", status == "stopped":
		doc.State = kernel.GoalPaused
	case status != "" && status != "active":
		g.keep("goal.status", "status: "+status)
	}
	g.keepRest("goal", f)
	g.keepRest("goal.coordination", coordination)
	g.keepRest("goal.quota", quota)
	g.keepRest("goal.activation", activation)
	return cmp.Or(f.err, coordination.err, quota.err, activation.err)
}

// slotsFor gives the slots that the original allows for a share of compute.
func slotsFor(compute, windowHours, slotMinutes float64) int {
	return int(min(math.RoundToEven(windowHours*60/slotMinutes*math.Round(min(max(compute, 0), 1)*100)/100), 1e9))
}
