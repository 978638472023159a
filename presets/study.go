package presets

import (
	"context"
	"strconv"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/research"
	"loopx/kernel"
	"loopx/kernel/extend"
)

func studyStep() *stepKind {
	return &stepKind{
		name: "study", run: (*job).study,
		options: []option{
			{"metric", "", func(name string) error { return extend.CheckName("metric", name) }},
			{"direction", "maximize", oneOf("maximize", "minimize")}, {"evaluator", "", notBlank}, {"protect", "", anything},
			{"replicates", "5", count}, {"patience", "10", count},
		},
		reads:  "the commit that is checked out, as the baseline, and the hashes of the protected files",
		writes: "a study, and todos for peers with the capabilities proposer, executor and evaluator",
		costs:  "three slots for each hypothesis, and a run of the evaluator for each replicate",
	}
}

// study starts the goal's study, if it has none.
func (j *job) study(ctx context.Context) error {
	begun, err := engine.Read(j.g, func(tx *kernel.Tx) (bool, error) { return research.Has(tx), nil })
	if err != nil {
		return err
	}
	if begun {
		j.report.Notes = append(j.report.Notes, "the study stays as it was started; `loopx research restart` changes it")
		return nil
	}
	if j.typed["evaluator"] == "" {
		return kernel.Refuse(engine.CodeUntrusted, "loopx preset start "+j.plan.Preset+` --set evaluator="<command>"`,
			"An evaluator is code, so it is taken from the command line alone, and never from a preset's file or a fetched goal.")
	}
	replicates, _ := strconv.Atoi(j.with["replicates"]) // both were checked
	patience, _ := strconv.Atoi(j.with["patience"])
	design := research.Design{Protect: listed(j.with["protect"], ","), Settings: research.Settings{
		Metric: j.with["metric"], Direction: research.Direction(strings.ToLower(j.with["direction"])),
		Evaluator: j.typed["evaluator"], Replicates: &replicates, Patience: &patience,
	}}
	result, err := research.Lab{Project: j.g.Project()}.Start(ctx, j.g, design)
	if err != nil {
		return err
	}
	j.tell(result)
	j.report.Notes = append(j.report.Notes, "give your agents their parts: loopx agent register <id> --capability proposer, executor or evaluator")
	return nil
}

// listed splits a list that was typed as one value.
func listed(text, separator string) (items []string) {
	for item := range strings.SplitSeq(text, separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
