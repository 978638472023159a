// Package migrate moves state in, on and out: it imports other tools' state,
// exports ours, takes a move back, and raises a goal's schema. Each change is one
// move through [engine.Goal.Do]. docs/import.md and docs/export.md describe them.
package migrate

import (
	"fmt"

	"loopx/internal/kernel"
)

func refuse(code kernel.Code, hint, format string, args ...any) error {
	return &kernel.Refusal{Code: code, Hint: hint, Message: fmt.Sprintf(format, args...)}
}

// The kinds of document that are treated apart.
const (
	kindGoal    = "goal"
	kindLedger  = "turns"
	kindTodo    = "todos"
	kindGate    = "gates"
	kindAgent   = "agents"
	kindReceipt = "ops"
	kindEffect  = "effects"
)
