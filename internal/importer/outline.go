package importer

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"loopx/internal/text/checklist"
	"loopx/kernel"
)

// role is what a section of a plan is for, as its heading tells.
type role uint8

const (
	unknownPart  role = iota
	stepsPart         // its items are the work
	approachPart      // its numbered items are the work, unless another section has that
	finishedPart
	// The rest are beside the work.
	notesPart    // which a bare list may have too
	criteriaPart // when the work may begin, and how it is judged
	contextPart  // which only a written plan has
	excludedPart // what is not to be done
)

// prerequisites are the names of a section that lists what must hold before the work.
const prerequisites = "prerequisites, prerequisite, pre requisites, preconditions, before you start, before you begin, entry criteria"

func isPrerequisites(name string) bool {
	return slices.Contains(strings.Split(prerequisites, ", "), name)
}

var roles = sync.OnceValue(func() map[string]role {
	roles := map[string]role{}
	for r, names := range map[role]string{
		stepsPart: "steps, tasks, todo, todos, to do, task list, checklist, action items, work items, implementation steps, implementation tasks, " +
			"implementation order, execution steps, migration steps, user stories, stories, 步骤, 任务, 实施步骤, schritte, aufgaben, pasos, tareas, étapes, tâches, 手順, タスク",
		approachPart: "plan, the plan, implementation, implementation plan, execution plan, action plan, approach, changes, proposed changes, " +
			"solution, proposed solution, next steps, phases, implementation phases, milestones, roadmap, 实施计划",
		finishedPart: "completed, done, finished, completed tasks",
		notesPart:    "notes, note, references, links, resources, see also, appendix, further reading",
		criteriaPart: "verification, final verification, validation, testing, tests, test plan, testing strategy, acceptance criteria, acceptance, " +
			"success criteria, success metrics, definition of done, validation criteria, exit criteria, 验证, 验收标准, " + prerequisites,
		contextPart: "context, background, overview, summary, executive summary, introduction, motivation, problem, problems, problem statement, " +
			"goal, goals, objective, objectives, purpose, scope, in scope, current state, assumptions, constraints, risks, risks and mitigations, open questions, " +
			"questions, decisions, key decisions, design decisions, alternatives, alternatives considered, trade offs, tradeoffs, requirements, " +
			"functional requirements, technical considerations, design considerations, architecture, files, critical files, key files, files to modify, " +
			"files to change, edge cases, findings, root cause, rollback, rollback plan, conclusion, 背景, 目标, 风险, 概述, 结论",
		excludedPart: "out of scope, not in scope, non goals, nongoals, explicitly out of scope, not doing, what we re not doing, what we are not doing, " +
			"what not to do, won t do, wont do, will not do, exclusions, excluded, 非目标, 不在范围内",
	} {
		for name := range strings.SplitSeq(names, ", ") {
			roles[name] = r
		}
	}
	return roles
})

// headingName returns a heading's words in lower case, without its number, its marks and what it adds after a colon, a dash or a bracket.
func headingName(title string) string {
	title = strings.TrimLeftFunc(title[:min(len(title), longestHeading)], func(r rune) bool { return !unicode.IsLetter(r) })
	if end := strings.IndexAny(title, ":：(（—–/"); end >= 0 {
		title = title[:end]
	}
	title, _, _ = strings.Cut(title, " - ")
	return strings.Join(strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(title, "&", " and ")), func(r rune) bool { return !unicode.IsLetter(r) }), " ")
}

// outline is a document, and what its sections are for.
type outline struct {
	*checklist.Document
	// roles has that of each section: its own, or else its parent's.
	roles []role
	// count has the number of lines of each shape. Of plain ones, only those that are not indented count.
	count [checklist.Box + 1]int
	// steps has the places of the sections that are a plan's steps. None lies in another.
	steps []int
}

