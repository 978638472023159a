package engine

import "loopx/kernel"

// Warning is a capability's reason to doubt a goal's results.
type Warning struct {
	Kind, Text string
	// See has the arguments of the loopx command that shows more.
	See []string
}

// Warnings returns every capability's warnings about a goal.
func (p *Project) Warnings(tx *kernel.Tx) (all []Warning) {
	for _, read := range p.parts.Warnings {
		all = append(all, read(tx)...)
	}
	return all
}
