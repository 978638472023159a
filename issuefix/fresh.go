package issuefix

import (
	"maps"
	"time"

	"loopx/internal/forge"
)

// attempt is how this clone's reads of a pull request have gone. It is not state, so that
// a round with no news makes no commit.
type attempt struct {
	// Read is when the last whole read began.
	Read time.Time `json:"read,omitzero"`
	// Error says why the latest failed, at Failed. They have failed ever since Since.
	Error  string    `json:"error,omitempty"`
	Failed time.Time `json:"failed,omitzero"`
	Since  time.Time `json:"since,omitzero"`
}

// attempts are by document id.
type attempts map[string]attempt

const kindAttempts = "reads"

func recallAttempts(notes forge.Notes, s state) attempts {
	all := attempts{}
	maps.Copy(all, forge.Recall[attempts](notes, kindAttempts, s.goal.UID))
	return all
}

// note records how a read that began at a time has ended.
func (all attempts) note(id string, began time.Time, err error) {
	if err == nil {
		all[id] = attempt{Read: began}
		return
	}
	a := all[id]
	if a.Error == "" {
		a.Since = began
	}
	a.Error, a.Failed = err.Error(), began
	all[id] = a
}

// save keeps what another process has learned later than this one.
func (all attempts) save(notes forge.Notes, s state) {
	for id, other := range recallAttempts(notes, s) {
		if other.latest().After(all[id].latest()) && !other.latest().After(notes.Now()) {
			all[id] = other
		}
	}
	forge.Note(notes, kindAttempts, s.goal.UID, all)
}

func (a attempt) latest() time.Time {
	if a.Error != "" {
		return a.Failed
	}
	return a.Read
}
