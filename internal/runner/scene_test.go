package runner

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/harness/headless"
	"loopx/internal/testenv"
	"loopx/kernel"
)

var check = testenv.Check

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// scene is a repository for runs, on a clock that the test can put forward.
type scene struct {
	t       *testing.T
	options engine.Options
	owner   *engine.Project
	ahead   atomic.Int64
	// told has the events of the last run.
	told []Event
}

func newScene(t *testing.T) *scene {
	env := testenv.Env(t)
	s := &scene{t: t}
	s.options = engine.Options{Dir: testenv.Repo(t, env), Env: env, Clock: s.now}
	var err error
	s.owner, err = wiring.Open(s.options)
	check(t, err)
	t.Cleanup(func() { _ = s.owner.Close() })
	return s
}

func (s *scene) now() time.Time { return time.Now().Round(0).Add(time.Duration(s.ahead.Load())) }

// skipTo puts the clock forward to a time.
func (s *scene) skipTo(at time.Time) { s.ahead.Add(int64(max(at.Sub(s.now()), 0))) }

// start starts a goal whose todos are each done once there is a file of that name.
func (s *scene) start(id string, todos ...string) *engine.Goal {
	s.t.Helper()
	goal := kernel.StartGoal{ID: id, Objective: "Ship " + id}
	for _, todo := range todos {
		goal.Todos = append(goal.Todos, kernel.NewTodo{ID: todo, Text: "Make " + todo, Verify: "test -f " + todo})
	}
	g, _, err := s.owner.StartGoal(s.t.Context(), engine.Start{Goal: goal})
	check(s.t, err)
	return g
}

func (s *scene) do(g *engine.Goal, move kernel.Move) {
	if _, err := g.Apply(s.t.Context(), move); err != nil {
		s.t.Error(err) // it may be called from a worker
	}
}

// works is a script that does the todo in hand.
const works = `echo done >"$LOOPX_TODO_ID"`

func script(id, text string) Agent { return Agent{ID: id, Command: []string{"sh", "-c", text}} }

// played returns an agent whose output is read as a real harness's, and whose program is a script.
func (s *scene) played(id, text string) Agent {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), id)
	check(s.t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o755))
	return Agent{ID: id, Command: []string{path}, Adapter: headless.Find("claude")}
}

// fails is a script that reports its provider's error.
func fails(status string) string {
	return `echo '{"type":"result","is_error":true,"api_error_status":` + status + `,"result":"not now"}'; exit 1`
}

// run runs to its end. A sleep that has an end is skipped, unless the options listen for themselves.
func (s *scene) run(o Options) (Summary, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 50*time.Second) // less than any revisit
	defer cancel()
	o.Project, s.told = s.options, nil
	o.Project.AgentID, o.Pause = o.Agents[0].ID, cmp.Or(o.Pause, time.Millisecond)
	listen := o.Tell
	o.Tell = func(e Event) {
		if s.told = append(s.told, e); listen != nil {
			listen(e)
		} else if e.Kind == Sleeps {
			s.skipTo(e.Until)
		}
	}
	return Run(ctx, o)
}

// turns lists those of the last run as "agent todo outcome".
func (s *scene) turns() (turns []string) {
	for _, e := range s.told {
		if e.Kind == Ended {
			turns = append(turns, e.Agent+" "+e.Todo+" "+string(e.Turn.Outcome))
		}
	}
	return turns
}
