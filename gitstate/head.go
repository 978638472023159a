package gitstate

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"strings"

	"loopx/internal/git/gitdb"
)

// The last head written is noted outside the refs, so that a ref which was deleted
// or rewound by hand is noticed, and can be put back.
const notesDir = "heads"

func notedGoals(repo *gitdb.Repo) (ids []string) {
	entries, _ := os.ReadDir(repo.Path(notesDir)) // none is noted before the first write
	for _, entry := range entries {
		if validID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

func (g *Goal) notePath() string { return g.repo.Path(notesDir, g.ID) }

// lastWrittenHead returns the last head written in this clone, or "" if that is not known.
func (g *Goal) lastWrittenHead() gitdb.ID { return readNote(g.notePath()) }

func readNote(path string) gitdb.ID {
	data, _ := os.ReadFile(path) // an unreadable note is none
	id := strings.TrimSpace(string(data))
	if raw, err := hex.DecodeString(id); err != nil || len(raw) != 20 && len(raw) != 32 {
		return ""
	}
	return gitdb.ID(id)
}

// noteHead records a head. The ref is the truth, so a note that lags does no harm.
func (g *Goal) noteHead(head gitdb.ID) { _ = g.repo.WriteLocal(g.notePath(), []byte(head+"\n"), false) }

// head reads the goal's ref, and refuses one that has lost moves made here.
func (g *Goal) head() (gitdb.ID, error) {
	noted := g.lastWrittenHead() // noted after the ref moves, so read first it is never ahead
	head, err := g.repo.Ref(g.Ref())
	switch {
	case errors.Is(err, gitdb.ErrDamaged):
		return "", g.damaged("%s.", err)
	case err != nil:
		return "", err
	case noted == "" || noted == head || head != "" && g.descends(head, noted):
		return head, nil
	case g.lastWrittenHead() != noted: // a sync has just replayed the queue
		return g.head()
	}
	what := "was rewound or rewritten"
	if head == "" {
		what = "was deleted"
	}
	if _, err := g.repo.Commit(noted); err != nil {
		return "", g.damaged("%s %s, and the last commit made here, %.12s, cannot be read: git gc may have pruned it. "+
			"Fetch the goal from another clone or a bundle, or give those moves up by removing the file %s.", g.Ref(), what, noted, g.notePath())
	}
	return "", g.damaged("%s %s, and lacks moves made here, up to commit %.12s. If that was meant, remove the file %s.",
		g.Ref(), what, noted, g.notePath())
}

// descends reports whether commit is ancestor, or comes after it.
func (g *Goal) descends(commit, ancestor gitdb.ID) bool {
	// As a rule it is a few moves behind, and no process is needed.
	for id, left := commit, 64; left > 0; left-- {
		if id == ancestor {
			return true
		}
		c, err := g.repo.Commit(id)
		if err != nil || len(c.Parents) == 0 {
			break
		}
		id = c.Parents[0]
	}
	// After a large fetch every read asks the same until the next write, so git's yes is kept.
	path, pair := g.repo.Path("descents", g.ID), string(commit+" "+ancestor+"\n")
	if kept, _ := os.ReadFile(path); string(kept) == pair { // it is only a cache
		return true
	}
	_, err := g.repo.Run(context.Background(), nil, "merge-base", "--is-ancestor", string(ancestor), string(commit))
	if err == nil {
		_ = g.repo.WriteLocal(path, []byte(pair), false)
	}
	return err == nil
}

// Head returns the id of the goal's latest commit. It is cheap enough to poll.
func (g *Goal) Head() (string, error) {
	head, err := g.repo.Ref(g.Ref())
	return string(head), err
}
