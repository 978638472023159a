package kernel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/words"
)

// Subject is all that an answer to a gate covers.
type Subject struct {
	Gate  string `yaml:"gate,omitempty"`
	Parts []Part `yaml:"parts,omitempty"`
	// Partial says that it has only some of the parts, as a list of gates shows them.
	Partial bool `yaml:"partial,omitempty"`
}

// Part is one thing that an answer covers.
type Part struct {
	// Of is "question", "command", "diff", or "todo " and an id.
	Of   string `yaml:"of"`
	Hash string `yaml:"hash"`
	// Text is for people. Where the part is stored, it is cut short or left out.
	Text string `yaml:"text,omitempty"`
}

const (
	ofQuestion = "question"
	ofCommand  = "command"
	ofDiff     = "diff"
	ofTodo     = "todo "

	// commandLead comes between a gate's question and the command that it lets run.
	commandLead = "\nTo run once: "
	// directoryLead comes after a command that is to run below the top of the working tree.
	directoryLead = "\nIn the directory: "
	hashLength    = 16
)

// Bounds on a subject, and on what is stored and told of one.
const (
	coveredChildren = 500
	keptTexts       = 20
	keptText        = 300
	toldParts       = 10
	toldText        = 1000
)

// Digest is the same for two subjects only if an answer to one covers the other.
func (s Subject) Digest() string {
	lines := words.Each(s.Parts, func(p Part) string { return p.Of + " " + p.Hash })
	slices.Sort(lines)
	return digest(hashLength, append(lines, s.Gate)...)
}

// With returns what is known of a gate once more of it has been shown, in the form in which that is stored.
func (s Subject) With(more Subject) Subject {
	if more.Partial {
		more.Parts, more.Partial = overlay(s.Parts, more.Parts), s.Partial || len(s.Parts) == 0
	}
	more.Parts = stored(more.Parts)
	return more
}

// Todos visits the id and the text of each todo that the subject covers.
func (s Subject) Todos(visit func(id, text string)) {
	for _, p := range s.Parts {
		if id, isTodo := strings.CutPrefix(p.Of, ofTodo); isTodo {
			visit(id, p.Text)
		}
	}
}

// Subject returns what an answer to the gate would cover now: its question and options, its
// command or diff, and the texts of the todos that it names and of their children.
func (tx *Tx) Subject(g *Gate) Subject {
	s := Subject{Gate: g.ID, Parts: g.ownParts()}
	ids, listed := slices.Clone(g.Blocks), map[string]bool{}
	for i := 0; i < len(ids); i++ {
		t := tx.Todo(ids[i])
		if t == nil || listed[t.ID] {
			continue
		}
		listed[t.ID] = true
		s.Parts = append(s.Parts, todoPart(t))
		if room := len(g.Blocks) + coveredChildren - len(ids); room > 0 {
			children := slices.Sorted(slices.Values(tx.idsIn(childList(t.ID))))
			ids = append(ids, children[:min(room, len(children))]...)
		}
	}
	return s
}

// ownParts returns the parts that the gate's document alone gives: the question, and any command or diff.
func (g *Gate) ownParts() []Part {
	question, command := g.Question, ""
	if g.Approves != "" {
		question, command, _ = strings.Cut(question, commandLead)
	}
	terms := []string{string(g.Kind), question, strconv.FormatBool(g.WholeGoal), g.Fallback, g.ClearsWhen.line()}
	if g.isEffectQuestion() { // each attempt is asked about under the same id
		terms = append(terms, byTime(g.AskedAt))
	}
	parts := []Part{{ofQuestion, digest(hashLength, append(terms, g.Options...)...), question}}
	if g.Approves != "" {
		parts = append(parts, Part{ofCommand, g.Approves, command})
	}
	if g.Diff != "" { // the gate is withdrawn once the todo's change is another
		parts = append(parts, Part{ofDiff, g.Diff, "the edits of " + g.Todo + " that the question names"})
	}
	return parts
}

