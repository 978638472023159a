package soak

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// part is what the agents do on one todo.
type part struct {
	// Steps is how many turns it takes, each of which adds a line to its file.
	Steps int
	// Takes is how long a turn works.
	Takes time.Duration
	// The first turn may ask the owner, or hang. Every turn may leave a process running.
	Asks, Hangs, Litters bool
}

// trouble keeps an agent from its provider for a time.
type trouble struct {
	Agent, Kind string
	From, To    time.Time
}

func (t trouble) holds(agent string, at time.Time) bool {
	return t.Agent == agent && !at.Before(t.From) && at.Before(t.To)
}

// entry is a line of the journal, in which agents say what they do. It is the truth that loopx's state is held to.
type entry struct {
	At                     time.Time
	Turn, Run, Actor, Todo string
	What                   string
	// Amount is a step's number, or the tokens that were used.
	Amount int
}

// agent is one turn of a stand-in for a client: this program, under that client's name.
type agent struct {
	name, dir string
	entry
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func appendTo(path, line string) {
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644))
	defer file.Close()
	must(file.WriteString(line + "\n"))
}

func (a *agent) note(what string, amount int) {
	a.At, a.What, a.Amount = time.Now(), what, amount
	appendTo(filepath.Join(a.dir, "journal"), string(must(json.Marshal(a.entry))))
}

// isFirst reports whether no turn on the todo has asked this before.
func (a *agent) isFirst(what string) bool {
	return os.Mkdir(filepath.Join(a.dir, a.Todo+"."+what), 0o755) == nil
}

func actAs(name string) {
	goal, todo := os.Getenv("LOOPX_GOAL_ID"), os.Getenv("LOOPX_TODO_ID")
	if todo == "" { // it is asked for its help
		return
	}
	a := &agent{name, os.Getenv("SOAK_DIR"), entry{Turn: fmt.Sprint(rand.Uint64()), Run: os.Getenv("SOAK_RUN"), Actor: os.Getenv("LOOPX_AGENT_ID"), Todo: goal + "-" + todo}}
	script, err := os.Open(filepath.Join(a.dir, a.Todo))
	if err != nil { // the todo that a goal starts with
		appendTo(a.Todo+".txt", a.Turn)
		check(exec.Command("loopx", "todo", "complete", "--no-follow-up").Run())
		return
	}
	defer script.Close()
	var p part
	check(json.NewDecoder(script).Decode(&p))
	if syscall.Flock(int(script.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		a.note("overlap", 0)
	}
	a.failIfDown()
	if p.Litters {
		litter := exec.Command("sleep", "3600")
		litter.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		check(litter.Start())
	}
	switch {
	case p.Hangs && a.isFirst("hang"):
		a.note("hang", 0)
		time.Sleep(time.Hour)
	case p.Asks && a.isFirst("ask"):
		check(exec.Command("loopx", "gate", "add", "Which way?", "--gate-id", "about-"+todo, "--blocks", todo).Run())
		a.note("asked", 0)
	default:
		a.work(p)
	}
	a.failIfDown()
	a.bill()
}

func (a *agent) work(p part) {
	for end := time.Now().Add(p.Takes); time.Now().Before(end); time.Sleep(min(time.Until(end), 100*time.Millisecond)) {
		a.note("working", 0)
		a.print(`{"type":"assistant","message":{"content":[{"type":"text","text":"Working."}]}}`, `{"type":"item.completed","item":{"type":"agent_message","text":"Working."}}`)
	}
	a.note("working", 0)
	earlier, _ := os.ReadFile(a.Todo + ".txt") // absent before the first step
	if step := bytes.Count(earlier, []byte("\n")) + 1; step <= p.Steps {
		a.note("writing", step)
		appendTo(a.Todo+".txt", fmt.Sprint(step, " ", a.Turn))
		a.note("wrote", step)
	}
}

// print prints an event as this client would.
func (a *agent) print(claude, codex string) {
	if a.name == "codex" {
		claude = codex
	}
	fmt.Println(claude)
}

// bill reports the turn's use. Only claude tells a cost, which is a cent for each token.
func (a *agent) bill() {
	tokens := 1 + rand.IntN(999)
	a.note("billing", tokens)
	a.print(fmt.Sprintf(`{"type":"result","total_cost_usd":%d.%02d,"usage":{"input_tokens":%d}}`, tokens/100, tokens%100, tokens),
		fmt.Sprintf(`{"type":"turn.completed","usage":{"input_tokens":%d}}`, tokens))
	a.note("billed", tokens)
}

func (a *agent) failIfDown() {
	var troubles []trouble
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(a.dir, "troubles"))), &troubles))
	i := slices.IndexFunc(troubles, func(t trouble) bool { return t.holds(a.name, time.Now()) })
	if i < 0 {
		return
	}
	t := troubles[i]
	a.note(t.Kind, 0)
	if t.Kind == "limit" { // only claude tells when that ends
		a.print(fmt.Sprintf(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":%d}}`, t.To.Unix()), "")
	}
	status, text, _ := strings.Cut(map[string]string{"limit": "429 You have hit your usage limit.", "outage": "529 Overloaded", "login": "401 Unauthorized"}[t.Kind], " ")
	a.print(fmt.Sprintf(`{"type":"result","is_error":true,"api_error_status":%s,"result":%q}`, status, text),
		fmt.Sprintf(`{"type":"turn.failed","error":{"message":"unexpected status %s %s"}}`, status, text))
	os.Exit(1)
}
