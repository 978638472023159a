package landing

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"loopx/gitstate"
	"loopx/internal/git/gitdb"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

// git runs git in one working tree, in an agent's name.
type git struct {
	repo  *gitdb.Repo
	agent string
}

// overrides are the user's settings that plumbing would still obey.
var overrides = []string{
	"--literal-pathspecs", "-c", "core.hooksPath=/dev/null", "-c", "submodule.recurse=false",
	"-c", "core.ignoreStat=false", "-c", "core.safecrlf=false", "-c", "i18n.commitEncoding=UTF-8",
}

// feed runs git with input and more variables, and returns what it printed.
func (g git) feed(ctx context.Context, stdin string, env []string, args ...string) (string, error) {
	cmd := g.repo.Git(ctx, slices.Concat(overrides, args)...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr = append(cmd.Env, env...), strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = cmp.Or(ctx.Err(), fmt.Errorf("git %s: %s", args[0], cmp.Or(words.Line(redact.Mask(stderr.String()), 400), err.Error())))
	}
	return string(out), err
}

// run runs git, and returns what it printed without the space around it.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	out, err := g.feed(ctx, "", nil, args...)
	return strings.TrimSpace(out), err
}

// do runs git for its effect.
func (g git) do(ctx context.Context, args ...string) error {
	_, err := g.run(ctx, args...)
	return err
}

// ref returns what a ref names, or "" if it is absent or cannot be read.
func (g git) ref(name string) string {
	id, _ := g.repo.Ref(name)
	return string(id)
}

// setRef sets a ref whatever it holds, or deletes it if id is "".
func (g git) setRef(ctx context.Context, name, id string) error {
	switch id {
	case g.ref(name):
		return nil
	case "":
		return g.do(ctx, "update-ref", "-d", name)
	}
	return g.do(ctx, "update-ref", name, id)
}

// read returns a commit, or the zero one if this clone lacks it.
func (g git) read(id string) gitdb.Commit {
	c, _ := g.repo.Commit(gitdb.ID(id))
	return c
}

func (g git) treeOf(commit string) string { return string(g.read(commit).Tree) }

// contains reports whether a commit is tip or one of its ancestors.
func (g git) contains(ctx context.Context, tip, commit string) bool {
	return tip == commit || g.do(ctx, "merge-base", "--is-ancestor", commit, tip) == nil
}

// draft is a commit that is yet to be made.
type draft struct {
	tree, message string
	parents       []string
	// author is nil for the agent, now.
	author *gitdb.Signature
	// forBranch has it signed, if the user signs commits.
	forBranch bool
}

func (g git) commit(ctx context.Context, d draft) (string, error) {
	env := Identity(g.repo, g.agent)
	if a := d.author; a != nil {
		env = append(env, "GIT_AUTHOR_NAME="+cmp.Or(a.Name, g.agent), "GIT_AUTHOR_EMAIL="+a.Email, "GIT_AUTHOR_DATE="+fmt.Sprint("@", a.When.Unix(), a.When.Format(" -0700")))
	}
	args := []string{"commit-tree", d.tree}
	for _, parent := range d.parents {
		args = append(args, "-p", parent)
	}
	if d.forBranch && g.repo.Enabled("commit.gpgsign", false) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, signingPatience)
		defer cancel()
		id, err := g.feed(ctx, d.message, env, append(args, "--gpg-sign")...)
		return strings.TrimSpace(id), signingError(ctx, err)
	}
	id, err := g.feed(ctx, d.message, env, args...)
	return strings.TrimSpace(id), err
}

// Identity returns the variables that make an agent the author of a commit. The committer is
// the user, by whose name git finds a key to sign with, or else the agent too.
func Identity(repo *gitdb.Repo, agent string) []string {
	env := []string{"GIT_AUTHOR_NAME=" + agent, "GIT_AUTHOR_EMAIL=" + gitstate.Email(agent)}
	if name, email := repo.Identity(); name == "" || email == "" {
		env = append(env, "GIT_COMMITTER_NAME="+agent, "GIT_COMMITTER_EMAIL="+gitstate.Email(agent))
	}
	return env
}

// splitNUL splits a list that git printed with -z.
func splitNUL(listed string) []string {
	return strings.FieldsFunc(listed, func(r rune) bool { return r == 0 })
}

// joinNUL returns a list as git reads it with -z.
func joinNUL(items []string) string { return strings.Join(append(slices.Clip(items), ""), "\x00") }

// listPaths returns paths as a message can hold them.
func listPaths(paths []string) string {
	return words.List(words.Each(paths, func(path string) string { return words.Line(redact.Mask(path), 100) }), 8)
}
