package manual

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// hasAnchor names headings as GitHub does.
func (p page) hasAnchor(anchor string) bool {
	return slices.ContainsFunc(find(heading, p.prose), func(h passage) bool {
		return anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h.text), ""), " ", "-")
	})
}

// followLinks gives the files that a page links to, and the links that lead nowhere.
func followLinks(p page, all []page) (targets []string, faults error) {
	for _, l := range find(link, codeSpan.ReplaceAllStringFunc(p.prose, blank)) {
		if strings.Contains(l.text, "://") {
			continue
		}
		file, anchor, _ := strings.Cut(l.text, "#")
		target := p.name
		if file != "" {
			target = path.Join(path.Dir(p.name), file)
		}
		targets = append(targets, target)
		if _, err := os.Stat(filepath.Join(checkout, target)); err != nil {
			faults = errors.Join(faults, p.fault(l.line, "there is no file %s", target))
		} else if anchor != "" && !slices.ContainsFunc(all, func(other page) bool { return other.name == target && other.hasAnchor(anchor) }) {
			faults = errors.Join(faults, p.fault(l.line, "%s has no heading #%s", target, anchor))
		}
	}
	return targets, faults
}

func TestLinksResolveAndEveryPageHasOne(t *testing.T) {
	all, linked := pages(t), []string{"README.md"}
	for _, p := range all {
		targets, err := followLinks(p, all)
		if err != nil {
			t.Error(err)
		}
		linked = append(linked, slices.DeleteFunc(targets, func(target string) bool { return target == p.name })...)
	}
	for _, p := range all {
		if !slices.Contains(linked, p.name) {
			t.Errorf("no page links to %s", p.name)
		}
	}
}

func TestBrokenLinksAreCaught(t *testing.T) {
	_, err := followLinks(parse("README.md", "[a](docs/absent.md)\n[b](docs/concepts.md#absent)"), pages(t))
	caught(t, err, "README.md:1: there is no file docs/absent.md")
	caught(t, err, "README.md:2: docs/concepts.md has no heading #absent")
}
