package effect

import (
	"crypto/rand"
	"os"
	"slices"
	"strconv"
	"time"

	"loopx/internal/engine"
	"loopx/internal/proc"
)

// keptNonces is how many intents that may have arrived are remembered, besides one that has.
const keptNonces = 16

// attempts is what this clone alone knows of an effect. Without it, the owner is asked.
type attempts struct {
	// Nonces are those of the intents that were sent from here.
	Nonces []string `json:"nonces,omitempty"`
	// Failure is how the attempt Failed ended, if processes outlived it. The goal does not
	// hear of it until they end, since a peer may run a failed effect again.
	Failed  int    `json:"failed,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// localPath names the effect's lock, and with a suffix its other local files.
func (r *run) localPath(suffix string) string {
	return r.Project().Repo().Path("effects", engine.ShortHash(r.ID(), r.Key)+suffix)
}

func (r *run) trail() proc.Trail { return proc.Trail(r.localPath(".trail")) }

func (r *run) saveAttempts() error {
	return r.Project().Repo().WriteJSON(r.localPath(".json"), r.attempts, false)
}

// removeLocalFiles is for an effect that is done, of which they say nothing more.
func (r *run) removeLocalFiles() {
	_, _ = os.Remove(r.localPath(".json")), os.Remove(string(r.trail()))
}

// newSignature returns what stands for this clone in a new intent. On a shared goal its
// mark will not do, since a snapshot of the machine has the same. So each intent has a nonce,
// which an earlier snapshot lacks, and names the very lock that is held, which a later one lacks.
func (r *run) newSignature() (string, error) {
	if remote, err := r.SharedThrough(); remote == "" {
		return r.clone, err
	}
	nonces := r.attempts.Nonces
	recent := nonces[max(len(nonces)-keptNonces, 0):]
	older := slices.DeleteFunc(slices.Clone(nonces[:len(nonces)-len(recent)]), func(nonce string) bool { return !r.isSignedWith(nonce) })
	// Two machines that were resumed from one snapshot may draw the same random text.
	nonce := rand.Text() + strconv.FormatInt(time.Now().UnixNano(), 36)
	r.attempts.Nonces = slices.Concat(older, recent, []string{nonce})
	return r.signature(nonce), r.saveAttempts()
}

func (r *run) signature(nonce string) string { return engine.ShortHash(r.clone, r.lock.ID(), nonce) }

func (r *run) isSignedWith(nonce string) bool { return r.known.Clone == r.signature(nonce) }

// beganHere reports whether the effect's last attempt is this clone's, so that all which
// is left of it is on the trail.
func (r *run) beganHere() bool {
	return r.known.Clone == r.clone || slices.ContainsFunc(r.attempts.Nonces, r.isSignedWith)
}

// unreportedFailure returns how the last attempt failed, if only this clone knows that.
func (r *run) unreportedFailure() string {
	if r.attempts.Failed != r.known.Attempt || !r.isOpen() || !r.beganHere() {
		return ""
	}
	return r.attempts.Failure
}
