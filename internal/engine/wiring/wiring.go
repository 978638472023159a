// Package wiring opens a project with every part of loopx attached. Each program and front
// end opens through it, so all of them know the same moves.
package wiring

import (
	"context"
	"slices"

	"loopx/internal/connector"
	"loopx/internal/engine"
	"loopx/internal/engine/landing"
	"loopx/internal/engine/notify"
	"loopx/internal/importer"
	"loopx/internal/research"
	"loopx/issuefix"
	"loopx/kernel"
	"loopx/migrate"
	"loopx/presets"
)

// Open is [engine.Open] with all the parts.
func Open(options engine.Options) (*engine.Project, error) {
	return engine.Open(engine.Parts{
		Moves:    Moves(),
		Commands: []engine.CommandLister{connector.Commands, issuefix.Commands, research.Commands},
		Warnings: []func(*kernel.Tx) []engine.Warning{research.Warnings},
		AfterMove: func(ctx context.Context, g *engine.Goal) {
			landing.TakeOffUnwanted(ctx, g)
			notify.Send(ctx, g)
		},
	}, options)
}

// Moves returns a zero value of every move that loopx can make.
func Moves() []kernel.Move {
	return slices.Concat(kernel.Moves(), connector.Moves(), importer.Moves(), issuefix.Moves(), migrate.Moves(), presets.Moves(), research.Moves())
}
