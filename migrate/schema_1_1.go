package migrate

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// This step never changes, so it spells out the names and values of schema 1.0.0, and
// takes none from the kernel.

func beginSchema11(g *engine.Goal, kinds map[string]bool) (amend, error) {
	spent, err := recallSpent(g)
	return func(key kernel.Key, doc *yaml.Node) {
		if key.Kind != "todos" {
			return
		}
		fillInFinished(doc, kinds)
		if sum, known := spent[key.ID]; known {
			raiseSpent(doc, sum)
		}
	}, err
}

// fillInFinished gives a finished todo those fields of schema 1.1.0 that its
// document can tell. A field that it has already stays as it is.
func fillInFinished(todo *yaml.Node, kinds map[string]bool) {
	switch text(todo, "status") {
	case "done":
		flagFailedLastRun(todo)
		creditReviewedWork(todo)
		countTurns(todo)
	case "superseded":
		if !dropsItsOwnTodos(kinds) {
			flagDropped(todo)
		}
		countTurns(todo)
	}
}

// dropsItsOwnTodos reports whether the goal follows a study, an issue, pull requests or a
// preset's findings. There loopx drops todos in the name of whoever runs it, and no
// document tells that from an agent's own choice.
func dropsItsOwnTodos(kinds map[string]bool) bool {
	return kinds["research"] || kinds["issue"] || kinds["pulls"] || kinds["findings"]
}

func flagFailedLastRun(todo *yaml.Node) {
	run := lastProof(todo, "command")
	if field(todo, "verify") == nil && text(run, "failed") == "true" {
		addFlag(todo, "last_run_failed", "run", text(run, "value"), "detail", text(run, "detail"))
	}
}

func flagDropped(todo *yaml.Node) {
	agent := text(todo, "ended_by")
	addedByLoopx := text(todo, "planning") != "" || text(todo, "mends") != ""
	if text(todo, "created_by") != "owner" || addedByLoopx || agent == "owner" || agent == "" {
		return
	}
	detail := agent + " dropped it"
	if heir := text(todo, "superseded_by"); heir != "" {
		detail = agent + " replaced it by " + heir
	}
	if reason := words.Line(text(todo, "reason"), 120); reason != "" {
		detail += " (" + reason + ")"
	}
	addFlag(todo, "dropped", "detail", detail)
}

// creditReviewedWork names the worker of a todo that its reviewer ended.
func creditReviewedWork(todo *yaml.Node) {
	verdict := lastProof(todo, "review")
	worker, accepted := strings.CutPrefix(text(verdict, "value"), "accepted ")
	worker, named := strings.CutSuffix(worker, "'s work")
	imported := text(verdict, "level") == "asserted" // so its words may be anything
	if accepted && named && !imported && field(todo, "review") != nil && field(todo, "worked_by") == nil {
		setField(todo, "worked_by", &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{scalar(worker)}})
	}
}

func countTurns(todo *yaml.Node) {
	turns, spent := field(field(todo, "attempts"), "turns"), field(todo, "spent")
	if turns == nil || field(spent, "turns") != nil {
		return
	}
	if spent == nil {
		spent = &yaml.Node{Kind: yaml.MappingNode}
		setField(todo, "spent", spent)
	}
	setField(spent, "turns", turns)
}

// lastProof returns the todo's last evidence of a type, or nil if it has had none since it
// is known to have been reopened or sent back.
func lastProof(todo *yaml.Node, kind string) *yaml.Node {
	void, _ := strconv.Atoi(text(todo, "proof_after")) // absent is 0
	for _, entry := range slices.Backward(items(todo, "evidence")) {
		seq, _ := strconv.Atoi(text(entry, "seq"))
		rejected := text(entry, "type") == "review" && text(entry, "failed") == "true"
		if seq <= void || rejected {
			break
		}
		if text(entry, "type") == kind {
			return entry
		}
	}
	return nil
}

// addFlag gives a todo a flag with the fields and values that follow, unless it has one of that name.
func addFlag(todo *yaml.Node, name string, pairs ...string) {
	flags := items(todo, "flags")
	if slices.ContainsFunc(flags, func(flag *yaml.Node) bool { return text(flag, "name") == name }) {
		return
	}
	flag := &yaml.Node{Kind: yaml.MappingNode}
	setField(flag, "name", scalar(name))
	for pair := range slices.Chunk(pairs, 2) {
		setField(flag, pair[0], scalar(pair[1]))
	}
	setField(todo, "flags", &yaml.Node{Kind: yaml.SequenceNode, Content: append(flags, flag)})
}
