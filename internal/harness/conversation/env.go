package conversation

import (
	"cmp"
	"strconv"

	"loopx/internal/engine"
	"loopx/internal/harness"
	"loopx/internal/proc"
)

// Env is a process's environment.
type Env []string

// Get returns the last value of a variable.
func (e Env) Get(name string) string { return proc.Getenv(e, name) }

// Caller returns the conversation that the environment shows. A runner's child is
// none: the runner takes its turns.
func (e Env) Caller(terminal bool) Caller {
	if e.UnderRunner() {
		return Caller{}
	}
	name, id := harness.Detect(e.Get, terminal)
	return Caller{Harness: name, ID: id, Name: e.Get("LOOPX_AGENT_ID")}
}

// UnderRunner reports whether the process descends from "loopx run".
func (e Env) UnderRunner() bool { return e.Get(harness.RunVariable) != "" }

// Todo returns the todo that is meant: the one named, else the one that a runner gave its child.
func (e Env) Todo(named string) string { return cmp.Or(named, e.Get("LOOPX_TODO_ID")) }

// Fence returns the fence that a runner gave its child for this todo, or zero.
func (e Env) Fence(todo string) int {
	if todo == "" || todo != e.Get("LOOPX_TODO_ID") {
		return 0
	}
	fence, _ := strconv.Atoi(e.Get("LOOPX_FENCE")) // none is zero
	return fence
}

// Options open a project from outside an agent's sandbox, as that agent: never as
// the owner, and never as a conversation whose markers were merely inherited.
func (e Env) Options(dir, agent, conversation string) engine.Options {
	env := proc.EnvWithout(e, harness.Variables()...)
	return engine.Options{Dir: dir, Env: append(env, "LOOPX_AGENT_ID="+agent), Conversation: conversation, Confined: true}
}
