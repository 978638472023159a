package engine

import (
	"os"

	"loopx/kernel"
)

// allowFile exists in a clone whose owner has lifted [Options.Confined].
const allowFile = "allow-commands"

// CommandsAllowed reports whether a confined caller may store and run an agent's
// commands in this clone.
func (p *Project) CommandsAllowed() bool {
	_, err := os.Stat(p.repo.Path(allowFile))
	return err == nil
}

// AllowCommands sets what [Project.CommandsAllowed] reports, for every project opened
// afterwards. Only the owner may allow; anyone may forbid.
func (p *Project) AllowCommands(allow bool) error {
	if !allow {
		return os.RemoveAll(p.repo.Path(allowFile))
	}
	if err := p.Actor().NeedOwner("let an agent's commands run outside its sandbox, with `loopx setup --allow-commands`"); err != nil {
		return err
	}
	return p.repo.WriteLocal(p.repo.Path(allowFile), []byte("MCP and hooks may take and run agents' commands.\n"), true)
}

// Confined reports whether this process may neither store nor run an agent's commands.
func (p *Project) Confined() bool { return p.options.Confined }

// ConfinedRefusal refuses what a confined process may not do.
func ConfinedRefusal(what string) error {
	return kernel.Refuse(CodeUntrusted, "", "This server runs outside the agent's sandbox, so it will not %s. Use the loopx command line for that.", what)
}
