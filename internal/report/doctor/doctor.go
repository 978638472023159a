// Package doctor checks git, the repository and every goal, and mends what it safely can.
package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/view"
	"loopx/internal/engine/wiring"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// oldestGit is the oldest git that has every command and flag that loopx uses.
const oldestGit = "2.32.0"

// Check is one finding of [Run].
type Check struct {
	ID string `json:"id"`
	OK bool   `json:"ok"`
	// Required says that loopx cannot work while it fails. Other failures are warnings.
	Required bool   `json:"required"`
	Detail   string `json:"detail"`
	// Code and Hint are those of the refusal behind a failure.
	Code kernel.Code `json:"error_code,omitempty"`
	Hint string      `json:"hint,omitempty"`
	// Fixed says what was mended.
	Fixed []string `json:"fixed,omitempty"`
}

func failed(id string, err error) Check {
	no := engine.Explain(err)
	return Check{ID: id, Required: true, Detail: no.Message, Code: no.Code, Hint: no.Hint}
}

// nextStep gives the check's hint, unless that is the command which has just been run.
func (c Check) nextStep(fix bool) string {
	switch {
	case !fix && c.Hint == "loopx doctor" && c.Code == kernel.CodeDamaged:
		return "loopx doctor --fix"
	case c.Hint == "loopx doctor", fix && c.Hint == "loopx doctor --fix":
		return "git fsck"
	}
	return c.Hint
}

// Run checks git, PATH, the repository, and every document and the latest moves of
// every goal. With fix, it first mends what it can without losing anything.
func Run(ctx context.Context, options engine.Options, fix bool) []Check {
	if options.Env == nil {
		options.Env = os.Environ()
	}
	checks := slices.Concat([]Check{checkGit(ctx, options.Env), checkPath(options.Env)}, checkProject(ctx, options, fix))
	for i, c := range checks {
		checks[i].Hint = c.nextStep(fix)
	}
	return checks
}

func checkProject(ctx context.Context, options engine.Options, fix bool) []Check {
	p, err := wiring.Open(options)
	if err != nil {
		return []Check{failed("repository", err)}
	}
	defer p.Close()
	checks := []Check{checkRepository(ctx, p, fix), checkRefspecs(ctx, p)}
	if p.Repo().WorkTree != "" {
		if _, err := p.Tree().Snapshot(ctx); err != nil { // every claim and write-back takes one
			checks = append(checks, Check{ID: "working tree", Required: true, Detail: err.Error(), Code: engine.CodeFailed, Hint: "git status"})
		}
	}
	checks = append(checks, checkLanding(ctx, p)...)
	goals, err := p.Goals()
	if err != nil {
		return append(checks, failed("goals", err))
	}
	if len(goals) == 0 {
		checks = append(checks, Check{ID: "goals", Detail: engine.NoGoal, Code: kernel.CodeStateMissing, Hint: engine.StartHint})
	}
	for _, g := range goals {
		checks = append(checks, checkGoal(ctx, g, fix))
	}
	return checks
}

func checkGit(ctx context.Context, env []string) Check {
	c := Check{ID: "git", Required: true, Code: engine.CodeFailed, Hint: "install git " + oldestGit + " or later"}
	ran, err := proc.Run(ctx, proc.Spec{Argv: []string{"git", "version"}, Env: env})
	if err != nil || ran.Exit != 0 {
		c.Detail = "git is not on PATH, or does not run."
		return c
	}
	c.Detail = words.Line(ran.Output, 100)
	var major, minor uint64
	_, _ = fmt.Sscanf(c.Detail, "git version %d.%d", &major, &minor) // what cannot be read is too old
	if semver.Compare(fmt.Sprintf("v%d.%d", major, minor), "v"+oldestGit) < 0 {
		c.Detail += " is too old."
		return c
	}
	return Check{ID: "git", OK: true, Required: true, Detail: c.Detail}
}

