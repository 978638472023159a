// Package landing keeps each todo's work apart in a worktree until it has passed its check,
// and then puts it on the goal's branch.
//
// A [Branch] is the goal's branch and the refs that keep unfinished work, here and on a
// remote. A [Workspace] is one peer's worktree. A turn enters it, may land its work, and
// leaves it.
//
// # Where work is
//
// At every moment, all that an agent wrote is in one of these places. NAME is the goal's
// id, or a hash for a private goal.
//
//	refs/heads/loopx/NAME           work that passed its check
//	the worktree                    during a turn, and after a kill until the next run
//	refs/loopx/work/NAME/TODO       unfinished work, which the todo's next turn takes up
//	refs/loopx/aside/NAME/TODO/ID   work that no turn will take up
//	.git/loopx/aside/GOAL/TODO/     files that git cannot carry
//
// Work is saved before its worktree is changed, so a worktree can be thrown away at any
// other time. Only git's plumbing runs in one, which calls no hook and reads few settings.
package landing
