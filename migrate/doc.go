// Package migrate moves state in, on and out: it imports other tools' state,
// exports ours, takes a move back, and raises a goal's schema. Each change is one
// move through [engine.Goal.Do]. docs/import.md and docs/export.md describe them.
package migrate
