package presets

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"loopx/internal/forge"
	"loopx/internal/text/typed"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// stepKind is something that loopx can do by itself.
type stepKind struct {
	name    string
	options []option
	// reads, writes and costs are for `preset show`. FILE stands for the option of that name.
	reads, writes, costs string
	run                  func(j *job, ctx context.Context) error
}

type option struct {
	name, usual string
	check       func(value string) error
}

// options are the checked values of a step's options.
type options map[string]string

func stepKinds() []*stepKind {
	repo := option{"repo", "", repoName}
	const agents = "; a slot for each turn that an agent then takes"
	return []*stepKind{{
		name: "changelog", run: (*job).changelog, options: []option{{"file", "CHANGELOG.draft.md", draftName}, {"github", "auto", oneOf("auto", "off")}},
		reads:  "git's commits and tags, and merged pull requests if a remote is on GitHub",
		writes: "FILE in the working tree, and a todo for you to review it",
		costs:  "no slot; a GitHub request for each 100 recent pull requests",
	}, {
		name: "triage", run: (*job).triage,
		options: []option{repo, {"new_within", "7d", duration}, {"stale_after", "30d", duration}, {"max_todos", "10", count}, {"file", "TRIAGE.draft.md", draftName}},
		reads:   "the open issues and pull requests on GitHub",
		writes:  "the digest FILE in the working tree, and a todo for each new or stale item, up to a limit",
		costs:   "a GitHub request for each 100 open items, and one more" + agents,
	}, {
		name: "pull-requests", run: (*job).pullRequests, options: []option{repo, {"author", "", anything}},
		reads:  "open pull requests on GitHub, with their checks and reviews",
		writes: "evidence, and a todo for red CI, each request for changes, and a conflict",
		costs:  "five GitHub requests a minute for each pull request, which use no quota while it is unchanged" + agents,
	}, {
		name: "branch-ci", run: (*job).branchCI, options: []option{repo, {"branch", "", anything}},
		reads:  "the checks of a branch's newest commit on GitHub",
		writes: "one todo while that is red",
		costs:  "five GitHub requests, and two for each check that newly fails" + agents,
	}, {
		name: "dependency-updates", run: (*job).dependencyUpdates,
		options: []option{repo, {"authors", "dependabot[bot], renovate[bot]", anything}, {"label", "dependencies", anything}},
		reads:   "open dependency updates on GitHub, with their checks",
		writes:  "a todo for an agent for each that is red, and one for you for each that is ready",
		costs:   "four GitHub requests for each update, and a few more" + agents,
	}, {
		name: "todo", run: (*job).todo,
		options: []option{{"text", "", notBlank}, {"role", "agent", oneOf("agent", "user")}, {"priority", "P2", oneOf("P0", "P1", "P2", "P3", "P4")}},
		reads:   "the clock",
		writes:  "a todo in each period, unless the last is unfinished",
		costs:   "no request" + agents,
	}, queueStep(), studyStep(), spreadsheetStep()}
}

func kindNamed(name string) (*stepKind, error) {
	var names []string
	for _, kind := range stepKinds() {
		names = append(names, kind.name)
		if typed.Key(kind.name) == typed.Key(name) {
			return kind, nil
		}
	}
	return nil, fmt.Errorf("a step uses one of %s, and not %q", strings.Join(names, ", "), words.Line(name, 60))
}

func anything(string) error { return nil }

func notBlank(value string) error {
	if strings.TrimSpace(value) == "" {
		return errors.New("it cannot be empty")
	}
	return nil
}

func oneOf(allowed ...string) func(string) error {
	return func(value string) error {
		if !slices.ContainsFunc(allowed, func(word string) bool { return strings.EqualFold(word, value) }) {
			return fmt.Errorf("%q is not one of %s", value, strings.Join(allowed, ", "))
		}
		return nil
	}
}

func count(value string) error {
	if _, err := strconv.ParseUint(value, 10, 16); err != nil {
		return fmt.Errorf("%q is not a whole number from 0 to 65535", value)
	}
	return nil
}

func duration(value string) error { return new(kernel.Duration).UnmarshalText([]byte(value)) }

// span reads a duration that was checked. None is zero.
func span(value string) time.Duration {
	var d kernel.Duration
	_ = d.UnmarshalText([]byte(value)) // d stays zero
	return time.Duration(d)
}

func interval(value string) error {
	if value == "" {
		return nil
	}
	if err := duration(value); err != nil || span(value) >= time.Minute {
		return err
	}
	return fmt.Errorf("%s is less than a minute", value)
}

func repoName(value string) error {
	if _, ok := forge.ParseRepo(value); !ok && value != "" {
		return fmt.Errorf("%q is not owner/name, or a repository's URL", value)
	}
	return nil
}

// draftName keeps a draft in the working tree, and out of the places that tools obey.
func draftName(value string) error {
	hidden := slices.ContainsFunc(strings.Split(filepath.Clean(value), "/"), func(part string) bool { return strings.HasPrefix(part, ".") })
	if !filepath.IsLocal(value) || hidden || !strings.EqualFold(filepath.Ext(value), ".md") {
		return fmt.Errorf("%q is not a .md file inside the working tree, outside its hidden directories", value)
	}
	return nil
}
