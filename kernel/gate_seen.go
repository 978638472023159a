package kernel

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// An answer covers what its owner saw, and an approval holds for as long as that stays as it was.

// Known returns what the actor is taken to know of a gate, given what their clone has shown of it.
// What was never shown counts as it stands, but of an approval as it was asked or last approved.
func (tx *Tx) Known(g *Gate, shown Subject) Subject {
	known := Subject{Gate: g.ID, Parts: g.Covers}
	if len(g.Covers) == 0 {
		known = known.With(tx.Subject(g))
	}
	if len(shown.Parts) == 0 {
		return known
	}
	return known.With(shown)
}

// known returns what the maker of an answer knew of the gate when they made it.
func (tx *Tx) known(g *Gate) Subject {
	given := tx.in.Known
	switch {
	case given == nil:
		return tx.Known(g, Subject{})
	case given.Gate != "":
		return *given
	}
	// A fetch has brought the gate since. Its name may stand for its words, and never for a command or a diff.
	known := tx.Known(g, Subject{})
	known.Parts = slices.DeleteFunc(slices.Clone(known.Parts), func(p Part) bool { return p.Of == ofCommand || p.Of == ofDiff })
	return known
}

// needSeen refuses an answer to anything but the gate's present subject. Seen is the
// digest that the answer names, if it names one.
func (tx *Tx) needSeen(g *Gate, now Subject, answer, seen string) error {
	if g.Kind == Approval && answer == Reject && (seen == "" || g.Answer == Approve) {
		return nil // a no lets nothing through, and one that takes back a yes must never be lost
	}
	was, show := tx.known(g), "loopx gate show "+g.ID
	seen = cmp.Or(seen, was.Digest())
	if seen == now.Digest() {
		return nil
	}
	if changed := changedParts(was.Parts, now.Parts); seen == was.Digest() && was.Gate == g.ID && len(changed) > 0 {
		return Refuse(CodeGateChanged, show, "%s is not answered, as it has changed unseen: %s. Read it, and answer again.", g.ID, describeChanges(was.Parts, changed))
	}
	return Refuse(CodeGateChanged, show, "%s is not answered, as it is not what was seen (%s). It now covers %s. Read it, and answer again.",
		g.ID, seen, strings.Join(listParts(now.Parts), "; "))
}

// needAsNoticed refuses an answer from afar unless the gate still waits as it did in the notice.
func (m AnswerGate) needAsNoticed(tx *Tx, g *Gate) error {
	switch show := "loopx gate show " + g.ID; {
	case m.Via == "":
		return nil
	case g.Status != Pending:
		return Refuse(CodeGateChanged, show, "%s is already %s%s.", g.ID, g.Status, inParens(g.Answer))
	case m.Seen == "" || !m.AskedAt.IsZero() && !m.AskedAt.Equal(g.AskedAt):
		return Refuse(CodeGateChanged, show, "%s has been asked anew since that notice.", g.ID)
	}
	return tx.needOwner("answer from a phone")
}

// noteAnswered records the subject of an answer that was just given.
func (tx *Tx) noteAnswered(g *Gate, s Subject) {
	switch {
	case g.Kind != Approval: // its id may be used again, for a question of which nothing has been shown
		tx.show(Subject{Gate: g.ID})
	case g.Answer == Approve:
		g.Covers, g.Digest = stored(s.Parts), s.Digest()
		tx.showWhole(s)
	}
}

// showWhole has the move's result tell all that an approval covers.
func (tx *Tx) showWhole(s Subject) {
	tx.Result.Digest, tx.Result.Covers = s.Digest(), listParts(s.Parts)
	tx.show(s)
}

func (tx *Tx) show(s Subject) {
	if tx.in.Actor.IsOwner() {
		tx.shown = append(tx.shown, s)
	}
}

// noteOwnWords notes a part of a gate that the actor has just written. If that is the owner,
// they have seen it, and an approval that they gave or left to a check covers it.
func (tx *Tx) noteOwnWords(g *Gate, p Part) {
	if !tx.in.Actor.IsOwner() {
		return
	}
	tx.show(Subject{Gate: g.ID, Parts: []Part{p}, Partial: true})
	if g.Kind != Approval || !g.isApproved() && g.ClearsWhen == nil {
		return
	}
	g.Covers = stored(overlay(tx.covers(g), []Part{p}))
	if g.isApproved() {
		g.Digest = Subject{Gate: g.ID, Parts: g.Covers}.Digest()
	}
	tx.put(g)
}

