package overview

import (
	"slices"
	"time"

	"loopx/internal/engine/view"
	"loopx/kernel"
)

// Outlook is the decision in plain words.
type Outlook struct {
	// Mood is working, ready, waiting, asking, paused or finished.
	Mood string `json:"state"`
	// Label is two or three words, and Text a sentence that answers "may it go on?".
	Label string `json:"-"`
	Text  string `json:"text"`
	// Until is when time alone ends a wait.
	Until time.Time `json:"until,omitzero"`
	// Doubtful says that the work is finished, and not all of it can be believed.
	Doubtful bool `json:"doubtful,omitempty"`
}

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

func outlook(tx *kernel.Tx, d view.Decision, working []Card) Outlook {
	var names []string
	for _, c := range working {
		if !slices.Contains(names, c.By) {
			names = append(names, c.By)
		}
	}
	state := tx.GoalState()
	switch {
	case state != tx.Goal().State:
		return Outlook{Mood: "paused", Label: "All paused", Text: "No. Every goal here is paused until you run: loopx goal resume --all-goals"}
	case state == kernel.GoalPaused:
		return Outlook{Mood: "paused", Label: "Paused", Text: "No. It is paused until you resume it."}
	case state == kernel.GoalComplete:
		return Outlook{Mood: "finished", Label: "Complete", Text: "No need. The goal is complete."}
	case state == kernel.GoalArchived:
		return Outlook{Mood: "finished", Label: "Archived", Text: "No. The goal is archived."}
	case d.State == throttled && d.Action == kernel.Ask:
		return Outlook{Mood: "asking", Label: "Out of quota", Text: "Not until you raise the quota."}
	case d.State == throttled:
		return Outlook{Mood: "waiting", Label: "Out of quota", Text: "Not yet. The quota is used up for now.", Until: tx.Budget().FreeAt}
	case slices.ContainsFunc(working, func(c Card) bool { return c.Waits == "" }):
		return Outlook{Mood: "working", Label: "Working", Text: "Yes. " + atWork(names)}
	case d.ShouldRun:
		return Outlook{Mood: "ready", Label: "Ready", Text: "Yes. Work is ready, and no agent is on it right now."}
	case d.Action == kernel.Ask:
		return Outlook{Mood: "asking", Label: "Waiting for you", Text: "Not until you have decided."}
	case d.Action == kernel.Quiet:
		return Outlook{Mood: "finished", Label: "All done", Text: "No need. Nothing is left to do."}
	}
	o := Outlook{Mood: "waiting", Label: "Waiting", Text: "Not yet. What is left waits for a later time or a particular agent."}
	if at := d.SchedulerHint.WakeAt; at != nil {
		o.Until = *at
	}
	return o
}
