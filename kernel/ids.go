package kernel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"loopx/internal/text/words"
)

const (
	maxID = 80
	// maxGateID leaves room for the prefix of a brake's id.
	maxGateID = maxID + 16
)

// checkID holds an id to what is safe as a file name, as part of a ref, in a
// commit trailer and as a bare word in a shell.
func checkID(what, id string) error {
	limit, marks := maxID, "_-.:@"
	switch what {
	case "gate":
		limit = maxGateID
	case "goal":
		marks = "_-."
	}
	ok := id != "" && len(id) <= limit && !strings.Contains(id, "..") &&
		!strings.HasSuffix(id, ".") && !strings.HasSuffix(id, ".lock")
	for i, r := range id {
		ok = ok && (unicode.IsLetter(r) || unicode.IsDigit(r) || i > 0 && (unicode.IsMark(r) || strings.ContainsRune(marks, r)))
	}
	if !ok {
		return Invalid("%q cannot be the name of a %s: use up to %d letters, digits and marks of %q, starting with a letter or digit.",
			words.Line(id, 100), what, limit, marks)
	}
	return nil
}

// CheckGoalID refuses an id that cannot name a goal's ref.
func CheckGoalID(id string) error { return checkID("goal", id) }

// CheckActor refuses an id that is unfit, or could be mistaken for the owner's.
func CheckActor(id string) error {
	if id != Owner && strings.EqualFold(id, Owner) {
		return errOwnersName()
	}
	return checkID("agent", id)
}

func errOwnersName() error {
	return Refuse(CodeOwnerOnly, "loopx agent register <another-name>", "No agent can take the name %q.", Owner)
}

func checkIDs(what string, ids ...string) error {
	for _, id := range ids {
		if err := checkID(what, id); err != nil {
			return err
		}
	}
	return nil
}

// optional returns the ids that are set.
func optional(ids ...string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// oneOf reports a field whose value is none of those allowed.
func oneOf[T ~string](field string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q, which is not one of %v", field, words.Line(string(value), 40), slices.Clone(allowed)) // a copy keeps allowed off the heap
}

// unless reports a problem unless the condition holds.
func unless(ok bool, problem string) error {
	if ok {
		return nil
	}
	return errors.New(problem)
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// IDs visits the ids of a kind's documents that start with prefix, in order.
func (tx *Tx) IDs(kind, prefix string, visit func(id string) bool) {
	tx.scan(listOf(kind), prefix, func(id, _ string) bool { return strings.HasPrefix(id, prefix) && visit(id) })
}

// Resolve returns the id that the user means: an exact one, or the only one that
// starts so. The noun names the kind in a refusal, and its command.
func (tx *Tx) Resolve(kind, noun, given string) (string, error) {
	var matches []string
	if given != "" {
		tx.IDs(kind, given, func(id string) bool {
			matches = append(matches, id)
			return id != given && len(matches) < 5
		})
	}
	hint := "loopx " + noun + " list"
	switch len(matches) {
	case 0:
		return "", Refuse(CodeNotFound, hint, "Goal %s has no %s %q.", tx.Goal().ID, noun, words.Line(given, 100))
	case 1:
		return matches[0], nil
	}
	return "", Refuse(CodeAmbiguous, hint, "%q starts more than one %s id (%s). Type more of it.", given, noun, strings.Join(matches, ", "))
}
