package turn

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"loopx/internal/proc/permit"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// readRights fills in what the agent may run and spend in this turn, and what it is told of that.
func (t *session) readRights(turn *Turn) error {
	err := t.Look(func(tx *kernel.Tx) error {
		turn.CostLeft = costLeft(tx.Budget())
		if t.options.Asks != "" {
			turn.Permits = t.permits(tx)
		}
		return nil
	})
	if t.commitsForAgent() {
		turn.advice = "loopx commits your work, so you need not.\n"
	}
	if t.options.Asks == "" {
		return err
	}
	names := append([]string{"loopx"}, words.Each(turn.Permits, func(p permit.Permit) string { return "`" + words.Line(p.String(), 80) + "`" })...)
	turn.advice += fmt.Sprintf("You may run %s. If another command is denied, the owner is asked for it later.\n", words.List(names, 20))
	if t.Project().SandboxShortfall(t.options.Asks) == "" {
		turn.advice += "Until then, `loopx todo update --run CMD` runs a build or a test in a sandbox with no network.\n"
	}
	return err
}

func (t *session) commitsForAgent() bool { return t.commits() || t.options.Workspace != nil }

// costLeft returns the dollars that the tightest cap has left, or zero if there is none.
func costLeft(b kernel.Budget) (left float64) {
	const cent = 0.01 // a peer may have spent the rest since the claim
	for _, b := range []*kernel.Budget{&b, b.AllGoals} {
		if b == nil || b.Quota.Cost == 0 {
			continue
		}
		if own := max(b.Quota.Cost-b.Used.Cost, cent); left == 0 || own < left {
			left = own
		}
	}
	return left
}

// permits returns those for the turn's checks and for what the owner has allowed. Only the
// owner's word in this clone counts, so an agent gains nothing by writing a check.
func (t *session) permits(tx *kernel.Tx) []permit.Permit {
	permits := slices.Clone(t.options.Allow)
	add := func(p permit.Permit) {
		if !slices.Contains(permits, p) {
			permits = append(permits, p)
		}
	}
	checks := []*kernel.Command{tx.Goal().KeepPassing, tx.Goal().DoneWhen}
	if todo := tx.Todo(t.todo); todo != nil {
		checks = slices.Insert(checks, 0, todo.Verify)
	}
	for _, c := range checks {
		if c != nil && t.Project().OwnerStandsBehind(*c) {
			for _, p := range permit.ForCheck(c.Run) {
				add(p)
			}
		}
	}
	tx.AllowedCommands(func(_ string, c *kernel.Command) {
		if p, valid := permit.Parse(c.Run); valid && t.Project().OwnerStandsBehind(*c) && !slices.Contains(permits, p) {
			p.Approved = true
			add(p)
		}
	})
	return permits
}

// askToAllow asks the owner for the permits that the agent lacked. It leaves out those that
// history must not hold, and those for a commit that is made for the agent.
func (t *session) askToAllow(ctx context.Context, denied []string) {
	denied = slices.DeleteFunc(slices.Clone(denied), func(name string) bool {
		commits := strings.HasPrefix(name, "git add") || strings.HasPrefix(name, "git commit")
		return commits && t.commitsForAgent() || name != words.Line(name, 200) || len(redact.Secrets(name))+len(redact.LocalPaths(name)) > 0
	})
	if len(denied) == 0 {
		return
	}
	asked, err := t.Apply(ctx, kernel.AskToAllow{Commands: denied})
	switch {
	case err != nil: // as when the turn has completed the goal
		t.result.Notes = append(t.result.Notes, "the agent was denied "+words.List(denied, 5))
	case asked.GateID != "": // the note is for the owner, so its command names no agent
		t.result.Notes = append(t.result.Notes, fmt.Sprintf("the agent was denied %s: see `loopx gate show %s --goal-id %s`", words.List(denied, 5), asked.GateID, t.ID()))
	}
}
