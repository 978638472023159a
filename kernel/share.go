package kernel

import (
	"cmp"
	"strings"
	"time"
	"unicode"

	"loopx/internal/text/words"
)

// clockSkew is how far the clocks of machines that share a goal may differ.
const clockSkew = Duration(time.Minute)

// Sharing says that a goal is worked from several machines, and that a git remote
// decides the order of its moves.
type Sharing struct {
	// Remote is the remote's name in the clone that shared the goal.
	Remote string `yaml:"remote"`
	// Ref is the branch in which the remote keeps the goal, if it takes no ref under refs/loopx/.
	Ref  string  `yaml:"ref,omitempty"`
	Rest unknown `yaml:",inline"`
}

func (s *Sharing) validate() error {
	if s == nil {
		return nil
	}
	branch, isBranch := strings.CutPrefix(s.Ref, "refs/heads/")
	return cmp.Or(unless(isRemoteName(s.Remote), "shared names no remote"), unless(s.Ref == "" || isBranch && isBranchName(branch), "shared.ref names no branch"))
}

// isRemoteName reports whether git would take a name for that of a remote, and not for an option.
func isRemoteName(name string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

// isBranchName reports whether a name can stand for just one branch in a refspec.
func isBranchName(name string) bool {
	return isRemoteName(name) && !strings.ContainsAny(name, `~^:?*[\`)
}

// grace is how long past its end a lease or a turn is still respected, since its
// holder's clock may be behind.
func (tx *Tx) grace() Duration {
	if tx.Goal().Shared == nil {
		return 0
	}
	return clockSkew
}

// Source says where some of the goal's text came from, so that the owner can be warned
// before a private repository's text is shared.
type Source struct {
	ID      string  `yaml:"id"`
	Name    string  `yaml:"name"`
	Private bool    `yaml:"private"`
	Rest    unknown `yaml:",inline"`
}

// Key names the document.
func (s *Source) Key() Key { return Key{kindSource, s.ID} }

// Validate implements [Document].
func (s *Source) Validate() error { return checkID("source", s.ID) }

// PrivateSources names the private repositories whose text the goal holds.
func (tx *Tx) PrivateSources() (names []string) {
	tx.IDs(kindSource, "", func(id string) bool {
		if s := Get[Source](tx, Key{kindSource, id}); s != nil && s.Private {
			names = append(names, words.Line(cmp.Or(s.Name, id), 100))
		}
		return true
	})
	return names
}

// Share gives the goal an authority remote. Only the owner may.
type Share struct {
	Remote string `yaml:"remote"`
	// Ref is as in [Sharing].
	Ref string `yaml:"ref,omitempty"`
}

// Name implements [Move].
func (Share) Name() string { return "goal.share" }

// Traits implements [Move].
func (Share) Traits() Traits {
	return Traits{Remote: NeedsRemote, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (m Share) Apply(tx *Tx) error {
	if err := tx.needOwner("share a goal"); err != nil {
		return err
	}
	g := tx.Goal()
	if g.Shared != nil {
		tx.Say("goal %s is already shared", g.ID)
		return nil
	}
	g.Shared = &Sharing{Remote: m.Remote, Ref: m.Ref}
	if err := g.needSchemaForRules(); err != nil {
		return err
	}
	tx.put(g)
	var held []*Todo
	tx.Todos(Claimed, func(t *Todo) bool {
		held = append(held, t)
		return true
	})
	for _, t := range held {
		t.Claim.Grace = tx.grace()
		tx.put(t)
	}
	tx.Say("share goal %s through %s", g.ID, m.Remote)
	return nil
}

// Unshare ends the sharing: each clone keeps its copy, and sends no more moves.
// Only the owner may.
type Unshare struct {
	// Alone ends it in this clone only, without telling the remote.
	Alone bool `yaml:"alone,omitempty"`
}

// Name implements [Move].
func (Unshare) Name() string { return "goal.unshare" }

// Traits implements [Move].
func (Unshare) Traits() Traits {
	return Traits{Remote: NeedsRemote, Gather: GatherNothing, Replay: ReplayAsGiven, Relay: ByRunner, Sets: NoFields()}
}

// Apply implements [Move].
func (Unshare) Apply(tx *Tx) error {
	if err := tx.needOwner("unshare a goal"); err != nil {
		return err
	}
	g := tx.Goal()
	if g.Shared == nil {
		tx.Say("goal %s is not shared", g.ID)
		return nil
	}
	g.Shared = nil
	tx.put(g)
	tx.Say("unshare goal %s", g.ID)
	return nil
}
