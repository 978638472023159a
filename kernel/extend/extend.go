// Package extend holds what the packages with documents of their own share: their
// refusals and names, and the steps that their moves are made of.
package extend

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode"

	"loopx/internal/text/words"
	"loopx/kernel"
)

// maxName leaves room for a name to be part of a todo's or a gate's id.
const maxName = 48

// CheckName holds a name to what is safe as a file name and as a bare word in a shell.
func CheckName(what, name string) error {
	ok := name != "" && len(name) <= maxName
	for i, r := range name {
		ok = ok && (unicode.IsLetter(r) || unicode.IsDigit(r) || i > 0 && (r == '-' || r == '_'))
	}
	if !ok {
		return kernel.Invalid("%q cannot name a %s: use up to %d letters, digits, '-' and '_', starting with a letter or digit.", words.Line(name, 100), what, maxName)
	}
	return nil
}

// NeedActive refuses a goal that gives out no work.
func NeedActive(tx *kernel.Tx) error {
	g, state, resume := tx.Goal(), tx.GoalState(), "loopx goal resume"
	if state == kernel.GoalActive {
		return nil
	}
	if state != g.State {
		resume += " --all-goals"
	}
	return kernel.Refuse(kernel.Code("goal_"+state), "loopx goal show", "Goal %s is %s. Its owner can take it up again with `%s`.", g.ID, state, resume)
}

// Unused gives id, or id with the first number after it that makes it new.
func Unused(id string, taken func(id string) bool) string {
	next := id
	for n := 2; taken(next); n++ {
		next = id + "-" + strconv.Itoa(n)
	}
	return next
}

// Mark is a hash in 16 hex digits, the same for the same parts. Stored ids are made
// from it, so it never changes.
func Mark(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// Finite reports a number that can be summed, squared and written as JSON.
func Finite(x float64) bool { return math.Abs(x) <= 1e100 }
