// Package semver reads and orders the numbers of a semantic version.
//
// Masterminds/semver compiles its patterns at start-up, which cost every command
// more than all of its other libraries together, and loopx needs no ranges.
package semver

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Version is MAJOR.MINOR.PATCH.
type Version struct {
	Major, Minor, Patch int
	// Prerelease says that a "-" part follows the numbers. It has no bearing on the order.
	Prerelease bool
}

// Parse reads a version such as 1.2.3, 1.2.3-rc.1 or 1.2.3+build.
func Parse(text string) (v Version, ok bool) {
	text, _, _ = strings.Cut(text, "+")
	text, _, v.Prerelease = strings.Cut(text, "-")
	parts := strings.Split(text, ".")
	if len(parts) != 3 {
		return Version{}, false
	}
	for i, number := range []*int{&v.Major, &v.Minor, &v.Patch} {
		var err error
		if *number, err = strconv.Atoi(parts[i]); err != nil || strconv.Itoa(*number) != parts[i] {
			return Version{}, false
		}
	}
	return v, true
}

// Compare orders two versions by their numbers. What is no version comes first.
func Compare(a, b string) int {
	v, _ := Parse(a)
	w, _ := Parse(b)
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor), cmp.Compare(v.Patch, w.Patch))
}

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }
