package kernel

import (
	"strings"

	"golang.org/x/mod/semver"
)

// Schema is the latest version of the stored format, which this loopx can write.
const Schema = "1.1.0"

// firstSchema is where a goal stays, so that every release can write it, until it uses a
// rule which the first one would ignore.
const firstSchema = "1.0.0"

// hasLaterRules reports whether the goal uses a rule that came with schema 1.1.0.
func (g *Goal) hasLaterRules() bool {
	return g.KeepPassing != nil || len(g.Protect) > 0 || g.Upstream != nil || g.Shared != nil && g.Shared.Ref != ""
}

// needSchemaForRules refuses a rule that a loopx which may write the goal would ignore.
func (g *Goal) needSchemaForRules() error {
	if !g.hasLaterRules() || !strings.HasPrefix(g.Schema, "1.0.") {
		return nil
	}
	return Refuse(CodeSchemaTooOld, "loopx migrate", "Goal %s has schema %s, at which an earlier loopx may write it and would ignore that rule. Migrate it first.", g.ID, g.Schema)
}

// CheckSchema returns a refusal unless a goal at the given schema may be read, or written.
// A newer major cannot be read; a newer minor can be read but not written.
func CheckSchema(schema string, write bool) error {
	if schema == Schema || schema == firstSchema {
		return nil
	}
	numbers, _, _ := strings.Cut(strings.ReplaceAll(schema, "+", "-"), "-") // what follows them has no bearing
	theirs, ours := "v"+numbers, "v"+Schema
	if semver.Canonical(theirs) != theirs || semver.Major(theirs) == "v0" {
		return Refuse(CodeDamaged, "loopx doctor", "goal.yaml has schema %q, which is not a version such as %s.", schema, Schema)
	}
	can := "read"
	switch {
	case semver.Compare(semver.Major(theirs), semver.Major(ours)) > 0:
	case write && semver.Compare(semver.MajorMinor(theirs), semver.MajorMinor(ours)) > 0:
		can = "write"
	default:
		return nil
	}
	return Refuse(CodeSchemaTooNew, "loopx version",
		"This goal has schema %s, which this loopx (schema %s) cannot %s. Upgrade loopx on this machine; the state is untouched.",
		schema, Schema, can)
}
