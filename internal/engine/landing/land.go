package landing

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/kernel"
)

// Completion completes the turn's todo, whose work the worktree has as the landing says.
type Completion func(l *engine.Landing) (engine.Result, error)

// Land puts the turn's work on top of the branch, with nothing beside it but the set-up's files,
// and calls complete. The branch moves only if the todo is then done or handed in. Peers land
// one at a time. agentGoesOn says that the agent has asked for this, and has yet to exit.
func (w *Workspace) Land(ctx context.Context, agentGoesOn bool, complete Completion) (result engine.Result, err error) {
	if w.turn.Name == "" {
		return complete(nil)
	}
	if w.isBusy() {
		return result, w.underWayRefusal()
	}
	t, err := readTodo(w.goal, w.turn.Todo)
	if err != nil {
		return result, err
	}
	always := context.WithoutCancel(ctx)
	k, strays, err := w.collect(always)
	if err != nil {
		return result, kernel.Refuse(engine.CodeNotLanded, "git status", "%s is not done: git cannot read its worktree (%s).", t.ID, err)
	}
	if agentGoesOn { // it has said that they are right as they are
		k.undecided = nil
	}
	if err := w.whyNotLand(t, k, strays); err != nil {
		return result, err
	}
	if err := w.park(always, k, strays); err != nil {
		return result, kernel.Refuse(engine.CodeNotLanded, "git status", "%s is not done: its work could not be saved (%s).", t.ID, err)
	}
	w.watchful = agentGoesOn
	l := &lander{Workspace: w, todo: t, work: k, complete: complete}
	result, err = l.run(ctx)
	if l.landed && err == nil && !agentGoesOn && len(strays) == 0 {
		return result, nil
	}
	if failure := w.takeUp(always, l.work); failure != nil {
		return result, errors.Join(err, failure)
	}
	if unlike := w.howChecked(strays); unlike != "" && kernel.IsRefusal(err, kernel.CodeVerifyFailed, kernel.CodeCheckBroken) {
		l.tell = unlike
		no := *engine.Explain(err)
		no.Message += ". " + l.tell
		err = &no
	}
	if l.tell != "" {
		w.note(always, t.ID, l.tell)
	}
	return result, err
}

// howChecked says in what the tree that was checked is not the one that the agent saw, or returns "".
func (w *Workspace) howChecked(strays []stray) string {
	var said []string
	if len(strays) > 0 {
		said = append(said, "The check ran on the commit alone, without what git does not carry: "+listPaths(paths(strays))+
			". Land an ignored file with `git add -f`; what the check needs besides must be made by the check or by the run's --setup.")
	}
	if len(w.turn.putBack) > 0 {
		said = append(said, "The check ran with the branch's own "+listPaths(w.turn.putBack)+
			", since neither a reset nor a sparse checkout takes anything off the branch.")
	}
	return strings.Join(said, " ")
}

func (w *Workspace) underWayRefusal() error {
	return kernel.Refuse(engine.CodeNotLanded, "git status", "%s is not done while %s is under way in its worktree. Finish or abort that.", w.turn.Todo, cmp.Or(UnderWay(w.git.repo), "a landing"))
}

// whyNotLand refuses work of which a part would be left behind, or that has conflict markers.
func (w *Workspace) whyNotLand(t *kernel.Todo, k work, strays []stray) error {
	of := map[strayKind][]string{}
	for _, s := range w.mayBeWork(strays) {
		of[s.kind] = append(of[s.kind], s.path)
	}
	marked := slices.DeleteFunc(slices.Clone(k.conflicts), func(path string) bool { return !w.hasMarkers(path) })
	// A check that passes on the commit alone shows that ignored files are no part of the work.
	unjudged := t.Planning == "" && t.Monitor == nil && (t.Verify == nil || w.git.isEmpty(k) && t.SettledChange() == nil)
	var why []string
	if len(marked) > 0 {
		why = append(why, "There are still conflict markers in "+listPaths(marked)+".")
	}
	if len(k.undecided) > 0 {
		why = append(why, "No one has decided the conflicts in "+listPaths(k.undecided)+". Change them, or if they are right as they are, run `loopx todo complete`.")
	}
	if len(of[repository]) > 0 {
		why = append(why, "Git cannot land a repository inside another: "+listPaths(of[repository])+". Remove its .git to land its files, or delete it.")
	}
	if len(of[submodule]) > 0 {
		why = append(why, "A submodule has changes that its own remote lacks: "+listPaths(of[submodule])+". Undo them, or ask the owner to push them.")
	}
	if len(of[ignored]) > 0 && unjudged {
		why = append(why, "Git ignores these, so they would not land: "+listPaths(of[ignored])+". Land them with `git add -f`, or delete them.")
	}
	if len(why) == 0 {
		return nil
	}
	return kernel.Refuse(engine.CodeNotLanded, "git status --ignored", "%s is not done. %s", t.ID, strings.Join(why, " "))
}

// lander is one call of Land, from when the work is saved.
type lander struct {
	*Workspace
	todo     *kernel.Todo
	complete Completion
	// work is what the agent would go on with, and landed says that the branch has all that it did.
	work   work
	landed bool
	// tell is a note for the todo's next turn.
	tell string
}

