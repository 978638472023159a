package kernel

import "slices"

// Attest records evidence that an outside system, such as a CI service, stands
// behind. It is verified, is signed with the system's name, and is no agent's delta.
// It reports false, and changes nothing, if the system's last word on the same type
// and value was the same. It is for a move that has itself asked that system.
func (tx *Tx) Attest(t *Todo, system string, e Evidence) bool {
	must(CheckActor(system))
	e.By, e.Level = system, Verified
	if e.proves() && t.Backed != Verified && !t.flagged(FlagCheckWeakened, FlagRegressed) {
		t.Backed = Verified
		tx.put(t)
	}
	for _, old := range slices.Backward(t.Evidence) {
		if old.By == system && old.Type == e.Type && old.Value == e.Value {
			if old.Detail == e.Detail && old.Failed == e.Failed && old.Commit == e.Commit && old.Hash == e.Hash {
				return false
			}
			break
		}
	}
	tx.addEvidence(t, e)
	return true
}

// addEvidence adds one entry to a todo, with no effect on any turn.
func (tx *Tx) addEvidence(t *Todo, e Evidence) {
	t.Evidence = tx.appendEntry(t.Evidence, e)
	t.trim(len(tx.Result.Evidence))
	tx.put(t)
}

// Confirm ends a todo as done on what a system has attested, with no turn and no
// slot; a peer's lease on it ends. A gate, an unfinished todo that it waits for, its
// verify command and a review still hold it back: then Confirm gives the reason and
// changes nothing, so the move may go on. noFollowUp is as in [Complete].
func (tx *Tx) Confirm(t *Todo, system string, noFollowUp bool) *Refusal {
	show := "loopx todo show " + t.ID
	switch gate, first := tx.GateOn(t), tx.WaitsFor(t); {
	case t.Status == Done:
		return nil
	case t.Finished():
		return tx.alreadyFinished(t)
	case gate != nil:
		return gate.refusal(t.ID)
	case first != "":
		return Refuse(CodeNotReady, "loopx todo show "+first, "%s waits for %s to be finished.", t.ID, first)
	case t.Monitor != nil:
		return Refuse(CodeNotReady, show, "%s is a monitor, which is never done.", t.ID)
	case t.Review != nil:
		return Refuse(CodeNotReady, show, "%s is done only once a reviewer accepts it.", t.ID)
	case t.Backed != Verified || !slices.ContainsFunc(t.Evidence, func(e Evidence) bool { return e.By == system && e.Level == Verified && e.proves() }):
		return Refuse(CodeEvidenceRequired, show, "%s has no evidence from %s.", t.ID, system)
	}
	if t.Verify != nil {
		if result := tx.resultOf(t.Verify, t.ID); !result.Passed() {
			return Refuse(CodeVerifyFailed, show, "%s is not done: its check failed (%s).", t.ID, result.Ending())
		}
	}
	if turn := tx.Turn(); turn != nil && turn.Todo == t.ID {
		turn.Excused = true
		tx.put(tx.Ledger())
	}
	tx.endTodo(t, Done)
	t.EndedBy = system
	tx.checkGoalDone(noFollowUp)
	tx.setResultTodo(t)
	return nil
}