// noteOwnText is [Tx.noteOwnWords] for the text of a todo, on every gate that covers it.
func (tx *Tx) noteOwnText(t *Todo) {
	if !tx.in.Actor.IsOwner() {
		return
	}
	gates := tx.idsIn(approvedList(t.ID))
	for named := range tx.lineage(t) {
		gates = append(gates, tx.idsIn(blocksList(named.ID))...)
	}
	for _, id := range gates {
		tx.noteOwnWords(tx.gateAt(id), todoPart(t))
	}
}

// covers returns what an approval was about before this move. The first release did not
// store that, and there it is what the stored documents say. It is nil for a new gate.
func (tx *Tx) covers(g *Gate) (parts []Part) {
	if len(g.Covers) > 0 {
		return g.Covers
	}
	must(transact(tx.state, tx.in, func(before *Tx) error {
		if was := before.Gate(g.ID); was != nil {
			parts = before.Subject(was).Parts
		}
		return nil
	}))
	return parts
}

// keepApprovalsTrue ends every move. It notes what a new approval is asked about, and asks
// again for each one whose subject the move has changed since it was given.
func (tx *Tx) keepApprovalsTrue() {
	touched := map[string]bool{}
	for _, key := range slices.AppendSeq(make([]Key, 0, len(tx.dirty)), maps.Keys(tx.dirty)) {
		switch doc := tx.docs[key].(type) {
		case *Gate:
			touched[doc.ID] = true
		case *Todo:
			for _, id := range tx.idsIn(approvedList(doc.ID)) {
				touched[id] = touched[id] || tx.reworded(doc, tx.gateAt(id))
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(touched)) {
		g := tx.Gate(id)
		if !touched[id] || g.Kind != Approval || g.Status == Withdrawn {
			continue
		}
		was := tx.covers(g)
		switch {
		case was == nil && g.Status == Pending:
			g.Covers = stored(tx.Subject(g).Parts)
			tx.put(g)
		case was == nil:
		case g.isApproved():
			tx.askAgain(g, was, tx.unapproved(g, was))
		case g.isAskedAgain():
			tx.setChanged(g, tx.unapproved(g, was))
		case len(g.Covers) == 0 && len(tx.unapproved(g, was)) > 0:
			g.Covers = stored(was)
			tx.put(g)
		}
	}
}

// reworded reports whether a todo's text is not the one that an approval covers.
func (tx *Tx) reworded(t *Todo, g *Gate) bool {
	now := todoPart(t)
	was, _ := findPart(tx.covers(g), now.Of)
	return was.Hash != now.Hash
}

// unapproved returns the parts of an approval that are not as they were. A child that was
// added since is none of them: that is how approved work gets planned.
func (tx *Tx) unapproved(g *Gate, was []Part) []Part {
	ids := slices.Clone(g.Blocks)
	Subject{Parts: was}.Todos(func(id, _ string) { ids = append(ids, id) })
	slices.Sort(ids)
	now := g.ownParts()
	for _, id := range slices.Compact(ids) {
		if t := tx.Todo(id); t != nil {
			now = append(now, todoPart(t))
		}
	}
	return changedParts(was, now)
}

// askAgain makes an approval pending again, if any of its parts have changed.
func (tx *Tx) askAgain(g *Gate, was, changed []Part) {
	if len(changed) == 0 {
		return
	}
	g.Status, g.Answer, g.Note, g.Cleared, g.Digest = Pending, "", "", false, ""
	g.AnsweredBy, g.AnsweredAt, g.Person, g.Via, g.AskedAt = "", noTime, "", "", tx.Now()
	g.Covers = stored(was)
	tx.put(g)
	tx.setChanged(g, changed)
	tx.Note("the owner is asked %s again, as %s", g.ID, describeChanges(was, changed))
}

func (tx *Tx) setChanged(g *Gate, changed []Part) {
	if changed = stored(changed[:min(len(changed), toldParts)]); !slices.Equal(changed, g.Changed) {
		g.Changed = changed
		tx.put(g)
	}
}
