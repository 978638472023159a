package overview

import (
	"cmp"
	"slices"
	"time"

	"loopx/internal/engine/view"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// Outlook is the decision in plain words.
type Outlook struct {
	// Mood is working, ready, waiting, asking, paused or finished.
	Mood string `json:"state"`
	// Label is two or three words, and Text a sentence that answers "may it go on?".
	Label string `json:"-"`
	Text  string `json:"text"`
	// Reason is the one that was given for a pause.
	Reason string `json:"-"`
	// Until is when time alone ends a wait.
	Until time.Time `json:"until,omitzero"`
	// Doubtful says that the work is finished, and not all of it can be believed.
	Doubtful bool `json:"doubtful,omitempty"`
}

// GoesOn reports whether an agent is at work, or could be.
func (o Outlook) GoesOn() bool { return o.Mood == "working" || o.Mood == "ready" }

// withCaveat returns an outlook that does not call the work finished without its doubts.
func (o Outlook) withCaveat(caveat string) Outlook {
	if o.Mood == "finished" && caveat != "" {
		o.Label, o.Text, o.Doubtful = o.Label+", with doubts", o.Text+" "+caveat, true
	}
	return o
}

// throttled is the state of a decision whose quota is used up.
const throttled = "throttled"

func atWork(names []string) string {
	switch len(names) {
	case 1:
		return names[0] + " is at work."
	case 2:
		return names[0] + " and " + names[1] + " are at work."
	}
	return "Several agents are at work."
}

func paused(label, text, reason string) Outlook {
	o := Outlook{Mood: "paused", Label: label, Text: text, Reason: words.Line(reason, shownText)}
	if o.Reason != "" {
		o.Text += " The reason given: “" + o.Reason + "”"
	}
	return o
}

// outlook words the decision of the agent that can do most.
func (s Summary) outlook(tx *kernel.Tx, p view.Prospects) Outlook {
	d := p.Best()
	var names []string
	for _, c := range s.Working {
		if c.Waits == "" && !slices.Contains(names, c.By) {
			names = append(names, c.By)
		}
	}
	state := tx.GoalState()
	switch {
	case state != tx.Goal().State:
		return paused("All paused", "No. Every goal of the project is paused until you resume them all.", tx.Limits().Reason)
	case state == kernel.GoalPaused:
		return paused("Paused", "No. It is paused until you resume it.", tx.Goal().Reason)
	case state == kernel.GoalComplete:
		return Outlook{Mood: "finished", Label: "Complete", Text: "No need. The goal is complete."}
	case state == kernel.GoalArchived:
		return Outlook{Mood: "finished", Label: "Archived", Text: "No. The goal is archived."}
	case d.State == throttled && d.Action == kernel.Ask:
		return Outlook{Mood: "asking", Label: "Out of quota", Text: "Not until you raise the quota."}
	case d.State == throttled:
		return Outlook{Mood: "waiting", Label: "Out of quota", Text: "Not yet. The quota is used up for now.", Until: tx.Budget().FreeAt}
	case len(names) > 0:
		return Outlook{Mood: "working", Label: "Working", Text: "Yes. " + atWork(names)}
	case s.asksToReview(d.Todo), s.asksToReview(d.Stuck):
		return Outlook{Mood: "asking", Label: "Waiting for your review", Text: "Not until the work is reviewed."}
	case d.Gate != nil && d.Gate.Kind == kernel.Brake && len(d.Gate.Blocks) == 0:
		return Outlook{Mood: "asking", Label: "Agent stopped", Text: "No. " + d.Gate.Agent + " is stopped until you let it go on."}
	case d.ShouldRun() && p.Own.Action != kernel.Wait: // else the work is kept for one agent, who may not come
		return Outlook{Mood: "ready", Label: "Ready", Text: "Yes. Work is ready, and no agent is on it right now."}
	case d.Action == kernel.Ask:
		return Outlook{Mood: "asking", Label: "Waiting for you", Text: "Not until you have decided."}
	case d.Action == kernel.Quiet:
		return Outlook{Mood: "finished", Label: "All done", Text: "No need. Nothing is left to do."}
	}
	return Outlook{Mood: "waiting", Label: "Waiting", Text: "Not yet. What is left waits for a later time or a particular agent.", Until: cmp.Or(d.WakeAt, p.Own.WakeAt)}
}
