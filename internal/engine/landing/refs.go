package landing

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/git/gitdb"
	"loopx/internal/git/transport"
	"loopx/internal/proc"
	"loopx/internal/text/words"
)

// The namespaces of refs. Each has a folder for every goal.
const (
	workRefs    = "refs/loopx/work/"
	asideRefs   = "refs/loopx/aside/"
	fetchedRefs = "refs/loopx/fetched/"
)

// escape spells a todo's id without the marks that a ref cannot hold.
var escape, unescape = strings.NewReplacer(":", "%3a", "@", "%40"), strings.NewReplacer("%3a", ":", "%40", "@")

// inRef returns what stands for the name of a todo's work in a ref.
func (b *Branch) inRef(name string) string {
	if b.goal.Stored().Private {
		return engine.ShortHash(b.workName, name)
	}
	return escape.Replace(name)
}

func (b *Branch) workRef(name string) string { return workRefs + b.workName + "/" + b.inRef(name) }

// work is what has been done for a todo, on top of a commit of the branch.
type work struct {
	// head is the agent's last commit, or base if it has made none. tree also has what it has not committed.
	base, head, tree string
	// conflicts are the files that a merge has left with markers, and undecided those that it
	// could give none, and that no one has changed since.
	conflicts, undecided []string
}

// noWork returns the work of a todo that is about to begin on a commit.
func (g git) noWork(commit string) work {
	return work{base: commit, head: commit, tree: g.treeOf(commit)}
}

func (g git) isEmpty(k work) bool { return k.head == k.base && k.tree == g.treeOf(k.base) }

// The trailers of a commit that wraps unfinished work.
const baseTrailer, conflictTrailer, undecidedTrailer = "Loopx-Unfinished-On: ", "Loopx-Conflict: ", "Loopx-Undecided: "

// wrap returns a commit that has all of the work, on top of its head.
func (g git) wrap(ctx context.Context, k work) (string, error) {
	message := "Keep unfinished work\n\n" + baseTrailer + k.base + "\n"
	for _, path := range k.conflicts {
		message += conflictTrailer + strconv.Quote(path) + "\n"
	}
	for _, path := range k.undecided {
		message += undecidedTrailer + strconv.Quote(path) + "\n"
	}
	return g.commit(ctx, draft{tree: k.tree, parents: []string{k.head}, message: message})
}

// unwrap returns the work in a commit. One that an earlier loopx kept is not wrapped, and has no base.
func (g git) unwrap(id string) work {
	c := g.read(id)
	k := work{head: id, tree: string(c.Tree)}
	for line := range strings.Lines(c.Message) {
		line = strings.TrimSuffix(line, "\n")
		if base, found := strings.CutPrefix(line, baseTrailer); found && len(c.Parents) == 1 && g.treeOf(base) != "" {
			k.base, k.head = base, string(c.Parents[0])
		}
		if path, err := strconv.Unquote(strings.TrimPrefix(line, conflictTrailer)); err == nil && k.base != "" {
			k.conflicts = append(k.conflicts, path)
		}
		if path, err := strconv.Unquote(strings.TrimPrefix(line, undecidedTrailer)); err == nil && k.base != "" {
			k.undecided = append(k.undecided, path)
		}
	}
	return k
}

// setAside keeps a commit that no turn will take up, and returns its ref.
func (b *Branch) setAside(ctx context.Context, name, commit string) (string, error) {
	ref := asideRefs + b.workName + "/" + b.inRef(name) + "/" + commit[:12]
	return ref, b.git.setRef(ctx, ref, commit)
}

// SetAside says what runs have set aside in a repository, or returns "" if there is nothing.
func SetAside(repo *gitdb.Repo) string {
	var places []string
	if refs, _ := repo.Refs(asideRefs); len(refs) > 0 { // doctor's other checks tell of refs that cannot be read
		places = append(places, words.Count(len(refs), "commit")+" under "+asideRefs)
	}
	if dirs, _ := filepath.Glob(repo.Path("aside", "*", "*")); len(dirs) > 0 {
		places = append(places, "files of "+words.Count(len(dirs), "todo")+" in .git/loopx/aside/")
	}
	return words.And(places)
}