// checkPath sees whether an agent that types "loopx" gets this very program.
func checkPath(env []string) Check {
	self, _ := os.Executable() // unknown, it matches nothing below
	c := Check{ID: "path", Detail: "loopx is not on PATH, so agents cannot call it.", Hint: `export PATH=` + proc.Quote(filepath.Dir(self)) + `:"$PATH"`}
	for _, dir := range filepath.SplitList(proc.Getenv(env, "PATH")) {
		found, err := exec.LookPath(filepath.Join(dir, "loopx"))
		if err != nil {
			continue
		}
		theirs, _ := os.Stat(found)
		if ours, _ := os.Stat(self); os.SameFile(ours, theirs) {
			return Check{ID: "path", OK: true, Detail: found}
		}
		c.Detail = "PATH leads to another loopx: " + found
		break
	}
	return c
}

func checkRepository(ctx context.Context, p *engine.Project, fix bool) Check {
	if err := p.Repo().Writable(); err != nil {
		return failed("repository", err)
	}
	probe, err := os.CreateTemp(p.Repo().CommonDir, "loopx-probe-")
	if err != nil {
		return Check{ID: "repository", Code: engine.CodeReadOnly, Detail: p.Root() + " can be read, but this process cannot write its git directory, so it can make no move."}
	}
	_ = probe.Close()
	_ = os.Remove(probe.Name())
	if fix {
		if err := p.Store().Pack(ctx); err != nil {
			return Check{ID: "repository", Code: engine.CodeFailed, Detail: "Packing loopx's objects failed: " + err.Error(), Hint: "git fsck"}
		}
	}
	return Check{ID: "repository", OK: true, Required: true, Detail: p.Root()}
}

// checkRefspecs looks for a fetch refspec that would let git overwrite or prune goals.
func checkRefspecs(ctx context.Context, p *engine.Project) Check {
	goals := "refs/loopx/goals/"
	config, _ := p.Repo().Run(ctx, nil, "config", "--get-regexp", `^remote\..*\.fetch$`) // it fails where there is none
	for line := range strings.Lines(string(config)) {
		key, spec, _ := strings.Cut(strings.TrimSpace(line), " ")
		_, to, _ := strings.Cut(spec, ":")
		if prefix, wild := strings.CutSuffix(to, "*"); wild && strings.HasPrefix(goals, prefix) {
			return Check{
				ID: "refspecs", Hint: proc.QuoteAll("git", "config", "--unset", "--fixed-value", key, spec),
				Detail: fmt.Sprintf("%s is %s, so a fetch can rewind or delete local goals.", key, spec),
			}
		}
	}
	return Check{ID: "refspecs", OK: true, Detail: "no fetch overwrites a goal"}
}

// checkLanding warns of what would keep a run from committing or landing work, and says where
// runs have set work aside.
func checkLanding(ctx context.Context, p *engine.Project) (checks []Check) {
	warn := func(id string, err error) {
		if err != nil {
			c := failed(id, err)
			c.Required = false
			checks = append(checks, c)
		}
	}
	warn("branches", landing.CheckBranchName(p.Repo()))
	if p.Repo().Writable() == nil {
		warn("signing", landing.CheckSigning(ctx, p.Repo()))
	}
	if aside := landing.SetAside(p.Repo()); aside != "" {
		checks = append(checks, Check{ID: "work set aside", OK: true, Detail: aside})
	}
	return checks
}

func checkGoal(ctx context.Context, g *engine.Goal, fix bool) Check {
	id := "goal " + g.ID()
	err := g.Stored().Verify()
	var fixed []string
	if fix && kernel.IsRefusal(err, kernel.CodeDamaged) {
		if fixed, err = g.Stored().Mend(ctx, g.Project().Now()); err == nil {
			err = g.Stored().Verify()
		}
	}
	var about view.About
	if err == nil {
		about, err = view.ReadAbout(g)
	}
	c := Check{ID: id, OK: true, Required: true, Detail: fmt.Sprintf("%s, schema %s, %s", about.State, about.Schema, words.Count(about.Counts.Total(), "todo"))}
	if err != nil {
		c = failed(id, err)
	}
	c.Fixed = fixed
	return c
}
