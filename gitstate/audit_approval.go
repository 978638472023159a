package gitstate

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
)

// auditedSubject is what a gate's document says of the subject of an answer.
type auditedSubject struct {
	Question string   `yaml:"question"`
	Options  []string `yaml:"options"`
	Approves string   `yaml:"approves"`
	Digest   string   `yaml:"digest"`
	Covers   []struct {
		Of   string `yaml:"of"`
		Hash string `yaml:"hash"`
	} `yaml:"covers"`
}

// gateEdit is a gate before and after a commit. It is nil where it is absent.
type gateEdit struct{ before, after *auditedGate }

func textHash(text string) string {
	sum := sha256.Sum256([]byte(text + "\x00"))
	return hex.EncodeToString(sum[:8])
}

// covered returns the hash with which the gate covers a part, or "".
func (g *auditedGate) covered(of string) string {
	for _, part := range g.Covers {
		if part.Of == of {
			return part.Hash
		}
	}
	return ""
}

// approvals holds each approval that has a digest to what was answered. The first
// release stored none and promised nothing of the kind, so its approvals are passed over.
func (a *audit) approvals(reworded []string, gates map[string]gateEdit) {
	const fault = "The approval %s covers something else than was answered: %s."
	// What the owner changes by a move, they have seen.
	unseen := a.event.Move == "" || a.event.Actor != auditOwner && !setsStateOnly(a.event.Move)
	for _, id := range slices.Sorted(maps.Keys(gates)) {
		before, after := gates[id].before, gates[id].after
		delete(a.approved, id)
		if after == nil || after.Kind != "approval" || after.Answer != "approve" || after.Digest == "" {
			continue
		}
		a.approved[id] = after
		if before == nil || setsStateOnly(a.event.Move) {
			continue
		}
		if !unseen && before.Answer == "approve" {
			continue
		}
		what := before.differsIn(after)
		if what == "" && after.Digest != before.Digest {
			what = a.uncovered(after)
		}
		if what != "" {
			a.report(otherApproval, fault, id, what)
		}
	}
	if !unseen || len(reworded) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(a.approved)) {
		for _, todo := range reworded {
			if hash := a.approved[id].covered("todo " + todo); hash != "" && hash != a.texts[todo] {
				a.report(otherApproval, fault, id, "the text of "+todo)
			}
		}
	}
}

// differsIn names a term that is not the same in both gates, or gives "".
func (g *auditedGate) differsIn(o *auditedGate) string {
	switch {
	case g.Approves != o.Approves:
		return "its command"
	case g.Question != o.Question, !slices.Equal(g.Options, o.Options):
		return "its question"
	case g.Diff != o.Diff:
		return "its diff"
	case !slices.Equal(g.Blocks, o.Blocks), g.WholeGoal != o.WholeGoal:
		return "the todos that it names"
	}
	return ""
}

// uncovered names something that an approval lets through and that is not among what it says was answered, or gives "".
func (a *audit) uncovered(g *auditedGate) string {
	if g.covered("command") != g.Approves {
		return "its command"
	}
	for _, todo := range g.Blocks {
		if g.covered("todo "+todo) == "" {
			return "the todo " + todo
		}
	}
	for _, part := range g.Covers {
		if todo, isTodo := strings.CutPrefix(part.Of, "todo "); isTodo && a.texts[todo] != part.Hash {
			return "the text of " + todo
		}
	}
	return ""
}
