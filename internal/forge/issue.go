package forge

import (
	"slices"
	"strings"
	"time"
)

// Issue is an issue, or a pull request as the list of issues shows it.
type Issue struct {
	Ref
	ID                       int64
	URL, Title, Body, Author string
	// State is open, or why it was closed: completed, not_planned or duplicate.
	State            string
	IsPull, Assigned bool
	Labels           []string
	Comments         int
	Created, Updated time.Time
}

// HasLabel reports whether the issue has a label, in any letter case.
func (i Issue) HasLabel(label string) bool {
	return slices.ContainsFunc(i.Labels, func(name string) bool { return strings.EqualFold(name, label) })
}

// Comment is one entry of an issue's conversation.
type Comment struct{ By, Body string }

// Labelling is the last time that an issue was given a label. It is zero if the forge tells of none.
type Labelling struct {
	By string
	At time.Time
	// ByMember is false where a bot put the label on, or the template that a stranger filled in.
	ByMember bool
	// Edited says that an outsider has changed the title or body since, or that the
	// forge cannot rule that out.
	Edited bool
}