// setWork makes a commit, or none, the unfinished work of that name. What the ref held is set
// aside, unless it is the commit from which the new one was made.
func (b *Branch) setWork(ctx context.Context, name, madeFrom, commit string) error {
	if old := b.git.ref(b.workRef(name)); old != "" && old != madeFrom && old != commit {
		if _, err := b.setAside(ctx, name, old); err != nil {
			return err
		}
	}
	return b.git.setRef(ctx, b.workRef(name), commit)
}

// latestWork returns the unfinished work of that name, from this clone or the remote, or "". If
// both have gone on with it, the later is taken, and the other is set aside.
func (b *Branch) latestWork(ctx context.Context, name string, seen remoteView) (string, error) {
	ref := b.workRef(name)
	ours, known := b.git.ref(ref), b.git.ref(b.fetchedRef(ref))
	if !seen.reached || string(seen.refs[b.remoteRef(ref)]) == known {
		return ours, nil
	}
	theirs, err := b.fetch(ctx, ref, seen)
	if err != nil {
		return ours, b.unreachable(ctx, err)
	}
	switch {
	case theirs == "" || theirs == ours:
	case ours != known && b.git.read(ours).Author.When.After(b.git.read(theirs).Author.When):
		_, err = b.setAside(ctx, name, theirs)
	default:
		ours, err = theirs, b.setWork(ctx, name, known, theirs)
	}
	if err != nil {
		return "", err
	}
	return ours, b.git.setRef(ctx, b.fetchedRef(ref), theirs)
}

// sendWork brings the remote's ref for some unfinished work in step with this clone's, and
// pushes what has been set aside. A failure is an error only under CI, whose disk is discarded.
func (b *Branch) sendWork(ctx context.Context, name string) error {
	if !b.shared {
		return nil
	}
	ref := b.workRef(name)
	err := cmp.Or(b.sendRef(ctx, name, ref), b.sendAside(ctx))
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if proc.InCI(b.goal.Project().Env()) {
		return b.refused("The unfinished work in "+ref, err)
	}
	b.warn("unfinished work was not pushed to " + b.remote.Name + ", so other machines would begin it again: " + err.Error())
	return nil
}

func (b *Branch) sendRef(ctx context.Context, name, ref string) error {
	ours, known := b.git.ref(ref), b.git.ref(b.fetchedRef(ref))
	if name == "" || ours == known {
		return nil
	}
	err := b.remote.Push(ctx, b.remoteRef(ref)+":"+known, ours+":"+b.remoteRef(ref))
	if failure, failed := errors.AsType[*transport.Failure](err); failed && failure.Kind == transport.Outrun {
		if err = nil; ours != "" { // another machine has the todo by now
			_, err = b.setAside(ctx, name, ours)
		}
		return err
	}
	if err != nil {
		return err
	}
	return b.git.setRef(ctx, b.fetchedRef(ref), ours)
}

func (b *Branch) sendAside(ctx context.Context) error {
	prefix := asideRefs + b.workName + "/"
	refs, err := b.git.repo.Refs(prefix)
	sent := prefix + strconv.Itoa(len(refs)) // they only grow
	if err != nil || len(refs) == 0 || b.isSettled(sent) {
		return err
	}
	if err := b.remote.Push(ctx, "", prefix+"*:"+b.remoteRef(prefix)+"*"); err != nil {
		return err
	}
	b.settle(sent)
	return nil
}

// SendUnsent pushes the unfinished work that an earlier run did not, as far as the remote takes it.
func (b *Branch) SendUnsent(ctx context.Context) error {
	prefix := workRefs + b.workName + "/"
	refs, err := b.git.repo.Refs(prefix)
	for _, ref := range refs {
		err = cmp.Or(err, b.sendWork(ctx, unescape.Replace(strings.TrimPrefix(ref.Name, prefix))))
	}
	return cmp.Or(err, b.sendWork(ctx, ""))
}
