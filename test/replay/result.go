package main

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"

	"loopx/kernel"
)

// class says which kinds of files a commit changes.
type class string

const (
	codeOnly  class = "code only"
	testsOnly class = "tests only"
	both      class = "both"
	neither   class = "neither"
)

// These go by a file's name alone, and do not ask the rules that are being measured.
var (
	testFile = regexp.MustCompile(`(^|[/._-])(tests?|specs?|testdata)[/._-]`)
	codeFile = regexp.MustCompile(`\.(go|py|[cm]?[jt]sx?|rs|java|rb|c|cc|cpp|h|hpp)$`)
	// CI's workflows are often named for the tests, and a manual often has programs of its own.
	otherFile = regexp.MustCompile(`^(\.|docs?/)|\.(md|rst)$`)
)

// classify returns the class of a commit that changes these files.
func classify(files []string) class {
	var code, tests bool
	for _, file := range files {
		switch {
		case otherFile.MatchString(file):
		case testFile.MatchString(file):
			tests = true
		case codeFile.MatchString(file):
			code = true
		}
	}
	switch {
	case code && tests:
		return both
	case code:
		return codeOnly
	case tests:
		return testsOnly
	}
	return neither
}

// result is what became of one commit.
type result struct {
	commit, subject string
	class           class
	// failed says that the project's tests fail on it, so that it has no grade.
	failed bool
	level  kernel.Level
	flags  []kernel.FlagName
	// wall and cpu are what its completion took, with every run of the check.
	wall, cpu time.Duration
}

func (r result) String() string {
	outcome := fmt.Sprintf("%s %v", r.level, r.flags)
	if r.failed {
		outcome = "tests fail"
	}
	return fmt.Sprintf("%s  %-10s  %-48s %5.1fs %5.1fs cpu  %q", r.commit, r.class, outcome, r.wall.Seconds(), r.cpu.Seconds(), r.subject)
}

// printTotals prints, for each class, the share of each level and flag and the median time to complete.
func printTotals(out io.Writer, results []result) error {
	graded := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.failed })
	fmt.Fprintf(out, "\n%d commits counted, and %d apart on which the tests fail\n\n", len(graded), len(results)-len(graded))
	flags := []kernel.FlagName{kernel.FlagOwnTests, kernel.FlagCheckWeakened, kernel.FlagUnconfirmed, kernel.FlagTestsChanged}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "class\tcommits\tverified")
	for _, flag := range flags {
		fmt.Fprint(table, "\t", flag)
	}
	fmt.Fprintln(table, "\tmedian wall\tmedian cpu")
	printRow := func(name string, rows []result) {
		if len(rows) == 0 {
			return
		}
		fmt.Fprintf(table, "%s\t%d\t%s", name, len(rows), share(rows, func(r result) bool { return r.level == kernel.Verified }))
		for _, flag := range flags {
			fmt.Fprint(table, "\t", share(rows, func(r result) bool { return slices.Contains(r.flags, flag) }))
		}
		fmt.Fprintf(table, "\t%.1fs\t%.1fs\n", median(rows, func(r result) time.Duration { return r.wall }), median(rows, func(r result) time.Duration { return r.cpu }))
	}
	for _, class := range []class{codeOnly, testsOnly, both, neither} {
		printRow(string(class), slices.DeleteFunc(slices.Clone(graded), func(r result) bool { return r.class != class }))
	}
	printRow("all", graded)
	return table.Flush()
}

// share returns how many of the results match, and which part of them that is.
func share(results []result, matches func(result) bool) string {
	n := 0
	for _, r := range results {
		if matches(r) {
			n++
		}
	}
	return fmt.Sprintf("%d (%.0f%%)", n, 100*float64(n)/float64(len(results)))
}

// median returns the middle one of the results' times, in seconds.
func median(results []result, took func(result) time.Duration) float64 {
	var seconds []float64
	for _, r := range results {
		seconds = append(seconds, took(r).Seconds())
	}
	slices.Sort(seconds)
	return (seconds[(len(seconds)-1)/2] + seconds[len(seconds)/2]) / 2
}
