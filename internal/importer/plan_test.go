package importer

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loopx/internal/text/checklist"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// outlineOf gives a line for each todo: its id, parent, status, priority, prerequisites and text.
// An id that follows from the words is given as the todo's place.
func outlineOf(g *Goal) string {
	name := func(id string) string {
		if strings.HasPrefix(id, "todo_") {
			return fmt.Sprint("#", 1+slices.IndexFunc(g.Todos, func(t *kernel.Todo) bool { return t.ID == id }))
		}
		return id
	}
	return strings.Join(words.Each(g.Todos, func(t *kernel.Todo) string {
		line := fmt.Sprint(strings.TrimPrefix(name(t.Parent)+"/", "/"), name(t.ID), " ", t.Status, " ", t.Priority, " ", words.Each(t.After, name), " ", t.Text)
		return strings.Join(strings.Fields(strings.Replace(line, "[]", "", 1)), " ")
	}), "; ")
}

var samples = []struct {
	path, kind, todos string
	// details has a part of some todos' details, by their places, and notes parts of the report.
	details map[int]string
	notes   []string
}{
	{
		"spec-kit/tasks.md", specKitKind,
		"T001 done Clear the ground; T002 [T001] Order the timber; T003 [T001] Order the gravel; T004 [T002 T003] Pour the slab; " +
			"T005 P1 [T004] [US1] Frame the walls; T005a P1 [T004] [US1] Cut the rafters; " +
			"T006 P1 [T004 T005 T005a] [US1] Lay the roof after lunch (depends on T004-T005a); " +
			"T007 P3 [T005 T004] [US2] Fit a window (depends on T005, T099); T008 [T006 T007] Paint it (depends on the weather)",
		map[int]string{3: "- Let it set for a week", 4: "a rake stays dry"},
		[]string{"no link is made: Dependencies & Execution Order", "(Validation Checklist)", "(Priority: P1) / Implementation", "after_unknown:T099", "after_unread:the weather"},
	},
	{
		"kiro/tasks.md", kiroKind,
		"1 done Lay the floor; 1/1.1 Oil the boards; 2 [1 1.1] Raise the walls; 2/2.1 [1.1] North wall; 2/2.2 [1.1] South wall; " +
			"2/2.3 P4 [2.1 2.2 1.1] Paint a mural; 3 [2.1 2.2] Hang the door; 4 [3] Sweep up",
		map[int]string{2: "under way", 3: "- Leave room for the door\n- _Requirements: 1.1, 1.2_", 5: "optional"},
		[]string{"under way in the source, and open here: 2", "though their parents are done: 1.1", "after_unknown:9"},
	},
	{
		"tasks.json", taskMasterKind,
		"1 done P1 Dig; 2 P3 [1] Water; 3 P1 [2] Plant; 3/3.1 P1 [2] Beans; 3/3.2 P1 [3.1 2] Peas; 3/3.3 deferred P1 [3.2 2] Leeks; " +
			"4 superseded Pave; 4/4.1 superseded Buy slabs",
		map[int]string{2: "Two rows.\n\nTest strategy: They sprout.\n\nDetails: Beans first.", 3: `"review"`},
		[]string{"superseded with their parents: 4.1", "after_unknown:17", "complexity:4"},
	},
	{
		"prd.json", ralphKind, "US-002 done Dig it; US-003 [US-002] Line it; US-001 Fill it",
		map[int]string{2: "As a frog, I want water.\n\nAcceptance criteria:\n- It holds water\n- make test passes\n\nNotes: Rain is best."}, nil,
	},
	{"fix_plan.md", ralphKind, "#1 P1 Mend the gate; #2 P2 Weed; #3 [P0] Stop the leak; #4 P3 Rake; #5 done Mow", nil, []string{"(Notes)"}},
	{
		"backlog", backlogKind,
		"TASK-10 Weed; TASK-1 done Dig; DRAFT-1 deferred Pond; TASK-2 P1 [TASK-1 TASK-10] Plant: beans; TASK-2-c730de superseded Pave; " +
			"TASK-2/TASK-2.1 [TASK-10] Soak; TASK-2-c730de/TASK-2.2 superseded Buy slabs; TASK-11 deferred Prune",
		map[int]string{3: "## Acceptance Criteria\n- [ ] #1 They sprout", 5: `"Growing"`},
		[]string{`does not know the status "Compost": TASK-11`, "uses theirs twice", "assignee:@ann", "documents: completed/doc-1"},
	},
	{
		"plan.md", proseKind, "#1 Pour the slab; #2 [#1] Frame the walls",
		map[int]string{0: "- [ ] cement\n\n```sh\n# 1. Not a step\nmix --wet\n```", 1: "Corners first"},
		[]string{"as 2 steps", "5-8 (Context), 32 (Out of scope), 36-37 (Verification)"},
	},
}