// todoPart returns all that a todo tells its worker to do.
func todoPart(t *Todo) Part {
	text := t.Text
	if t.Details != "" {
		text += "\n\n" + t.Details
	}
	return Part{ofTodo + t.ID, digest(hashLength, text), text}
}

// Glance returns what someone learns who reads all of the gate's question and of [Gate.Changes],
// as in a list. It has no parts unless those may be news since the gate was first asked.
func (g *Gate) Glance() Subject {
	s := Subject{Gate: g.ID, Partial: true}
	if !g.isBlocking() || g.Approves == "" && !g.isAskedAgain() {
		return s
	}
	s.Parts = g.ownParts()
	for _, p := range g.Changed {
		if p.Hash == digest(hashLength, p.Text) { // its text was not cut
			s.Parts = append(s.Parts, p)
		}
	}
	return s
}

// Changes says why an approval that was given is asked for again. It is empty for any other gate.
func (g *Gate) Changes() string {
	if !g.isAskedAgain() {
		return ""
	}
	return "It was approved before. Since then, " + describeChanges(g.Covers, g.Changed) + "."
}

// Predates reports whether the approval was given before the todo came under it.
func (g *Gate) Predates(todo string) bool {
	_, covered := findPart(g.Covers, ofTodo+todo)
	return g.isApproved() && len(g.Covers) > 0 && !covered
}

func findPart(parts []Part, of string) (Part, bool) {
	if i := slices.IndexFunc(parts, func(p Part) bool { return p.Of == of }); i >= 0 {
		return parts[i], true
	}
	return Part{}, false
}

// overlay returns the parts with the newer ones added, each in the place of its older self.
func overlay(parts, newer []Part) []Part {
	parts = slices.Clone(parts)
	for _, p := range newer {
		if i := slices.IndexFunc(parts, func(old Part) bool { return old.Of == p.Of }); i >= 0 {
			parts[i] = p
		} else {
			parts = append(parts, p)
		}
	}
	return parts
}

// stored returns the parts with no more of their texts than it takes to tell of a change.
func stored(parts []Part) []Part {
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].Text = words.Cut(parts[i].Text, keptText)
		if i >= keptTexts {
			parts[i].Text = ""
		}
	}
	return parts
}

// changedParts returns the parts of now that was lacks, or has otherwise.
func changedParts(was, now []Part) []Part {
	hashes := make(map[string]string, len(was))
	for _, p := range was {
		hashes[p.Of] = p.Hash
	}
	return slices.DeleteFunc(slices.Clone(now), func(p Part) bool { return hashes[p.Of] == p.Hash })
}

func (p Part) name() string {
	if strings.HasPrefix(p.Of, ofTodo) {
		return p.Of
	}
	return "the " + p.Of
}

// describeChanges tells how each of the changed parts differs from what was.
func describeChanges(was, changed []Part) string {
	return strings.Join(tell(changed, func(p Part) string {
		now := words.Cut(p.Text, toldText)
		switch old, known := findPart(was, p.Of); {
		case !known:
			return fmt.Sprintf("%s was added: %q", p.name(), now)
		case old.Text == "" || old.Text == p.Text:
			return fmt.Sprintf("%s has changed: %q", p.name(), now)
		default:
			return fmt.Sprintf("%s is now %q, and was %q", p.name(), now, old.Text)
		}
	}), "; ")
}

// listParts returns a line for each of the first parts.
func listParts(parts []Part) []string {
	return tell(parts, func(p Part) string { return p.Of + ": " + words.Cut(p.Text, toldText) })
}

func tell(parts []Part, one func(p Part) string) []string {
	lines := words.Each(parts[:min(len(parts), toldParts)], one)
	if more := len(parts) - len(lines); more > 0 {
		lines = append(lines, "and "+words.Count(more, "more todo"))
	}
	return lines
}
