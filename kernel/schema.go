package kernel

import (
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Schema is the version of the stored format that this loopx writes.
const Schema = "1.0.0"

// CheckSchema returns a refusal unless a goal at the given schema may be read, or written.
// A newer major cannot be read; a newer minor can be read but not written.
func CheckSchema(schema string, write bool) error {
	if schema == Schema {
		return nil
	}
	numbers, _, _ := strings.Cut(strings.ReplaceAll(schema, "+", "-"), "-") // what follows them has no bearing
	theirs, err := semver.StrictNewVersion(numbers)
	if err != nil || theirs.Major() == 0 {
		return Refuse(CodeDamaged, "loopx doctor", "goal.yaml has schema %q, which is not a version such as %s.", schema, Schema)
	}
	ours := semver.MustParse(Schema)
	can := "read"
	switch {
	case theirs.Major() > ours.Major():
	case write && theirs.Major() == ours.Major() && theirs.Minor() > ours.Minor():
		can = "write"
	default:
		return nil
	}
	return Refuse(CodeSchemaTooNew, "loopx version",
		"This goal has schema %s, which this loopx (schema %s) cannot %s. Upgrade loopx on this machine; the state is untouched.",
		schema, Schema, can)
}
