package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"strings"

	"loopx/kernel"
)

// A stored command runs in a clone only if its hash is pinned there, in one of these ways or as [pinSandboxed].
const (
	pinWritten = "written" // by a move made in this clone
	pinTrusted = "trusted" // by the owner
)

func (p *Project) pinPath(c kernel.Command) string {
	sum := sha256.Sum256([]byte(c.Author + "\x00" + c.Run))
	return p.repo.Path("trusted", hex.EncodeToString(sum[:]))
}

// pinned says how a command is pinned, or gives "".
func (p *Project) pinned(c kernel.Command) string {
	data, _ := os.ReadFile(p.pinPath(c)) // what cannot be read is not pinned
	return strings.TrimSpace(string(data))
}

func (p *Project) pin(c kernel.Command, how string) error {
	if was := p.pinned(c); was == how || was == pinTrusted || was != "" && how == pinWritten {
		return nil
	}
	return p.repo.WriteOrdered(p.pinPath(c), []byte(how+"\n"))
}

// OwnerStandsBehind reports whether the owner wrote or trusted a command in this clone.
func (p *Project) OwnerStandsBehind(c kernel.Command) bool {
	how := p.pinned(c)
	return how == pinTrusted || how != "" && c.Author == kernel.Owner
}

// StoredCommand is a command that a goal holds.
type StoredCommand struct {
	// About names what holds it, such as a todo or a gate, and is empty for the goal's own check.
	About  string `json:"about"`
	Run    string `json:"run"`
	Author string `json:"author"`
	// Runs says that it may run in this clone already, having been written here.
	Runs bool `json:"runs"`
	// Sandboxed says that it does so in a sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
}

// CommandLister visits the stored commands that may yet run, each with the name of what holds it.
type CommandLister func(tx *kernel.Tx, visit func(about string, c *kernel.Command))

// Untrusted lists the commands that may yet run, and that the owner neither wrote
// nor trusted in this clone.
func (g *Goal) Untrusted() (commands []StoredCommand, err error) {
	err = g.Look(func(tx *kernel.Tx) error {
		commands = []StoredCommand{}
		consider := func(about string, c *kernel.Command) {
			if c == nil {
				return
			}
			if how := g.project.pinned(*c); how == "" || how != pinTrusted && c.Author != kernel.Owner {
				commands = append(commands, StoredCommand{About: about, Run: c.Run, Author: c.Author, Runs: how != "", Sandboxed: g.Sandboxed(*c)})
			}
		}
		consider("", tx.Goal().DoneWhen)
		consider("keep-passing", tx.Goal().KeepPassing)
		listed := map[string]bool{}
		todosWithChecks(tx, func(t *kernel.Todo) {
			if !t.Finished() {
				consider(t.ID, t.Verify)
			}
			// A finished todo's check runs again in `loopx verify`, and its pass proves nothing new.
			if t.Rechecked() && (g.project.pinned(*t.Verify) == "" || g.Sandboxed(*t.Verify)) && !listed[t.Verify.Author+" "+t.Verify.Run] {
				listed[t.Verify.Author+" "+t.Verify.Run] = true
				consider(t.ID, t.Verify)
			}
		})
		tx.Monitors(func(t *kernel.Todo) bool {
			consider(t.ID, t.Monitor.Check)
			return true
		})
		tx.PendingGates(func(gate *kernel.Gate) bool {
			consider(gate.ID, gate.ClearsWhen)
			return true
		})
		tx.AllowedCommands(consider)
		for _, list := range g.project.parts.Commands {
			list(tx, consider)
		}
		return nil
	})
	return commands, err
}

// todosWithChecks visits the todos that have a check and were not dropped. It reads no other.
func todosWithChecks(tx *kernel.Tx, visit func(t *kernel.Todo)) {
	for _, status := range []kernel.Status{kernel.Claimed, kernel.Open, kernel.Blocked, kernel.Deferred, kernel.Done} {
		tx.Checks(status, func(todo, run string) bool {
			if run != "" {
				visit(tx.Todo(todo))
			}
			return true
		})
	}
}

// Trust lets the commands run in this clone, and makes the owner stand behind
// them, so that a pass is verified evidence. Only the owner may.
func (g *Goal) Trust(ctx context.Context, commands []StoredCommand) error {
	if err := g.project.Actor().NeedOwner("trust a command, with `loopx trust`"); err != nil {
		return err
	}
	for _, c := range commands {
		if err := g.project.pin(kernel.Command{Run: c.Run, Author: c.Author}, pinTrusted); err != nil {
			return err
		}
	}
	if len(commands) > 0 { // they stand behind the checks as those are in this tree
		g.noteTree(ctx)
	}
	return nil
}