func TestPlans(t *testing.T) {
	for _, s := range samples {
		goals, err := Read(filepath.Join("testdata", s.path), Options{})
		if err != nil {
			t.Fatal(err)
		}
		g := goals[0]
		if got := outlineOf(g); got != s.todos || g.Kind != s.kind || apply(t, g) != nil {
			t.Errorf("%s is a %s with\n%s\nwant\n%s\n%v", s.path, g.Kind, got, s.todos, apply(t, g))
			continue
		}
		for place, want := range s.details {
			if got := g.Todos[place].Details; !strings.Contains(got, want) {
				t.Errorf("in %s, the details of %s are %q", s.path, g.Todos[place].ID, got)
			}
		}
		report := fmt.Sprint(g.Notes, g.LeftOut, words.Each(g.Todos, func(t *kernel.Todo) string { return fmt.Sprint(t.Imported) }))
		for _, want := range s.notes {
			if !strings.Contains(report, want) {
				t.Errorf("the report of %s lacks %q: %s", s.path, want, report)
			}
		}
		if slices.ContainsFunc(g.Todos, func(t *kernel.Todo) bool { return t.Verify != nil }) {
			t.Errorf("%s brings a command", s.path)
		}
	}
}

func sample(t testing.TB, path string) string {
	data, err := os.ReadFile(filepath.Join("testdata", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestPlansAsPeopleSaveThem(t *testing.T) {
	ways := map[string]func(string) string{
		"a byte order mark": func(text string) string { return "\uFEFF" + text },
		"CRLF":              func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"capitals":          strings.ToUpper,
		"small letters":     strings.ToLower,
		"blank lines":       func(text string) string { return "\n\n" + strings.ReplaceAll(text, "\n", "\n\n") },
		"a title":           func(text string) string { return "My plan\n\n" + text },
	}
	for _, s := range samples {
		for way, save := range ways {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
				t.Fatal(err)
			}
			file := s.path
			if s.kind == backlogKind {
				file = "backlog/tasks/task-2 - Plant.md"
			}
			text := save(sample(t, file))
			if filepath.Ext(file) == ".json" && way == "capitals" {
				text = strings.NewReplacer("TRUE", "true", "FALSE", "false").Replace(text)
			}
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			goals, err := Read(filepath.Join(dir, s.path), Options{})
			if way == "a title" && filepath.Ext(file) == ".json" {
				if err == nil || !strings.Contains(err.Error(), "line 1 is not valid JSON") {
					t.Errorf("%s with a title gives %v", s.path, err)
				}
			} else if err != nil {
				t.Errorf("%s with %s: %v", s.path, way, err)
			} else if got := outlineOf(goals[0]); !strings.EqualFold(got, s.todos) {
				t.Errorf("%s with %s gives\n%s", s.path, way, got)
			}
		}
	}
}

var lists = map[string]string{
	"# Plan\n1. a\n   - b\n2. c":                                                "checklist: #1 a; #1/#2 b; #3 c",
	"## Steps\n1. a\n   goes on\n   - b\n2. c":                                  "plan: #1 a goes on; #2 [#1] c",
	"## Context\nWhy.\n## Plan\n1. a\n\nWords.\n\n2. b\n## Risks\n1. c\n2. d":   "plan: #1 a; #2 [#1] b",
	"## Steps\n1. a\n2. b\n## Verification\n- [ ] c":                            "plan: #1 a; #2 [#1] b",
	"### 1. a ✅\n### 2) b\n### 3: c":                                            "plan: #1 done a; #2 [#1] b; #3 [#2] c",
	"### 1. a\n### 2. b ✅\n### 3. c":                                            "plan: #1 a; #2 done [#1] b; #3 [#1 #2] c",
	"**Step 1: a**\n**Files:**\n- x\n\n**Step 2: b**\n\n**Out of scope:**\n- y": "plan: #1 a; #2 [#1] b",
	"## Phase 1: a\n### Task 1: b\n### Task 2: c\n## Phase 2: d\nWords.":        "plan: #1 b; #2 [#1] c; #3 [#2] d",
	"## Goals\n- x\n### US-001: a\nWhy.\n- [x] y\n### US-002: b\nWhy.\n- [ ] z": "plan: #1 done a; #2 [#1] b",
	"## Phase 1: x\n- [ ] a\n## Phase 2: y\n- [ ] b":                            "checklist: #1 a; #2 b",
	"## Step 1\n- [ ] a\n## Step 2\n- [ ] b":                                    "checklist: #1 a; #2 b",
	"## Todo\n- [ ] a\n## Out of scope\n- [ ] b":                                "checklist: #1 a",
	"## Front\n- a\n## Testing\n- b\n## Notes\n- c":                             "checklist: #1 a; #2 b",
	"## Context\nWhy.\n- x\n## Tasks\n- a\n- b\nOut of scope:\n- c":             "checklist: #1 a; #2 b",
	"## Goals\n- a\n- b":                                                        "checklist: #1 a; #2 b",
	"- [ ] 1.5 kg of flour\n- [ ] 2.5 l of milk":                                "checklist: #1 1.5 kg of flour; #2 2.5 l of milk",
	"- [ ] 1. a\n  - _Depends: 2_\n- [ ] 2. b\n- [ ] 3. c":                      "kiro: 1 [2] a; 2 b; 3 [2 1] c",
	"- [ ] 1. a\n## Success Criteria\n- [ ] b\n  - [ ] c\n- [ ] d":              "kiro: 1 a",
	"## 实施计划\n### 第一阶段：a\n文。\n### 第二阶段：b\n文。":                                   "plan: #1 a; #2 [#1] b",
	"## Context\nWhy.\n## The fix\n### 1. a\n### 2. b\n## Rollout\nHow.":        "plan: #1 a; #2 [#1] b",
	"## Context\nWhy.\n## Components\n### 1. a\n### 2. b\n## Rollout\nHow.":     "planning",
	"## Context\nWhy.\n## Design\n- a\n- b\n## Out of scope\n- c":               "planning",
	"## 1. Background\nWhy.\n## 2. Design\nHow.":                                "planning",
	"## Context\nWhy.\n## Options\n### 1. a\n### 2. b\n## Ideas\n### 1. c":      "planning",
	"# Shed\n\nWe should build one.":                                            "planning",
	"a\nb":                                                                      "no kind that loopx knows. loopx imports a Markdown checklist",
	"- [ ] a\n```\n- [ ] b":                                                     "checklist: #1 a",
}

// Boxes beside the work do not take its place, and headings that speak of it do not add to it.
var strays = map[string]string{
	"## Task 1: a\n## Task 2: b\nPrerequisites:\n- [x] x\n## Task 3: c":                       "plan: #1 a; #2 [#1] b; #3 [#2] c",
	"## Phase 1: a\n- x\n## Phase 2: b\n- [ ] y\n## Phase 3: c\n- z":                          "plan: #1 a; #2 [#1] b; #3 [#2] c",
	"## Prerequisites\n- [x] x\n## Implementation steps\n1. a\n2. b":                          "plan: #1 a; #2 [#1] b",
	"## Back\n1. a\n2. b\n## Front\n3. c\n## Testing\n- [ ] x":                                "planning",
	"## Summary\nWhy.\n## Phase 1: a\n## Phase 2: b\n## Readiness\n- [x] x":                   "plan: #1 a; #2 [#1] b",
	"## Summary\nWhy.\n## Phase 1: x\n## Phase 2: y\n## Tasks\n- [ ] a":                       "checklist: #1 a",
	"## Step 1: a\n## Step 2: b\n## Rollback\n### Step 1: x\n### Step 2: y":                   "plan: #1 a; #2 [#1] b",
	"## Steps\n1. a\n2. b\n## Rollback\n### Step 1: x\nHow.":                                  "plan: #1 a; #2 [#1] b",
	"## Back\n### Task 1: a\n## Testing\n### Task 2: b":                                       "plan: #1 a; #2 [#1] b",
	"## Overview\n### Step 1: a\n### Step 2: b":                                               "plan: #1 a; #2 [#1] b",
	"## Phase 1: a\n## Phase 2: b\n## Testing\n**User Story 3 tests:**\n- x":                  "plan: #1 a; #2 [#1] b",
	"## Task 1: a\n## Task 2: b\n## Ending\nPhase 1 is complete when:\n- x":                   "plan: #1 a; #2 [#1] b",
	"## Work\n### Task 1: a\n### Task 2: b\n## Schedule\n### Phase 1\n### Phase 2":            "plan: #1 a; #2 [#1] b",
	"## Changes\n### 1. a\n#### Step 1: x\n#### Step 2: y\n### 2. b":                          "plan: #1 a; #2 [#1] b",
	"## 1. Layers\n## 2. Delivery\n### Phase 1: a\n### Phase 2: b\n## 3. Layout":              "plan: #1 a; #2 [#1] b",
	"# Shed design\n## 1. Walls\nWood.\n## 2. Roof\nTin.":                                     "planning",
	"# X\n## A\nP.\n- a\n- b\n## B\nP.\n- c\n- d\n## C\nP.\nP.\n- e\n## D\nP.\n- f\n- g\n- h": "planning",

	"## Step 1: a (✅ COMPLETE)\n## ~~Step 2: b~~\n## Step 3: c (SKIPPED)\n## ✅ Step 4: d": "plan: #1 done a; #2 superseded [#1] b; #3 superseded [#2] c; #4 done [#3] d",
	"## Steps\n1. a ✅\n2. ~~b~~\n3. ~~x~~ c\n4. Swap ❌ for ✅":                             "plan: #1 done a; #2 superseded [#1] b; #3 [#2] ~~x~~ c; #4 [#3] Swap ❌ for ✅",
	"## Stage 1: a\n**Status**: Complete\n## Stage 2: b\n**Status:** Not complete":        "plan: #1 done a; #2 [#1] b",
	"## Task 1: a\nStatus: in progress\n- [x] x\n## Task 2: b\n- status: closed":          "plan: #1 a; #2 [#1] b",
}

func TestTheReportNamesWhatWasReadIntoAPlan(t *testing.T) {
	g, err := parseList("p.md", "# P\n## Phase 1 ✅\n### Step 1: a\n### Step 2: b ✅\n### Step 3: c\n- [x] x\n### Release it\n### Tell all\n", false)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"says that they are done: line 3", "marked so: line 4", "boxes are ticked: line 5", "7 (Release it), 8 (Tell all)"} {
		if report := fmt.Sprint(g.Notes, g.LeftOut); !strings.Contains(report, want) {
			t.Errorf("the report lacks %q: %s", want, report)
		}
	}
}

func TestMarkingAStepLeavesItsID(t *testing.T) {
	for _, shape := range []string{"## Steps\n1. %s\n2. b", "## Step 1: %s\n## Step 2: b"} {
		plain, _ := parseList("p.md", fmt.Sprintf(shape, "a"), false)
		for _, marked := range []string{"a ✅", "✅ a", "a - ✅ **DONE**", "a (✅ Complete)", "a [done]", "~~a~~", "~~a~~ (dropped)", "a (in progress)"} {
			if g, err := parseList("p.md", fmt.Sprintf(shape, marked), false); err != nil || g.Todos[0].ID != plain.Todos[0].ID {
				t.Errorf("%q in %q gives %s, %v", marked, shape, outlineOf(g), err)
			}
		}
	}
}

func TestAStoryThatDoesNotPassKeepsItsStatus(t *testing.T) {
	goals, err := parse("prd.json", `{"userStories": [{"id": "A", "title": "a", "passes": false, "status": "cancelled"},
		{"id": "B", "title": "b", "passes": false, "status": "done"}, {"id": "C", "title": "c", "passes": false, "status": "blocked"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := outlineOf(goals[0]); got != "A superseded a; B b; C blocked c" {
		t.Errorf("got %s", got)
	}
}

func TestWhatIsTakenForTheSteps(t *testing.T) {
	all := maps.Clone(lists)
	maps.Copy(all, strays)
	for text, want := range all {
		goals, err := parse("docs/p.md", text)
		if err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%q gives %v, want %q", text, err, want)
			}
			continue
		}
		g := goals[0]
		got := g.Kind + ": " + outlineOf(g)
		if first := g.Todos[0]; first.Planning != "" && len(g.Todos) == 1 && strings.Contains(first.Text, "docs/p.md") && strings.Contains(g.Notes[0], "cannot be told") {
			got = "planning"
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
		needAllKept(t, text, g)
	}
}

// needAllKept checks that each line's words are in a todo, or kept and reported.
func needAllKept(t *testing.T, text string, g *Goal) {
	var kept strings.Builder
	for _, todo := range g.Todos {
		kept.WriteString(todo.Text + "\n" + todo.Details + "\n")
	}
	for _, doc := range g.others {
		kept.WriteString(doc.(*Record).Text + "\n")
	}
	if len(g.others) > 0 && g.LeftOut == "" {
		t.Errorf("%q has text that is kept and not reported", text)
	}
	doc, _ := checklist.Scan(text)
	for at, line := range doc.Lines {
		if parts := strings.Fields(strings.Trim(line.Text, "*~")); len(parts) > 0 && doc.Sections[line.Section].Start != at && !strings.Contains(kept.String(), parts[len(parts)-1]) {
			t.Errorf("of %q, line %d is lost", text, at+1)
		}
	}
}

func TestATitleLeavesATodoALine(t *testing.T) {
	g, err := ReadList("", "# Chores\nMend the gate.\nMow the lawn.\n")
	if err != nil || outlineOf(g) != "#1 Mend the gate.; #2 Mow the lawn." {
		t.Errorf("got %q, %v", outlineOf(g), err)
	}
}

func TestOnlyATitleIsTheObjective(t *testing.T) {
	const steps = "### 1. a\n### 2. b"
	for top, want := range map[string]string{"# Shed\n": "Shed", "## Context\nWhy.\n## Steps\n": "Finish the plan p.md", "": "Finish the plan p.md"} {
		if g, err := parseList("p.md", top+steps, false); err != nil || g.Goal.Objective != want {
			t.Errorf("under %q, the goal is %+v, %v", top, g, err)
		}
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"name": "widget"}`:                                "Task Master's tasks.json",
		`[1, 2]`:                                            "Task Master's tasks.json",
		"{\"tasks\": [\n{\"id\": 1,}]}":                     "line 2 is not valid JSON",
		`{"tasks": [{"id": 1}]}`:                            "task 1 of the tag master is no task",
		`{"a": {"tasks": [3]}}`:                             "task 1 of the tag a is not a JSON object",
		`{"master": {"tasks": []}}`:                         "holds no todo",
		`{"userStories": [{"title": "a", "passes": "hm"}]}`: `story 1 of the file has passes "hm"`,
	} {
		if _, err := parse("f.json", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
	var wide strings.Builder
	for i := range 1000 {
		if i%500 == 0 {
			fmt.Fprintf(&wide, "## Phase %d\n", i)
		}
		fmt.Fprintf(&wide, "- [ ] T%03d [P] a\n", i)
	}
	if _, err := parse("tasks.md", wide.String()); !errors.Is(err, errTooManyLinks) {
		t.Errorf("500 tasks after 500 give %v", err)
	}
}

// Whatever is ticked, parallel or optional, no step can begin while an earlier one that it needs is unfinished.
func TestOrderHoldsAcrossWhatIsTicked(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		var text strings.Builder
		for i := 1; i <= 5; i++ {
			fmt.Fprintf(&text, "- [%c] %d. %sa\n", "  x-"[r.IntN(4)], i, []string{"", "", "(P) "}[r.IntN(3)])
			for j := range r.IntN(3) {
				fmt.Fprintf(&text, "  - [%c]%s %d.%d b\n", " x"[r.IntN(2)], []string{"", "", "*"}[r.IntN(3)], i, j+1)
			}
		}
		g, err := parseList("tasks.md", text.String(), false)
		if err != nil || apply(t, g) != nil {
			t.Fatalf("%v, %v in\n%s", err, apply(t, g), &text)
		}
		byID := g.byID()
		var waits func(a, b *kernel.Todo) bool
		waits = func(a, b *kernel.Todo) bool {
			return a == b || !a.Finished() && slices.ContainsFunc(g.Todos, func(next *kernel.Todo) bool {
				return (next.Parent == a.ID || slices.Contains(a.After, next.ID)) && waits(next, b)
			})
		}
		for _, late := range g.Todos {
			for _, early := range g.Todos {
				needed := early.Parent != "" && early.Priority != "P4" && !early.Finished()
				parallel := strings.Contains(text.String(), byID[late.ID[:1]].ID+". (P)")
				if needed && !parallel && !late.Finished() && early.ID[0] < late.ID[0] && !waits(late, early) {
					t.Fatalf("%s does not wait for %s in\n%s", late.ID, early.ID, &text)
				}
			}
		}
	}
}

func TestATickedItemsChildrenGoUnderItsOpenAncestor(t *testing.T) {
	g, _ := ReadList("", "- [x] a\n  - [ ] b\n- [ ] c\n  - [x] d\n    - [ ] e\n")
	got := words.Each(g.Additions(nil, kernel.NewTodo{Priority: "P1"}).Todos, func(t kernel.NewTodo) string {
		return fmt.Sprintf("%s %s under %d", t.Priority, t.Text, t.Under)
	})
	if want := []string{"P1 b under 0", "P1 c under 0", "P1 e under 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// fuzzPlan checks that the kernel takes whatever a reader gives.
func fuzzPlan(f *testing.F, read func(text string) ([]*Goal, error), seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		goals, err := read(strings.ToValidUTF8(text, "?"))
		for _, g := range goals {
			if err == nil && (g.Plan != "" || g.isList) && apply(t, g) != nil {
				t.Errorf("%q gives %s, and %v", text, outlineOf(g), apply(t, g))
			}
		}
	})
}

func as(name string) func(string) ([]*Goal, error) {
	return func(text string) ([]*Goal, error) { return parse(name, text) }
}

func FuzzSpecKit(f *testing.F)    { fuzzPlan(f, as("tasks.md"), sample(f, "spec-kit/tasks.md")) }
func FuzzKiro(f *testing.F)       { fuzzPlan(f, as("tasks.md"), sample(f, "kiro/tasks.md")) }
func FuzzTaskMaster(f *testing.F) { fuzzPlan(f, as("tasks.json"), sample(f, "tasks.json")) }
func FuzzRalph(f *testing.F)      { fuzzPlan(f, as("prd"), sample(f, "prd.json"), sample(f, "fix_plan.md")) }

func FuzzProse(f *testing.F) {
	seeds := []string{sample(f, "plan.md")}
	seeds = slices.AppendSeq(slices.AppendSeq(seeds, maps.Keys(lists)), maps.Keys(strays))
	fuzzPlan(f, as("plan.md"), seeds...)
}

func FuzzBacklog(f *testing.F) {
	const between = "\f"
	fuzzPlan(f, func(text string) ([]*Goal, error) {
		b := newBacklog(&fields{})
		for i, file := range strings.Split(text, between) {
			if err := b.file(backlogFolders[i%len(backlogFolders)], "task-1 - A.md", file); err != nil {
				return nil, err
			}
		}
		g, err := b.finish()
		return []*Goal{g}, err
	}, sample(f, "backlog/tasks/task-2 - Plant.md")+between+sample(f, "backlog/tasks/task-2.1 - Soak.md"))
}
