package share

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"loopx/internal/testenv"
	"loopx/internal/testenv/e2e"
)

// lineName is the URL of each machine's remote: a link in its own git directory, so that a copy has a line of its own.
const lineName = ".git/line.git"

// machine is one clone, whose own line to the server can be cut.
type machine struct {
	e2e.Shell
	random *rand.Rand
	server *server
	// usual is how long its last command took, within which a kill falls.
	usual time.Duration
	// promised holds the unique text of each move that loopx acknowledged.
	promised []string
	kills    int
	// more, if set, returns a command to be run in place of a step's usual one, or nil.
	more func() []string
}

func (m *machine) connect(up bool) {
	line := filepath.Join(m.Dir, lineName)
	if _ = os.Remove(line); up {
		_ = os.Symlink(m.server.Dir, line) // the final sync shows a line that stays down
	}
}

// step makes one random move, and now and then kills it.
func (m *machine) step(mark string) {
	if m.random.IntN(5) == 0 {
		m.connect(m.random.IntN(5) < 3)
	}
	todo := fmt.Sprintf("t%d", m.random.IntN(6))
	commands := [][]string{
		{"todo", "add", mark}, {"todo", "add", mark, "--todo-id", "s" + todo}, {"todo", "add", mark, "--after", todo},
		{"todo", "claim"}, {"todo", "claim", "--resume"}, {"todo", "claim", todo},
		{"todo", "update", "--note", mark}, {"todo", "update", todo, "--note", mark},
		{"todo", "complete", "--note", mark, "--evidence", "did it"}, {"todo", "complete", todo, "--note", mark, "--evidence", "did it"},
		{"todo", "release"}, {"todo", "reopen", todo}, {"quota", "spend-slot"}, {"sync"},
		{"gate", "add", mark, "--blocks", todo, "--gate-id", "on-" + todo}, {"gate", "answer", "on-" + todo, "go on"},
	}
	args := commands[m.random.IntN(len(commands))]
	faults := []string{"failed", "state_damaged", "goal_mismatch", "usage", "remote_rewritten"}
	if m.more != nil {
		faults = faults[:len(faults)-1] // a deleted ref may come back without this machine's moves
		if other := m.more(); other != nil {
			args = other
		}
	}
	var stdout bytes.Buffer
	cmd := m.Command(append([]string{"--json"}, args...)...)
	cmd.Stdout = &stdout
	began := time.Now()
	if err := cmd.Start(); err != nil {
		m.T.Error(err)
		return
	}
	if part := m.random.Float64(); m.random.IntN(4) == 0 {
		defer time.AfterFunc(time.Duration(part*float64(m.usual)), func() { _ = cmd.Process.Kill() }).Stop()
	}
	_ = cmd.Wait() // its output tells how it ended
	r := e2e.Result{Stdout: stdout.String()}
	switch code := r.Get("error_code"); {
	case cmd.ProcessState.ExitCode() < 0:
		m.kills++
		return
	case slices.Contains(faults, code), r.Get("ok") == "":
		m.T.Errorf("%q: %s", args, r.Stdout)
	case r.Get("changed") == "true" && slices.Contains(args, mark):
		m.promised = append(m.promised, mark)
	}
	m.usual = time.Since(began)
}

// simulation returns a team of n machines, on a server that now and then loses an answer.
func simulation(t *testing.T, seed uint64, n int) (*server, []e2e.Shell, []*machine) {
	s := directory(t)
	clones := team(s, n, "t0", "t1", "t2", "t3", "t4", "t5")
	clones[0].OK("goal", "edit", "--idle-turns", "1000", "--max-turns", "1000")
	machines := make([]*machine, n)
	for i, sh := range clones {
		sh.Git("remote", "set-url", "origin", lineName)
		machines[i] = &machine{Shell: sh, random: rand.New(rand.NewPCG(seed, uint64(i))), server: s}
		machines[i].connect(true)
		check(t, os.Remove(filepath.Join(sh.Dir, ".git/loopx/links/g.json"))) // it names the old URL
		sh.OK("sync")
	}
	// One push in eight arrives, and its answer does not.
	s.hook("reference-transaction", `read -r old new ref; case $new in [01]*) `+killOnceCommitted+`;; esac`)
	return s, clones, machines
}

// seenPart is how an answer quotes what its maker knew of the gate.
var seenPart = regexp.MustCompile(`hash: \S+\s+text: `)

// timesMade counts the moves with a mark in a log, or among those that were kept.
func timesMade(mark, text string) int {
	text = seenPart.ReplaceAllString(text, "")
	return len(regexp.MustCompile(` (text|note|question): `+mark).FindAllString(text, -1)) // a subject or a note may quote it too
}

// The seed fixes each machine's moves, partitions and kills. How the machines interleave is left to the system.
func TestMachinesWithPartitionsAndKillsConverge(t *testing.T) {
	for seed := range uint64(size(3, 1)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, clones, machines := simulation(t, seed, 4)
			eachAtOnce(clones, func(i int, agent e2e.Shell) {
				machines[i].Shell = agent
				for step := range size(60, testenv.Size(20, 40)) {
					machines[i].step(fmt.Sprintf("mark-%d-%d-end", i, step))
				}
				machines[i].connect(true)
			})
			converge(s, clones...)

			log := s.Git("log", "--format=%B", goalRef)
			promised, aside, kills := 0, 0, 0
			for _, m := range machines {
				m.OK("doctor")
				kept := m.OK("sync", "--kept", "--limit", "0").Stdout
				for _, mark := range m.promised {
					made, isKept := timesMade(mark, log), timesMade(mark, kept) > 0
					if made > 1 || (made == 1) == isKept {
						t.Errorf("%s was made %d times, and is kept: %t", mark, made, isKept)
					}
					aside += 1 - made
				}
				promised, kills = promised+len(m.promised), kills+m.kills
			}
			if t.Logf("%d commits, %d marked moves acknowledged, %d of them set aside, %d kills", strings.Count(log, "\nLoopx-Op: "), promised, aside, kills); promised == 0 || kills == 0 {
				t.Error("the simulation did too little")
			}
		})
	}
}

