package presets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/guard"
	"loopx/internal/text/words"
	"loopx/issuefix"
	"loopx/kernel"
)

const queueKind = "issue-queue"

func queueStep() *stepKind {
	return &stepKind{
		name: queueKind, run: (*job).queue,
		options: []option{
			{"repo", "", repoName}, {"label", "", labelName}, {"base", "", anything}, {"max", "5", places},
			{"verify", "", anything}, {"protect", ".github/, .gitea/, .forgejo/, .loopx/", patterns},
		},
		reads:  "the open issues with the label, and the open pull requests",
		writes: "a goal for each issue, whose branch `loopx run` pushes as a draft pull request, as far as you have approved",
		costs:  "a slot for each fix and each mend; about ten requests a minute for each pull request, which use none of GitHub's quota while it is unchanged",
	}
}

func labelName(value string) error {
	if value != words.Line(value, 100) || strings.Contains(value, ",") {
		return errors.New("a queue has one label, of one line and with no comma")
	}
	return notBlank(value)
}

func places(value string) error {
	if n, err := strconv.Atoi(value); err != nil || n < 1 || n > 1000 {
		return fmt.Errorf("%q is not a whole number from 1 to 1000", value)
	}
	return nil
}

func patterns(value string) (err error) {
	for _, pattern := range listed(value, ",") {
		err = cmp.Or(err, guard.Validate(pattern))
	}
	return err
}

// queue sets the queue's terms when the preset is started, and tends the queue each time.
func (j *job) queue(ctx context.Context) error {
	starting := j.run.typed != nil
	if starting {
		if err := j.defineQueue(ctx); err != nil {
			return err
		}
	}
	report, labelled, waiting, err := issuefix.TendQueue(ctx, j.g)
	j.report.add(report.Changes, report.Notes)
	j.sooner = report.WakeAt
	if !starting || err != nil {
		return err
	}
	if len(waiting) > 0 {
		j.report.Notes = append(j.report.Notes, "next in line: "+words.List(words.Each(waiting, func(n int) string { return "#" + strconv.Itoa(n) }), 10))
	}
	j.report.Notes = append(j.report.Notes, fmt.Sprintf("the label %q is on %s; `loopx run --agent NAME --all-goals --wait` works on each", j.with["label"], words.Count(labelled, "open issue")))
	return nil
}

func (j *job) defineQueue(ctx context.Context) error {
	places, _ := strconv.Atoi(j.with["max"]) // it was checked
	o := issuefix.QueueOptions{Repo: j.with["repo"], Label: j.with["label"], Base: j.with["base"], Max: places, Protect: listed(j.with["protect"], ",")}
	o.Check = j.typed["verify"]
	o.KeepCheck = o.Check == "" && j.with["verify"] != ""
	if o.KeepCheck && j.plan.Set["verify"] == "" { // else it was typed at an earlier start
		return kernel.Refuse(engine.CodeUntrusted, "loopx preset start "+j.plan.Preset+` --set verify="<command>"`,
			"A check is code, so it is taken from the command line alone, and never from a preset's file.")
	}
	report, pending, err := issuefix.DefineQueue(ctx, j.g, o)
	j.report.add(report.Changes, report.Notes)
	j.report.Gate = pending
	return err
}
