package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/internal/engine/relay"
	"loopx/internal/git/cloneid"
	"loopx/internal/harness"
	"loopx/internal/proc"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// A runner makes its child's moves. So a child whose sandbox keeps it from .git or
// from the network can still work, and no child ends the turn that it is part of.
const (
	relayVariable = "LOOPX_RELAY"
	maxRelayed    = 64 << 20
)

// relayed is a request on its way to the runner. M is a move, or its data.
type relayed[M any] struct {
	Name    string
	Move    M
	Request Request
	// Ran is how each of the request's commands ended. They run in the child's sandbox.
	Ran []proc.Result
	// ReadOnly says that the child cannot write .git, and so cannot commit.
	ReadOnly bool
}

// relayAnswer is the runner's reply.
type relayAnswer struct {
	Result  Result
	Refusal *Refusal `yaml:",omitempty"`
}

// relayName starts the name of the directory in which this goal and actor are served.
func (g *Goal) relayName() string {
	return "loopx-turn-" + ShortHash(g.project.repo.CommonDir, g.ID(), g.project.who.id) + "-"
}

// relayNotePath returns the path of a file that names that directory, for an MCP server to
// which its client passes only the variables that it was told to.
func (g *Goal) relayNotePath() string {
	return g.project.repo.Path("runs", g.ID(), "relay-"+ShortHash(g.project.who.id))
}

// relayDir returns the directory at which the runner whose child this process is listens, or "".
func (g *Goal) relayDir() string {
	p := g.project
	dir := proc.Getenv(p.options.Env, relayVariable)
	if dir == "" && p.options.Confined && p.Getenv(harness.RunVariable) != "" {
		noted, _ := os.ReadFile(g.relayNotePath()) // absent outside a turn
		dir = string(noted)
	}
	if dir == "" || !strings.HasPrefix(filepath.Base(dir), g.relayName()) || !relay.Listening(dir) {
		return ""
	}
	return dir
}

// UnderRunner reports whether this process is part of a runner's turn on the goal.
func (g *Goal) UnderRunner() bool { return g.relayDir() != "" }

// relay hands a request to the runner whose child this process is, and reports
// whether there is one.
func (g *Goal) relay(ctx context.Context, r Request) (result Result, taken bool, err error) {
	if r.Move == nil || r.Move.Traits().Relay != kernel.ByRunner || !g.project.store.KnowsMove(r.Move.Name()) {
		return result, false, nil
	}
	dir := g.relayDir()
	if dir == "" {
		return result, false, nil
	}
	question, err := g.encodeRequest(ctx, r)
	if err != nil {
		return result, true, err
	}
	data, err := relay.Ask(ctx, dir, question)
	var answer relayAnswer
	if err == nil {
		err = yamldoc.Decode(data, maxRelayed, &answer)
	}
	if answer.Refusal != nil {
		err = answer.Refusal
	}
	return answer.Result, !errors.Is(err, relay.ErrAbsent), err
}

func (g *Goal) encodeRequest(ctx context.Context, r Request) ([]byte, error) {
	c, err := g.prepare(ctx, r)
	if err != nil {
		return nil, err
	}
	p := g.project
	q := relayed[kernel.Move]{Name: r.Move.Name(), Move: c.change.Move, Request: c.request, Ran: make([]proc.Result, len(r.Runs))}
	q.Request.Move, q.Request.Files = nil, nil
	for _, name := range r.Files {
		if !filepath.IsAbs(name) {
			name = filepath.Join(p.options.Dir, name)
		}
		q.Request.Files = append(q.Request.Files, name)
	}
	for i, line := range r.Runs {
		if strings.TrimSpace(line) != "" && !r.DryRun {
			q.Ran[i], err = c.runOwn(ctx, kernel.Command{Run: p.Paths().Command(line), Author: p.who.id})
			if err != nil {
				return nil, err
			}
		}
	}
	probe, err := os.OpenFile(p.repo.Path(cloneid.File), os.O_WRONLY, 0)
	q.ReadOnly = err != nil
	if !q.ReadOnly {
		_ = probe.Close()
	}
	return yamldoc.Encode(q)
}

// ranKey holds, in a context, how the commands of a relayed request ended.
type ranKey struct{}

// runOrRecall runs the request's command at an index, unless a runner's child has.
func (c *call) runOrRecall(ctx context.Context, i int, command kernel.Command) (proc.Result, error) {
	if ran, _ := ctx.Value(ranKey{}).([]proc.Result); i < len(ran) {
		return ran[i], nil
	}
	return c.runOwn(ctx, command)
}

// ChildMove makes a move for a runner's child. readOnly says that the child cannot write .git.
type ChildMove func(ctx context.Context, r Request, readOnly bool) (Result, error)

// ServeChild listens for the requests of a runner's child. It returns the variable
// that leads the child here, and a function that ends the listening.
func (g *Goal) ServeChild(ctx context.Context, move ChildMove) (variable string, stop func(), err error) {
	listener, err := relay.Listen(proc.Getenv(g.project.options.Env, "TMPDIR"), g.relayName(), func(question []byte) []byte {
		result, err := g.answerChild(ctx, question, move)
		answer := relayAnswer{Result: result}
		if err != nil {
			answer.Refusal = Explain(err)
		}
		data, _ := yamldoc.Encode(answer) // it holds plain data only
		return data
	})
	if err != nil {
		return "", nil, err
	}
	if err := g.project.repo.WriteLocal(g.relayNotePath(), []byte(listener.Dir), false); err != nil {
		listener.Close()
		return "", nil, err
	}
	return relayVariable + "=" + listener.Dir, listener.Close, nil
}

func (g *Goal) answerChild(ctx context.Context, question []byte, move ChildMove) (Result, error) {
	var q relayed[yaml.Node]
	err := yamldoc.Decode(question, maxRelayed, &q)
	if err == nil {
		q.Request.Move, err = g.project.store.DecodeMove(q.Name, &q.Move)
	}
	if err != nil {
		return Result{}, err
	}
	if len(q.Ran) != len(q.Request.Runs) {
		return Result{}, kernel.Refuse(kernel.CodeInvalid, "", "A runner runs no command for its child, and this request does not say how each of its own ended.")
	}
	if q.ReadOnly {
		q.Request.Sandbox = cmp.Or(q.Request.Sandbox, UnknownSandbox)
	}
	return move(context.WithValue(ctx, ranKey{}, q.Ran), q.Request, q.ReadOnly)
}