// In each round the machines run the same few effects among their other moves. One sleeps through
// the first half. Then another is copied, the remote's ref is deleted, and the sleeper wakes to repeat
// all that was sent. Some rounds lose the ref again at work. At the end the owner does as the gate asks.
func TestMachinesWithALostRefAndCopiesConvergeAndDoubleNoEffect(t *testing.T) {
	t.Parallel()
	for seed := range uint64(size(5, 1)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, _, machines := simulation(t, seed, 3)
			sent, steps, approved := filepath.Join(t.TempDir(), "sent"), size(15, 5), 0
			check(t, os.WriteFile(sent, nil, 0o666))
			for i, m := range machines {
				m.Shell = m.As(fmt.Sprint("agent", i)).With("SENT=" + sent)
			}
			for round := range size(4, 2) {
				// play has the machines take their steps at once, while meanwhile runs.
				play := func(half string, players []*machine, meanwhile func()) {
					var all sync.WaitGroup
					for i, m := range players {
						m.more = func() []string { return randomEffect(m.random, round) }
						all.Go(func() {
							for step := range steps {
								m.step(fmt.Sprintf("mark-%d%s-%d-%d-end", round, half, i, step))
							}
						})
					}
					meanwhile()
					all.Wait()
				}
				asleep, original := machines[round], machines[round+1]
				play("a", slices.Delete(slices.Clone(machines), round, round+1), func() {})
				machines = append(machines, &machine{Shell: copyOf(original.Shell, round%2 == 1), random: rand.New(rand.NewPCG(seed, original.random.Uint64())), server: s})
				s.deleteRef()
				for _, key := range strings.Fields(readFile(t, sent)) {
					asleep.Run(effectCommand(key, "%s")...)
				}
				usual := original.usual
				play("b", machines, func() {
					if round%2 == 1 {
						time.Sleep(usual)
						s.deleteRef()
					}
				})
				approved += recoverFromLoss(s, machines)
			}

			lines := strings.Fields(readFile(t, sent))
			if distinct := slices.Compact(slices.Sorted(slices.Values(lines))); len(distinct) != len(lines) {
				t.Errorf("an effect was doubled: %q", lines)
			}
			known := strings.Split(machines[0].OK("effect", "list", "--limit", "0").Get("effects.*.key"), ",")
			for _, key := range lines {
				equal(t, "the goal knows of "+key, slices.Contains(known, key), true)
			}
			log, kept, promised := s.Git("log", "--format=%B", goalRef), "", []string{}
			for _, m := range machines {
				kept, promised = kept+m.OK("sync", "--kept", "--limit", "0").Stdout, append(promised, m.promised...)
			}
			for _, mark := range promised {
				if made := timesMade(mark, log); made > 1 || made+timesMade(mark, kept) == 0 {
					t.Errorf("%s was made %d times, and is kept %d times", mark, made, timesMade(mark, kept))
				}
			}
			if t.Logf("%d machines, %d effects, %d losses approved, %d marked moves acknowledged", len(machines), len(lines), approved, len(promised)); len(lines) == 0 || approved == 0 {
				t.Error("the simulation did too little")
			}
		})
	}
}

// randomEffect returns, half of the time, a command that appends a key to $SENT: at once,
// slowly, or from a child that outlives its failure.
func randomEffect(random *rand.Rand, round int) []string {
	if random.IntN(2) == 0 {
		return nil
	}
	key := fmt.Sprintf("k%d-%d", round, random.IntN(6))
	script := []string{"%s", "sleep 0.1; %s", "(sleep 0.2; %s) & exit 1"}[random.IntN(3)]
	return effectCommand(key, script)
}

// effectCommand returns the arguments of an effect whose script appends its key at %s.
func effectCommand(key, script string) []string {
	return []string{"effect", "run", "--key", key, "--readback", "grep -qx " + key + " $SENT", "--", "sh", "-c", fmt.Sprintf(script, "echo "+key+" >>$SENT")}
}

// recoverFromLoss restores from every machine, lets effects start again, and returns how many gates that took.
func recoverFromLoss(s *server, machines []*machine) (approved int) {
	var owners []e2e.Shell
	for _, m := range machines {
		m.connect(true)
		owners = append(owners, m.As(""))
		m.As("").OK("sync", "--restore")
	}
	owners[0].Run("effect", "run", "--key", "ask-"+s.head(), "--", "true")
	for id := range strings.SplitSeq(owners[0].OK("gate", "list", "--pending", "--limit", "0").Get("gates.*.gate_id"), ",") {
		if strings.HasPrefix(id, "unknown-history-") {
			owners[0].OK("gate", "answer", id, "approve")
			approved++
		}
	}
	converge(s, owners...)
	return approved
}
