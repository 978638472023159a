package changelog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// release is a tag that names a version.
type release struct {
	tag, commit string
	// series is what stands before the version and its v, such as "widget@" or "tools/". Prefix has that v too.
	series, prefix string
	// version has a v and three numbers.
	version  string
	twoParts bool
}

// parseRelease reads a tag such as v1.2.3, 1.2, widget@1.4.0, widget-v2.0.0-rc.1 or tools/v0.3.0.
func parseRelease(tag string) (r release, ok bool) {
	name, _, _ := strings.Cut(tag, "+") // a build may be named in any way
	for at := range len(name) {
		if at > 0 && !strings.ContainsAny(name[at-1:at], "@/-_") {
			continue
		}
		text := strings.TrimLeft(name[at:], "vV")
		numbers, pre, isPre := strings.Cut(text, "-")
		r = release{tag: tag, series: name[:at], prefix: name[:len(name)-len(text)], twoParts: strings.Count(numbers, ".") == 1}
		if r.twoParts {
			numbers += ".0"
		}
		if isPre {
			numbers += "-" + pre
		}
		if r.version = "v" + numbers; semver.Canonical(r.version) == r.version {
			return r, true
		}
	}
	return release{}, false
}

func (r release) isPrerelease() bool { return semver.Prerelease(r.version) != "" }

// numbers returns the version's major, minor and patch.
func (r release) numbers() (major, minor, patch uint64) {
	_, _ = fmt.Sscanf(r.version, "v%d.%d.%d", &major, &minor, &patch) // it was checked when it was read
	return major, minor, patch
}

// name returns the tag that a version would have in this release's series.
func (r release) name(major, minor, patch uint64) string {
	if r.twoParts && patch == 0 {
		return fmt.Sprintf("%s%d.%d", r.prefix, major, minor)
	}
	return fmt.Sprintf("%s%d.%d.%d", r.prefix, major, minor, patch)
}

// highest returns the highest release of each series. Prereleases count only where there is nothing else.
func highest(all []release) []release {
	if slices.ContainsFunc(all, func(r release) bool { return !r.isPrerelease() }) {
		all = slices.DeleteFunc(all, release.isPrerelease)
	}
	slices.SortStableFunc(all, func(a, b release) int {
		return cmp.Or(cmp.Compare(a.series, b.series), semver.Compare(b.version, a.version), cmp.Compare(len(b.tag), len(a.tag)))
	})
	return slices.CompactFunc(all, func(a, b release) bool { return a.series == b.series })
}
