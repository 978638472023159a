package kernel

import (
	"slices"
	"strings"
	"time"

	"loopx/internal/text/words"
)

const (
	keptAdvice = 5
	// maxAdvice keeps a todo small, since every decision reads one. History has the rest.
	maxAdvice = 2000
	// maxAdvised is how many todos an answer can be about and still be advice on each.
	maxAdvised = 8
)

// Advice is something that the owner said about one todo. It stays with the todo, where a
// note would be pushed out by later evidence, and an answer by later gates.
type Advice struct {
	Text string `yaml:"text"`
	// Gate is the gate that it answered, if any.
	Gate string    `yaml:"gate,omitempty"`
	At   time.Time `yaml:"at"`
	Rest unknown   `yaml:",inline"`
}

// advise keeps the actor's words with an unfinished todo, if the actor is the owner.
func (tx *Tx) advise(t *Todo, gate, text string) {
	if !tx.in.Actor.IsOwner() || blank(text) || t.Finished() {
		return
	}
	text = words.Cut(strings.TrimSpace(text), maxAdvice)
	t.Advice = slices.DeleteFunc(t.Advice, func(a Advice) bool { return a.Text == text })
	t.Advice = append(t.Advice[max(len(t.Advice)+1-keptAdvice, 0):], Advice{Text: text, Gate: gate, At: tx.Stamp()})
	tx.put(t)
}

// adviseByNote takes a note for advice, unless it is the holder's report on its own work.
func (tx *Tx) adviseByNote(t *Todo, r Report) {
	if !tx.Holds(t) {
		tx.advise(t, "", r.Note)
	}
}

// adviseByAnswer keeps what an answer says beyond yes or no with the todos that its gate names.
func (tx *Tx) adviseByAnswer(g *Gate) {
	if len(g.Blocks) > maxAdvised {
		return
	}
	var said []string
	switch {
	case g.Kind == Question && !g.isEffectQuestion():
		said = append(said, words.Line(g.Question, 200)+" → "+g.Answer)
	case g.Kind == Brake && !slices.Contains(g.Options, g.Answer):
		said = append(said, g.Answer)
	}
	said = append(said, optional(g.Note)...)
	for _, id := range g.Blocks {
		t := tx.mustTodo(id, "Gate "+g.ID)
		overruled := func(a Advice) bool { return a.Gate == g.ID && g.Kind != Brake } // a brake's id is used for each stall
		if slices.ContainsFunc(t.Advice, overruled) {
			t.Advice = slices.DeleteFunc(t.Advice, overruled)
			tx.put(t)
		}
		tx.advise(t, g.ID, strings.Join(said, ". "))
	}
}
