package activity

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"loopx/internal/git/gitdb"
	"loopx/internal/testenv"
	"loopx/internal/text/words"
)

func newRepo(t *testing.T) *gitdb.Repo {
	t.Parallel()
	env := testenv.Env(t)
	repo, err := gitdb.Discover(testenv.Repo(t, env), env)
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func texts(t *testing.T, repo *gitdb.Repo, filter Filter, limit int) (texts []string, more bool) {
	r := NewReader(repo, filter)
	defer r.Close()
	entries, more, err := r.Latest(limit)
	if err != nil {
		t.Fatal(err)
	}
	return words.Each(entries, func(e Entry) string { return e.Text }), more
}

func TestTheLogIsCappedAndKeepsTheLatestInOrder(t *testing.T) {
	repo := newRepo(t)
	log := Open(repo)
	log.maxFile = 100 << 10
	const count = 3000
	for n := range count {
		log.Add(Entry{GoalID: "g", TodoID: strconv.Itoa(n % 2), AgentID: "a", Kind: Begins, Text: strconv.Itoa(n)})
	}
	all, _ := texts(t, repo, Filter{}, 0)
	if len(all) < count/4 || len(all) == count {
		t.Fatalf("%d entries are kept", len(all))
	}
	for i, text := range all {
		if want := strconv.Itoa(count - len(all) + i); text != want {
			t.Fatalf("entry %d is %s, want %s", i, text, want)
		}
	}
	if got, more := texts(t, repo, Filter{GoalID: "g", TodoID: "0"}, 2); !slices.Equal(got, []string{"2996", "2998"}) || !more {
		t.Errorf("the last of one todo are %v, with more: %v", got, more)
	}
	if _, found := Last(repo, Filter{AgentID: "a"}, time.Now().Add(time.Hour)); found {
		t.Error("an earlier turn's entry is taken for the last")
	}
	current, _ := paths(repo)
	if info, err := os.Stat(current); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestAFollowerMissesNothingOfSeveralWritersAcrossATurnOver(t *testing.T) {
	repo := newRepo(t)
	r := NewReader(repo, Filter{})
	defer r.Close()
	if _, _, err := r.Latest(1); err != nil {
		t.Fatal(err)
	}
	const writers, each = 3, 200
	var wg sync.WaitGroup
	defer wg.Wait()
	write := func(from, to int) {
		for w := range writers {
			wg.Go(func() {
				log := Open(repo)
				log.maxFile = 50 << 10
				for n := from; n < to; n++ {
					log.Add(Entry{AgentID: strconv.Itoa(w), Kind: Notes, Text: strconv.Itoa(n)})
				}
			})
		}
		wg.Wait()
	}
	write(0, 1)
	ctx, done := context.WithTimeout(t.Context(), 2*time.Minute)
	defer done()
	next, seen := map[string]int{}, 0
	err := r.Follow(ctx, func(e Entry) error {
		if e.Text != strconv.Itoa(next[e.AgentID]) {
			t.Errorf("writer %s's entry %s came for %d", e.AgentID, e.Text, next[e.AgentID])
		}
		next[e.AgentID]++
		switch seen++; seen {
		case 1:
			write(1, each)
		case writers * each:
			done()
		}
		return nil
	})
	_, former := paths(repo)
	if _, absent := os.Stat(former); err != nil || absent != nil || seen != writers*each {
		t.Errorf("it saw %d entries: %v, %v", seen, err, absent)
	}
}

func TestAKeyThatComesALineAtATimeIsMasked(t *testing.T) {
	repo := newRepo(t)
	log := Open(repo)
	secret := make([]byte, 4*ed25519.PrivateKeySize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(secret)
	lines := strings.Split(strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))), "\n")
	for _, line := range append(lines, "and on \x1b[2J") {
		log.Add(Entry{AgentID: "a", Kind: "prints", Text: line})
		log.Add(Entry{AgentID: "b", Kind: "prints", Text: "a peer's line"})
	}
	got, _ := texts(t, repo, Filter{AgentID: "a"}, 0)
	for _, line := range lines[1 : len(lines)-1] {
		if strings.Contains(strings.Join(got, "\n"), line) {
			t.Errorf("the log has %s", line)
		}
	}
	if last := got[len(got)-1]; last != `and on \u001b[2J` {
		t.Errorf("what follows the key is %q", last)
	}
}

func TestAFloodIsThinnedAndHalfALineHidesNoTurn(t *testing.T) {
	repo := newRepo(t)
	log := Open(repo)
	const count = 2000
	for range count {
		log.Add(Entry{AgentID: "a", Kind: "prints", Text: strings.Repeat("word ", 1000)})
	}
	log.Add(Entry{AgentID: "a", Kind: Ends, Text: "done"})
	got, _ := texts(t, repo, Filter{}, 0)
	if len(got) > count/2 || len(got[0]) > maxText || got[len(got)-1] != "done" || !strings.Contains(strings.Join(got, "\n"), " left out") {
		t.Errorf("%d entries are kept, and the last is %q", len(got), got[len(got)-1])
	}
	current, _ := paths(repo)
	if err := os.WriteFile(current, []byte(`{"at":"20`), 0o600); err != nil {
		t.Fatal(err)
	}
	log.Add(Entry{AgentID: "a", Kind: Begins, Text: "next"})
	if got, _ := texts(t, repo, Filter{}, 0); !slices.Equal(got, []string{"next"}) {
		t.Errorf("after half a line the log has %q", got)
	}
}
