package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"loopx/kernel"
)

const gitConfig = `[user]
	name = replay
	email = replay@loopx.invalid
[gc]
	auto = 0
[maintenance]
	auto = false
`

// clone is the scratch repository in which commits are played. Once a command has failed
// it runs no other, and err says why.
type clone struct {
	options
	home, dir string
	err       error
}

// try runs a command in the clone. It returns what that printed, even if it failed, and
// the processor time that it and its children took.
func (c *clone) try(name string, args ...string) (output string, cpu time.Duration, err error) {
	if c.err != nil {
		return "", 0, c.err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, &stdout, &stderr
	cmd.Env = []string{"HOME=" + c.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%s %q: %w\n%s%s", filepath.Base(name), args, err, &stdout, &stderr)
	}
	if cmd.ProcessState != nil {
		cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return strings.TrimSpace(stdout.String()), cpu, err
}

// run runs a command that must succeed, and returns what it printed.
func (c *clone) run(name string, args ...string) (output string) {
	output, _, c.err = c.try(name, args...)
	return output
}

// prepare makes the clone, with a goal, as the project was before the commits that it returns.
func (c *clone) prepare() ([]string, error) {
	source, err := filepath.Abs(c.gitDir)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(c.home, ".gitconfig"), []byte(gitConfig), 0o600); err != nil {
		return nil, err
	}
	c.err = os.Mkdir(c.dir, 0o700)
	limit := strconv.Itoa(c.count + 1)
	commits := strings.Fields(c.run("git", "-C", source, "rev-list", "--first-parent", "--reverse", "--max-count="+limit, "--end-of-options", c.last, "--"))
	if c.err != nil {
		return nil, c.err
	}
	if len(commits) <= c.count {
		return nil, fmt.Errorf("only %d commits up to %s have a parent; give a COUNT of at most that", len(commits)-1, c.last)
	}
	c.run("git", "clone", "--quiet", "--shared", "--no-checkout", source, ".")
	c.run("git", "remote", "remove", "origin")
	c.run("git", "checkout", "--quiet", "-B", "replay", commits[0])
	c.run("sh", "-c", c.setup)
	c.run(c.binary, "start-goal", "--goal-text", "Repeat the project's history", "--todo", "Keep the goal open")
	c.run(c.binary, "quota", "set", "--slots", limit)
	return commits[1:], c.err
}

// play has an agent bring the working tree to a commit's, as the work on one todo. If the
// agent does not commit that, the owner does once the todo has ended.
func (c *clone) play(commit string, agentCommits bool) (result, error) {
	id := commit[:10]
	r := result{
		commit:  id,
		subject: c.run("git", "log", "-1", "--format=%s", commit),
		class:   classify(strings.Split(c.run("git", "diff", "--name-only", "--no-renames", "-z", commit+"^", commit), "\x00")),
	}
	c.run(c.binary, "todo", "add", "Repeat "+id, "--todo-id", id, "--verify", c.check)
	c.run(c.binary, "todo", "claim", id, "--agent-id", "agent")
	c.run("git", "read-tree", "--reset", "-u", commit)
	if agentCommits {
		c.run("git", "commit", "--quiet", "--allow-empty", "-m", id)
	} else {
		c.run("git", "reset", "--quiet")
	}
	c.complete(&r)
	if !agentCommits {
		c.run("git", "read-tree", "--reset", commit)
		c.run("git", "commit", "--quiet", "--allow-empty", "-m", id)
	}
	return r, c.err
}

// complete ends the todo in hand, and fills in how that went.
func (c *clone) complete(r *result) {
	var answer struct {
		Code kernel.Code `json:"error_code"`
		Todo struct {
			Level kernel.Level      `json:"level"`
			Flags []kernel.FlagName `json:"flags"`
		} `json:"todo"`
	}
	start := time.Now()
	output, cpu, err := c.try(c.binary, "todo", "complete", r.commit, "--agent-id", "agent", "--json")
	r.wall, r.cpu = time.Since(start), cpu
	if json.Unmarshal([]byte(output), &answer) == nil && answer.Code == kernel.CodeVerifyFailed {
		r.failed = true
		c.run(c.binary, "todo", "release", r.commit, "--agent-id", "agent")
		c.run(c.binary, "todo", "supersede", r.commit, "--reason", "The project's tests fail")
		return
	}
	c.err = err
	output = c.run(c.binary, "todo", "show", r.commit, "--json")
	if c.err == nil {
		c.err = json.Unmarshal([]byte(output), &answer)
	}
	r.level, r.flags = answer.Todo.Level, answer.Todo.Flags
}
