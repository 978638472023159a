package engine

import (
	"os"
	"strings"

	"loopx/internal/proc"
	"loopx/kernel"
)

// Whoever has the token of the owner's ntfy server can read the codes that answer gates. So no
// program that loopx starts gets the variable that holds it: no agent, check or git hook.

const (
	// PhoneDir is the local directory of what goes to the owner's phone.
	PhoneDir = "ntfy"
	// TokenFile lies in that directory, and names the variable.
	TokenFile = "token-env"
)

// TokenVariable returns the name of that variable, or "" if there is none.
func (p *Project) TokenVariable() string {
	name, _ := os.ReadFile(p.repo.Path(PhoneDir, TokenFile)) // absent in most clones
	return string(name)
}

// Token returns the value of a variable as the project's opener has it, even if it is kept from other programs.
func (p *Project) Token(variable string) string {
	return strings.TrimSpace(proc.Getenv(p.given, variable))
}

// OpenAsOwner opens the project again, for a move that the owner is known to have asked for from afar.
func (p *Project) OpenAsOwner() (*Project, error) {
	options := p.options
	options.Env = proc.EnvWithout(p.given, relayVariable)
	owners, err := Open(p.parts, options)
	if err == nil {
		owners.who = identity{id: kernel.Owner}
	}
	return owners, err
}
