package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"strings"

	"loopx/gitstate"
	"loopx/internal/git/cloneid"
	"loopx/internal/harness"
	"loopx/internal/proc"
	"loopx/kernel"
)

// identity is what the options and the environment say of the actor.
type identity struct {
	id string
	// conversation is the harness's own id for it, if that is told.
	conversation string
	// byHarness says that the id is a harness's name, which many workers share.
	byHarness bool
	// runner is the agent whose run this process is a part of, if it is.
	runner string
}

// identify finds the actor: the id given, else LOOPX_AGENT_ID, else the runner above this
// process, else the harness that the environment shows, else ci, else the owner.
func identify(o Options) (identity, error) {
	env := func(name string) string { return proc.Getenv(o.Env, name) }
	inside, conversation := harness.Detect(env, o.Terminal)
	given := cmp.Or(o.AgentID, env("LOOPX_AGENT_ID"))
	if strings.EqualFold(given, kernel.Owner) {
		return identity{}, kernel.Refuse(kernel.CodeOwnerOnly, "loopx agent list",
			"No agent can take the name %q. The owner is whoever runs loopx with no agent id, outside any harness.", kernel.Owner)
	}
	who := identity{conversation: cmp.Or(o.Conversation, conversation)}
	if env(harness.RunVariable) != "" {
		who.runner = cmp.Or(env(harness.RunAgent), env("LOOPX_AGENT_ID"))
	}
	if strings.EqualFold(who.runner, kernel.Owner) || kernel.CheckActor(who.runner) != nil {
		who.runner = ""
	}
	who.id = cmp.Or(given, who.runner, inside)
	who.byHarness = harness.Known(who.id)
	if who.id == "" && proc.InCI(o.Env) {
		who.id = "ci"
	}
	who.id = cmp.Or(who.id, kernel.Owner)
	// The id comes to name files, so it is checked before anything is done with it.
	return who, cmp.Or(checkText(who.id, "The agent id"), kernel.CheckActor(who.id))
}

// Actor is who acts in this project.
func (p *Project) Actor() kernel.Actor {
	actor := kernel.Actor{ID: p.who.id}
	if p.who.conversation != "" {
		actor.Conversation = ShortHash(p.who.conversation)
	}
	if session := cmp.Or(p.who.runner, actor.Conversation); session != actor.ID && !actor.IsOwner() {
		actor.Session = session
	}
	var place string
	if p.who.byHarness {
		place = cmp.Or(p.who.conversation, p.WorkPlace())
	}
	actor.Worker = ShortHash(p.cloneID(), place)
	return actor
}

// AsRunner returns the goal for an actor that takes turns as a runner. Their work is
// not that of the conversation from which the run was started.
func (g *Goal) AsRunner() *Goal {
	runner := *g
	runner.runs = true
	return &runner
}

// Input returns who acts on the goal, the time, and the repository around it.
func (g *Goal) Input() kernel.Input {
	actor := g.project.Actor()
	if g.runs && g.project.who.runner == "" {
		actor.Session = ""
	}
	return kernel.Input{Actor: actor, Now: g.project.Now(), Repository: repository{goal: g}}
}

// worktreeID tells the worktrees of a clone apart, and stays when the clone is moved.
func (p *Project) worktreeID() string {
	return ShortHash(strings.TrimPrefix(p.repo.GitDir, p.repo.CommonDir))
}

// ShortHash stands for things that are local or private in state that may be public.
func ShortHash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:6])
}

// randomID returns 80 random bits as lower-case letters and digits.
func randomID() string { return strings.ToLower(rand.Text()[:16]) }

// cloneID tells this clone from every other. It is empty before the first write.
func (p *Project) cloneID() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.clone == "" {
		p.clone = cloneid.Read(p.repo)
	}
	return p.clone
}

// ensureCloneID stores the clone's id, before its first write.
func (p *Project) ensureCloneID(ctx context.Context) error {
	if p.cloneSettled.Load() {
		return nil
	}
	id, err := cloneid.Settle(ctx, p.repo, p.dropCopiedStretches)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clone = id
	p.cloneSettled.Store(true)
	return nil
}

// dropCopiedStretches is for a copy of a clone. The turns that were open stay the
// original's, so what is edited here is no part of them.
func (p *Project) dropCopiedStretches() {
	files, _ := fs.Glob(os.DirFS(p.repo.Path("baselines")), "*/*/*"+stretchSuffix) // the pattern is sound
	for _, file := range files {
		_ = os.Remove(p.repo.Path("baselines", file))
	}
}

// CloneMark returns what stands for this clone in public state.
func (p *Project) CloneMark(ctx context.Context) (string, error) {
	err := p.ensureCloneID(ctx)
	return ShortHash(p.cloneID()), err
}

// sign says in whose name a change is made. The owner's is their git identity.
func (g *Goal) sign(c *gitstate.Change) {
	p := g.project
	c.Input.Actor = g.Input().Actor
	c.Name, c.Email = p.who.id, gitstate.Email(p.who.id)
	if c.Input.Actor.IsOwner() {
		name, email := p.repo.Identity()
		c.Name, c.Email, c.Input.Actor.Person = cmp.Or(name, c.Name), cmp.Or(email, c.Email), name
	}
}
