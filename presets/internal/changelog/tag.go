package changelog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// release is a tag that names a version.
type release struct {
	tag, commit string
	// series is what stands before the version and its v, such as "widget@" or "tools/". Prefix has that v too.
	series, prefix string
	version        *semver.Version
	twoParts       bool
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
		var err error
		if r.version, err = semver.StrictNewVersion(numbers); err == nil {
			return r, true
		}
	}
	return release{}, false
}

func (r release) isPrerelease() bool { return r.version.Prerelease() != "" }

// name returns the tag that a version would have in this release's series.
func (r release) name(v semver.Version) string {
	if r.twoParts && v.Patch() == 0 {
		return r.prefix + strings.TrimSuffix(v.String(), ".0")
	}
	return r.prefix + v.String()
}

// highest returns the highest release of each series. Prereleases count only where there is nothing else.
func highest(all []release) []release {
	if slices.ContainsFunc(all, func(r release) bool { return !r.isPrerelease() }) {
		all = slices.DeleteFunc(all, release.isPrerelease)
	}
	slices.SortStableFunc(all, func(a, b release) int {
		return cmp.Or(cmp.Compare(a.series, b.series), b.version.Compare(a.version), cmp.Compare(len(b.tag), len(a.tag)))
	})
	return slices.CompactFunc(all, func(a, b release) bool { return a.series == b.series })
}