func newOutline(doc *checklist.Document) *outline {
	o := &outline{Document: doc, roles: make([]role, len(doc.Sections))}
	for i, s := range doc.Sections {
		own, above := roles()[headingName(s.Title)], o.roles[s.Parent]
		switch {
		case s.Level == 1 && s.Title == doc.Title: // which names the whole, and no part
		case own == unknownPart || above == excludedPart:
			o.roles[i] = above
		default:
			o.roles[i] = own
		}
	}
	for at, l := range doc.Lines {
		if l.Text != "" && (l.Shape != checklist.Plain || l.Indent == 0 && doc.Sections[l.Section].Start != at) {
			o.count[l.Shape]++
		}
	}
	o.steps = o.findSteps()
	return o
}

func (o *outline) roleAt(at int) role { return o.roles[o.Lines[at].Section] }

// isWork reports whether a line lies outside what the plan rules out.
func (o *outline) isWork(at int) bool { return o.roleAt(at) != excludedPart }

// shape returns that of a checklist's items: the highest that the text has.
func (o *outline) shape() checklist.Shape {
	shape := checklist.Box
	for shape > checklist.Plain && o.count[shape] == 0 {
		shape--
	}
	return shape
}

// listed returns the filter for a checklist's items. A box is work wherever it is not ruled out.
// A bullet is not in a list's notes, unless it has nothing else.
func (o *outline) listed() func(at int) bool {
	isMain := func(at int) bool { return o.isWork(at) && o.roleAt(at) != notesPart }
	for at, l := range o.Lines {
		if o.shape() == checklist.Bullet && l.Shape == checklist.Bullet && isMain(at) {
			return isMain
		}
	}
	return o.isWork
}

// has reports whether some section has one of the roles.
func (o *outline) has(wanted ...role) bool {
	return slices.ContainsFunc(o.roles, func(r role) bool { return slices.Contains(wanted, r) })
}

// isWritten reports whether the text is a written plan, and no bare list with a few words around it.
func (o *outline) isWritten() bool {
	const few = 5
	prose := o.count[checklist.Plain]
	if prose > 0 && o.has(contextPart) && len(o.Sections) > 2 {
		return true
	}
	// Bullets may outnumber the paragraphs of a document whose headings tell nothing.
	return prose >= few && (prose > o.count[checklist.Bullet]+o.count[checklist.Box] || o.count[checklist.Box] == 0 && o.count[checklist.Heading] >= few && 4*prose > o.count[checklist.Bullet])
}

// listsWork reports whether there are numbered items where the work may be.
func (o *outline) listsWork() bool {
	return slices.ContainsFunc(o.Lines, func(l checklist.Line) bool {
		return l.Shape == checklist.Bullet && l.Numbered && l.Indent == 0 && o.roles[l.Section] < notesPart
	})
}

// isWriting reports whether a text that has no bullets is prose under headings, and no todo a line.
func (o *outline) isWriting() bool {
	sentences := 0
	for _, l := range o.Lines {
		if l.Shape == checklist.Plain && strings.TrimRight(l.Text, ".。") != l.Text {
			sentences++
		}
	}
	return o.count[checklist.Heading] > 0 && o.has(contextPart, excludedPart) || o.count[checklist.Heading] > 1 && 2*sentences > o.count[checklist.Plain]
}

// headingSection returns the section of the last heading above a line, which a label is not.
func (o *outline) headingSection(at int) checklist.Section {
	for place := range o.Around(at) {
		if o.Sections[place].Level < checklist.LabelLevel {
			return o.Sections[place]
		}
	}
	return o.Sections[0]
}

// priorityAt returns the priority that a heading such as "High Priority" gives the lines under it.
func (o *outline) priorityAt(at int) kernel.Priority {
	for place := range o.Around(at) {
		name := strings.Fields(headingName(o.Sections[place].Title))
		if len(name) > 1 && name[1] == "priority" {
			return map[string]kernel.Priority{"critical": "P0", "highest": "P0", "high": "P1", "medium": "P2", "normal": "P2", "low": "P3", "lowest": "P4"}[name[0]]
		}
	}
	return ""
}
