package engine

import (
	"os"

	"loopx/internal/kernel"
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
	switch actor := p.Actor(); {
	case allow && !actor.IsOwner():
		return refuse(kernel.CodeOwnerOnly, `loopx gate add "Please run: loopx setup --allow-commands"`,
			"Only the owner may let an agent's commands run outside its sandbox, and this is the agent %s.", actor.ID)
	case allow == p.CommandsAllowed():
		return nil
	case allow:
		return p.repo.WriteLocal(p.repo.Path(allowFile), []byte("MCP and hooks may take and run agents' commands.\n"), true)
	}
	return os.Remove(p.repo.Path(allowFile))
}
