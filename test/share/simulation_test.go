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
	"testing"
	"time"

	"loopx/internal/testenv/e2e"
)

// machine is one clone, whose own line to the server can be cut.
type machine struct {
	e2e.Shell
	random *rand.Rand
	server *server
	line   string
	// usual is how long its last command took, within which a kill falls.
	usual time.Duration
	// promised holds the unique text of each move that loopx acknowledged.
	promised []string
	kills    int
}

func (m *machine) connect(up bool) {
	if _ = os.Remove(m.line); up {
		_ = os.Symlink(m.server.Dir, m.line) // the final sync shows a line that stays down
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
	var stdout bytes.Buffer
	cmd := m.Command(append(args, "--json")...)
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
	case slices.Contains([]string{"failed", "state_damaged", "remote_rewritten", "goal_mismatch", "usage"}, code), r.Get("ok") == "":
		m.T.Errorf("%q: %s", args, r.Stdout)
	case r.Get("changed") == "true" && slices.Contains(args, mark):
		m.promised = append(m.promised, mark)
	}
	m.usual = time.Since(began)
}

// The seed fixes each machine's moves, partitions and kills. How the machines interleave is left to the system.
func TestMachinesWithPartitionsAndKillsConverge(t *testing.T) {
	for seed := range uint64(size(3, 1)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := directory(t)
			clones := team(s, 4, "t0", "t1", "t2", "t3", "t4", "t5")
			clones[0].OK("goal", "edit", "--idle-turns", "1000", "--max-turns", "1000")
			// One push in eight arrives, and its answer does not.
			s.hook("reference-transaction", `read -r old new ref; case $new in [01]*) `+killOnceCommitted+`;; esac`)
			machines := make([]*machine, len(clones))
			for i, sh := range clones {
				machines[i] = &machine{random: rand.New(rand.NewPCG(seed, uint64(i))), server: s, line: filepath.Join(t.TempDir(), "line.git")}
				sh.Git("remote", "set-url", "origin", machines[i].line)
				machines[i].connect(true)
			}
			eachAtOnce(clones, func(i int, agent e2e.Shell) {
				machines[i].Shell = agent
				for step := range size(60, 40) {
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
					inData := regexp.MustCompile(` (text|note|question): ` + mark) // a subject or a note may quote it too
					made := len(inData.FindAllString(log, -1))
					if made > 1 || (made == 1) == inData.MatchString(kept) {
						t.Errorf("%s was made %d times, and is kept: %t", mark, made, inData.MatchString(kept))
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
