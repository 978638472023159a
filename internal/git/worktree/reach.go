package worktree

import (
	"context"
	"fmt"
	"strings"
)

// Reach says how a commit stands to the working tree.
type Reach int

// The ways in which a commit can stand.
const (
	Missing   Reach = iota // not in this clone
	Elsewhere              // here, but not an ancestor of HEAD
	InHead                 // HEAD or an ancestor of it
)

// HasCommit returns the reach of each of ids, which may be abbreviated. What
// is not the hex id of one commit is Missing. It starts at most two processes.
func (t Tree) HasCommit(ctx context.Context, ids ...string) (map[string]Reach, error) {
	reach := make(map[string]Reach, len(ids))
	var names []string
	for _, id := range ids {
		reach[id] = Missing
		if id != "" && strings.Trim(id, "0123456789abcdefABCDEF") == "" {
			names = append(names, id)
		}
	}
	if len(names) == 0 {
		return reach, nil
	}
	full, err := t.resolve(ctx, append(names, "HEAD"))
	if err != nil {
		return nil, err
	}
	head, full := full[len(names)], full[:len(names)]

	var unsure []string
	for _, id := range full {
		if id != "" && id != head {
			unsure = append(unsure, id)
		}
	}
	outside := map[string]bool{}
	if head != "" && len(unsure) > 0 {
		out, err := t.git(ctx, append(unsure, "^"+head), "rev-list", "--stdin")
		if err != nil {
			return nil, err
		}
		for id := range strings.FieldsSeq(out) {
			outside[id] = true
		}
	}
	for i, id := range full {
		switch {
		case id == "":
		case head == "" || outside[id]:
			reach[names[i]] = Elsewhere
		default:
			reach[names[i]] = InHead
		}
	}
	return reach, nil
}

// resolve returns the full id of the commit that each name stands for, or "".
func (t Tree) resolve(ctx context.Context, names []string) ([]string, error) {
	queries := make([]string, len(names))
	for i, name := range names {
		queries[i] = name + "^{commit}"
	}
	out, err := t.git(ctx, queries, "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return nil, err
	}
	ids := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if len(ids) != len(names) {
		return nil, fmt.Errorf("git cat-file: %d answers to %d questions", len(ids), len(names))
	}
	for i, id := range ids {
		if strings.Contains(id, " ") { // "NAME missing" or "NAME ambiguous"
			ids[i] = ""
		}
	}
	return ids, nil
}