func (l *lander) run(ctx context.Context) (result engine.Result, err error) {
	lock, err := l.branch.lock(ctx, landingPatience)
	if err != nil {
		return result, err
	}
	defer lock.Release()
	for range maxOutruns {
		if result, err = l.try(ctx); !errors.Is(err, errOutrun) {
			break
		}
	}
	if !l.landed {
		return result, err
	}
	always := context.WithoutCancel(ctx)
	if t, failure := readTodo(l.goal, l.todo.ID); err != nil && failure == nil {
		_, _ = l.noteArrival(always, t) // else its next turn does
	}
	return result, cmp.Or(err, l.keep(always, l.work))
}

func (l *lander) try(ctx context.Context) (result engine.Result, err error) {
	b := l.branch
	seen, err := l.catchUp(ctx, false)
	if err != nil {
		return result, err
	}
	if l.todo, err = readTodo(l.goal, l.todo.ID); err != nil {
		return result, err
	}
	if _, err := l.noteArrival(ctx, l.todo); err != nil {
		return result, err
	}
	tip := b.tip()
	onto, err := l.footing(ctx, l.work, tip)
	if err != nil {
		return result, err
	}
	moved, conflicts, err := l.rebase(ctx, l.work, onto.head)
	if err == nil && len(onto.conflicts) > 0 {
		err = l.checkOut(ctx, moved)
		conflicts = union(conflicts, slices.DeleteFunc(onto.conflicts, func(path string) bool { return !l.hasMarkers(path) }))
		moved.conflicts = union(moved.conflicts, conflicts)
	}
	if err != nil {
		return result, err
	}
	if len(conflicts) > 0 {
		return result, l.conflict(context.WithoutCancel(ctx), moved, conflicts)
	}
	l.work = moved
	commit, err := l.commitAll(ctx)
	if err != nil {
		return result, err
	}
	if err := l.checkOut(ctx, l.git.noWork(commit)); err != nil {
		return result, err
	}
	if err := l.setUp(ctx); kernel.IsRefusal(err, engine.CodeFailed) {
		return result, kernel.Refuse(engine.CodeNotLanded, "git status", "%s is not done: the set-up had to run again, on its work. %s", l.todo.ID, err)
	} else if err != nil {
		return result, err
	}
	began := l.turn.Base
	l.turn.Base, l.turn.Landing = onto.head, commit
	l.lendToChecks()
	defer func() { l.turn.Base = began }() // so that takeUp can tell whether it has changed
	if err := l.writeTurn(); err != nil {
		return result, err
	}
	result, err = l.complete(&engine.Landing{
		Span: kernel.Span{Base: tip, Commit: commit}, Branch: b.Name, Pushed: b.mustPush,
		Move: func(ctx context.Context) error {
			err := b.advance(ctx, tip, commit, seen)
			l.landed = err == nil
			return err
		},
	})
	if l.landed = l.landed || err == nil && commit == tip; l.landed {
		l.work = l.git.noWork(commit)
	}
	return result, err
}

// commitAll returns the work's last commit, which it makes if the agent has left something
// uncommitted. Work that resolves a conflict bears the words of the todo that it is for.
func (l *lander) commitAll(ctx context.Context) (commit string, err error) {
	if m, merging := l.git.openMerge(l.work.base); merging {
		return l.git.commit(ctx, draft{tree: l.work.tree, parents: []string{m.ours, m.theirs}, message: l.branch.mergeMessage(m.name), forBranch: true})
	}
	if l.work.tree == l.git.treeOf(l.work.head) {
		return l.work.head, nil
	}
	t := l.todo
	if t.Resolves != "" {
		if t, err = readTodo(l.goal, t.Resolves); err != nil {
			return "", err
		}
	}
	return l.git.commit(ctx, draft{tree: l.work.tree, parents: []string{l.work.head}, message: Message(l.goal, t), forBranch: true})
}

// conflict keeps work that has markers for the todo that is to resolve them, and returns the refusal that says so.
func (l *lander) conflict(ctx context.Context, marked work, files []string) error {
	id, b := l.todo.ID, l.branch
	began := l.turn.Base
	if err := l.keep(ctx, marked); err != nil {
		return err
	}
	l.work, l.turn.Base = marked, began
	if l.todo.Resolves != "" {
		l.tell = b.Name + " has moved on, and there are new conflicts to resolve in " + listPaths(files)
		return kernel.Refuse(kernel.CodeNotReady, "git status", "%s is not done: %s.", id, l.tell)
	}
	if err := b.sendWork(ctx, l.turn.Name); err != nil {
		return err
	}
	added, err := l.goal.Apply(ctx, kernel.Conflict{Todo: id, Files: listPaths(files), Unmarked: listPaths(marked.undecided)})
	if err != nil {
		return err
	}
	l.work, l.turn.Name = l.git.noWork(marked.base), ""
	return kernel.Refuse(kernel.CodeNotReady, "loopx todo show "+added.TodoID, "%s conflicts with %s, and now waits for the todo %s, which has its work.", id, b.Name, added.TodoID)
}
