package clients

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"loopx/internal/proc"
)

// terminal is a client's interactive screen, in a tmux server of its own.
type terminal struct {
	*rig
	leash *proc.Leash
	// dialogs has the keys with which a person agrees to each question that the screen may show.
	dialogs map[string][]string
}

// open starts the client in a terminal. The test's end ends all that this started, daemons too.
func (r *rig) open(dialogs map[string][]string, args ...string) *terminal {
	leash, err := proc.NewLeash(r.T.TempDir())
	if err != nil {
		r.T.Fatal(err)
	}
	r.T.Cleanup(func() { leash.Close() })
	term := &terminal{rig: r, leash: leash, dialogs: dialogs}
	// A shell holds the screen, so that the last words of a client that exits can be read.
	term.tmux("-f", os.DevNull, "new-session", "-d", "-x", "200", "-y", "150", proc.QuoteAll(append([]string{r.client}, args...)...)+"; cat")
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.T.Helper()
	socket := filepath.Join(proc.Getenv(term.Env, "TMPDIR"), "tmux")
	ran, err := proc.Run(term.leash.Hold(term.T.Context()), proc.Spec{Argv: append([]string{"tmux", "-u", "-S", socket}, args...), Dir: term.Dir, Env: term.Env})
	if err != nil || !ran.Passed() {
		term.T.Fatalf("tmux %q: %v\n%s", args, err, ran.Output)
	}
	return ran.Output
}

func (term *terminal) screen() string { return term.tmux("capture-pane", "-p", "-J") }

// screenPoll is how often the screen is read, and keyPause how long a client is left to take in keys.
const screenPoll, keyPause = 200 * time.Millisecond, 500 * time.Millisecond

// until waits for a condition, and agrees to the dialogs that come meanwhile.
func (term *terminal) until(what string, met func(screen string) bool) {
	term.T.Helper()
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(screenPoll) {
		screen := term.screen()
		if term.agree(screen) {
			continue
		}
		if met(screen) {
			return
		}
		if time.Now().After(deadline) {
			term.T.Fatalf("%s did not come, after %d requests:\n%s", what, len(term.model.requests()), strings.TrimSpace(screen))
		}
	}
}

// agree answers the dialog that a screen shows, and reports whether there was one.
func (term *terminal) agree(screen string) bool {
	for text, keys := range term.dialogs {
		if strings.Contains(screen, text) {
			term.press(keys...)
			return true
		}
	}
	return false
}

// press presses keys, at a person's pace: a dialog ignores those that were on their way when
// it opened, and an Enter that comes with a text is taken for a part of a paste.
func (term *terminal) press(keys ...string) {
	for _, key := range keys {
		time.Sleep(keyPause)
		term.tmux("send-keys", key)
	}
	time.Sleep(keyPause)
}

// see waits until the screen shows a text.
func (term *terminal) see(text string) {
	term.T.Helper()
	term.until(text, func(screen string) bool { return strings.Contains(screen, text) })
}

// enter types a line, and sends it.
func (term *terminal) enter(line string) {
	term.T.Helper()
	term.tmux("send-keys", "-l", line)
	term.see(line)
	term.press("Enter")
}
