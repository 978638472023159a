package view

import (
	"fmt"
	"strings"
	"time"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// String returns the brief as the text that an agent reads. Users' words are indented
// where they run over several lines, so that they cannot pass for loopx's own.
func (b Brief) String() string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.ReplaceAll(words.Inert(fmt.Sprintf(format, args...)), "\n", "\n    ") + "\n")
	}
	field := func(name, value string) {
		if value != "" {
			line("%s: %s", name, value)
		}
	}
	line("Goal %s (%s). You are %s.", b.GoalID, b.GoalState, b.AgentID)
	for _, doubt := range b.Lines() {
		line("Doubtful: %s", doubt)
	}
	field("Objective", b.Objective)
	field("Scope", b.Scope)
	field("Authority", b.Authority)
	field("Done when", b.DoneWhen)
	field("Must keep passing", b.KeepPassing)
	field("Protected (only the owner can approve a change)", strings.Join(words.Each(b.Protect, protectedWords), ", "))
	line("Todos: %s. Quota: %s.", Tally(b.Counts), b.Quota)

	section := func(title string, items []string, omitted int, more string) {
		if len(items)+omitted > 0 {
			out.WriteString("\n" + title + ":\n")
		}
		for _, item := range items {
			line("- %s", item)
		}
		if omitted > 0 {
			line("- … %d more: %s", omitted, more)
		}
	}
	section("Lessons", words.Each(b.Lessons, func(l Lesson) string { return l.Text + " (" + l.By + ")" }), b.LessonsOmitted, "loopx goal show")
	section("Messages (reply with `loopx message send TEXT`)", words.Each(b.Messages, Message.String), b.MessagesOmitted, "loopx message list")
	section("Gates", words.Each(b.Gates, Gate.String), b.GatesOmitted, "loopx gate list")
	section("Notes on what this todo comes after", words.Each(b.Prerequisites, Prerequisite.String), 0, "")
	section("Up next, for later turns", words.Each(b.UpNext, func(t SelectedTodo) string { return t.TodoID + ": " + t.Text }), 0, "")
	section("Last done", words.Each(b.Finished, Finished.String), 0, "")
	if t := b.Todo; t != nil {
		out.WriteString("\n")
		if b.InHand {
			line("Todo in hand: %s (fence %d, lease until %s)", t.TodoID, t.Fence, t.LeaseExpiresAt.Format(time.RFC3339))
		} else {
			line("Todo: %s (%s)", t.TodoID, t.Status)
		}
		line("  %s", t.Text)
		field("The owner's words, which still hold", t.OwnersText)
		field("Under the heading", t.Heading)
		field("Details", t.Details)
		field("In its source", strings.Join(words.Each(t.Unlinked, Unlinked.String), "; "))
		for _, a := range t.Advice {
			field("The owner's advice on it", a.Text)
		}
		if b.AdviceCut {
			line("There is more of that advice: read it with `loopx todo show %s`.", t.TodoID)
		}
		field("Verify", t.Verify)
		field("Began", t.Began())
		field("May change", strings.Join(t.MayChange, ", "))
		if files := t.FileList(); files != "" {
			line("Changed: %s. See it with `loopx todo diff %s`.", files, t.TodoID)
		}
		for _, f := range t.FlagDetails {
			line("Flagged %s", f)
		}
		field("Held", t.WaysOut())
		field("Handed over", t.Handover.String())
		field("Monitor", t.Monitor)
		field("Its check", t.Check)
		field("Which printed", b.LastCheck)
		field("Hand off when", t.HandoffWhen)
		field("Not ready", t.NotReady)
		if a := t.Attempts; a.Turns > 0 {
			line("So far: %s; %d idle in a row, %d of %d attempts failed", words.Count(a.Turns, "turn"), a.Idle, a.Failed, a.Max)
		}
		section("Recent evidence", words.Each(t.Evidence, Evidence.String), t.EvidenceOmitted, "loopx todo show "+t.TodoID+" --limit 0")
		if b.LastFailure != "" {
			line("The last failed command printed:\n%s", b.LastFailure)
		}
	}
	section("Uncommitted files, which may be another's work", b.UncommittedFiles, b.UncommittedOmitted, "git status")
	section("Missing from this clone", words.Each(b.MissingCommits, MissingCommit.String), 0, "")
	out.WriteString("\n")
	field("Sync", b.Sync.Warning())
	if b.Elsewhere != "" {
		line("%s holds %s in another conversation or clone. If that has ended: loopx todo claim %[2]s --resume", b.AgentID, b.Elsewhere)
	}
	line("Decision: %s. %s", b.Action, b.Reason)
	if b.InHand {
		line("%s", b.Todo.task())
	}
	line("Next: %s", b.Step)
	return out.String()
}

func protectedWords(pattern string) string {
	if pattern == kernel.ProtectTests {
		return "the tests, against weakening"
	}
	return pattern
}

// String returns the todo as one item: "a: Do a [verified: check make test]".
func (f Finished) String() string {
	text := fmt.Sprintf("%s: %s [%s: %s]", f.TodoID, f.Text, f.Level, f.Evidence)
	if len(f.Flags) > 0 {
		text += " FLAGGED " + Flagged{Flags: f.Flags}.FlagList()
	}
	if f.Undone != "" {
		text += " A COMMIT WAS " + strings.ToUpper(f.Undone.Words())
	}
	return text
}

// WaysOut returns what a worker can do about a change that is held, or "" if none is.
func (v *TodoDetail) WaysOut() string {
	// An unattended agent may have no permit for git, and its runner may have committed the change.
	putBack := "Put those files back and do the work. Outside a sandbox, `loopx todo revert " + v.TodoID + "` takes the whole change out."
	switch {
	case v.HeldBy == "":
		return ""
	case v.HoldRejected:
		return "the owner rejected its change to what is protected, in " + v.HeldBy + ". " + putBack
	}
	return fmt.Sprintf("its change touches what is protected. %s "+
		"Or, if the change is right, say why with `loopx todo update %s --blocked WHY`: the owner is asked in %s.", putBack, v.TodoID, v.HeldBy)
}

// task says how to end the work on a todo in hand.
func (v *TodoDetail) task() string {
	switch {
	case v.Reply:
		return "Find out what you need to, and change nothing. Reply with `loopx message send TEXT`, then `loopx todo complete`."
	case v.Planning:
		return "Add each step with `loopx todo add TEXT --verify CMD`, then `loopx todo complete`. If nothing is left to do: `loopx todo complete --no-follow-up --evidence WHY`."
	case v.Monitor != "":
		return "Deal with what is new, adding todos for larger work. Then `loopx todo complete` puts it to rest."
	case v.ReviewOf != "":
		return "Review " + v.ReviewOf + "'s work, and change nothing. Read `loopx todo diff`. Then `loopx todo review --accept`, or `loopx todo review --reject WHY`."
	case v.Verify != "":
		return "Once it is done: `loopx todo complete`, which runs the verify command. If only a person can decide: `loopx gate add QUESTION`."
	}
	return "Once it is done: `loopx todo complete --run CMD`. If only a person can decide: `loopx gate add QUESTION`."
}

// Tally sums up counts of todos: "2 of 5 done, 1 claimed, 2 open".
func Tally(c kernel.Counts) string {
	text := fmt.Sprintf("%d of %d done", c[kernel.Done], c.Total()-c[kernel.Superseded])
	for _, s := range []kernel.Status{kernel.Claimed, kernel.Open, kernel.Blocked, kernel.Deferred} {
		if c[s] > 0 {
			text += fmt.Sprintf(", %d %s", c[s], s)
		}
	}
	return text
}
