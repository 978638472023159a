package gitstate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"loopx/internal/text/words"
	"loopx/internal/text/yamldoc"
	"loopx/kernel"
)

// The trailers of a move's commit.
const (
	trailerMove  = "Loopx-Move"
	trailerActor = "Loopx-Actor"
	trailerTodo  = "Loopx-Todo"
	trailerBulk  = "Loopx-Todos" // a count, in place of too many Loopx-Todo lines
	trailerGate  = "Loopx-Gate"
	trailerOp    = "Loopx-Op"
)

const (
	maxTodoTrailers = 16
	maxMoveData     = 128 << 20
	// dataHeading starts the move's data. Every line of that is indented, and
	// every note starts with a dash, so no text of a user's can pass for a trailer.
	dataHeading = dataPrefix + "1:\n"
	dataPrefix  = "Move data, version "
	// A move of more than longMove bytes is in the commit's tree as moveFile, until the next commit
	// removes that. In the message, every reader of history would pay for it. Its data has a version
	// of its own, so that a loopx which would not look there keeps the move queued.
	longMove, moveFile = 64 << 10, "move.txt"
	longHeading        = dataPrefix + "2:\n"
	indent             = "  "
	notePrefix         = "- "
)

// moveData is what a commit keeps so that its move can be replayed.
type moveData[M any] struct {
	Move    M                    `yaml:"move"`
	Actor   kernel.Actor         `yaml:"actor,flow"`
	Now     string               `yaml:"now"`
	KeyedOp bool                 `yaml:"keyed,omitempty"`
	Checks  []kernel.CheckResult `yaml:"checks,omitempty"`
	Head    string               `yaml:"head,omitempty"`
	Work    []kernel.Work        `yaml:"work,omitempty"`
	Known   *kernel.Subject      `yaml:"known,omitempty"`
}

// message returns a move's commit message, and the content of its moveFile or nil.
func message(move kernel.Move, in kernel.Input, out kernel.Outcome) (text string, file []byte, err error) {
	heading, kept := dataHeading, moveData[kernel.Move]{
		Move: move, Actor: in.Actor, Now: in.Now.UTC().Format("2006-01-02T15:04:05.999Z"), KeyedOp: in.Keyed, Checks: in.Checks, Head: in.Head, Work: in.Work, Known: in.Known,
	}
	file, unfit := yamldoc.Encode(move)
	if len(file) > longMove {
		heading, kept.Move = longHeading, nil
	} else {
		file = nil
	}
	data, err := yamldoc.Encode(kept)
	if err = cmp.Or(unfit, err); err != nil {
		return "", nil, fmt.Errorf("encoding the move %s: %w", move.Name(), err)
	}
	var b strings.Builder
	b.WriteString(out.Result.Summary + "\n\n")
	for _, note := range out.Result.Notes {
		b.WriteString(notePrefix + words.Line(note, 300) + "\n")
	}
	if len(out.Result.Notes) > 0 {
		b.WriteString("\n")
	}
	b.WriteString(heading)
	for line := range strings.Lines(string(data)) {
		b.WriteString(indent + line)
	}
	b.WriteString("\n")
	trailer := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&b, "%s: %s\n", name, words.Line(value, 300))
		}
	}
	trailer(trailerMove, move.Name())
	trailer(trailerActor, in.Actor.ID)
	todos := todosOf(out)
	if len(todos) > maxTodoTrailers {
		trailer(trailerBulk, fmt.Sprint(len(todos)))
		todos = nil
	}
	for _, id := range todos {
		trailer(trailerTodo, id)
	}
	trailer(trailerGate, out.Result.GateID)
	trailer(trailerOp, in.Op)
	return b.String(), file, nil
}

// decode returns the move that a commit made, and its input.
func (g *Goal) decode(e Event) (kernel.Move, kernel.Input, error) {
	_, body, long := strings.Cut(e.commit.Message, "\n\n"+longHeading)
	found := long
	if !long {
		_, body, found = strings.Cut(e.commit.Message, "\n\n"+dataHeading)
	}
	if !found && e.Move != "" && strings.Contains(e.commit.Message, "\n\n"+dataPrefix) {
		return nil, kernel.Input{}, fmt.Errorf("%w: its data is of a later version", errUnknownMove)
	}
	if !found {
		return nil, kernel.Input{}, errors.New("its commit has no move data that this loopx can read")
	}
	var text []byte
	for line := range strings.Lines(body) {
		line, indented := strings.CutPrefix(line, indent)
		if !indented {
			break
		}
		text = append(text, line...)
	}
	var data moveData[yaml.Node]
	if err := yamldoc.Decode(text, maxMoveData, &data); err != nil {
		return nil, kernel.Input{}, err
	}
	if long {
		file, err := g.repo.File(e.commit.Tree, moveFile)
		if err == nil {
			err = yamldoc.Decode(file, maxMoveData, &data.Move)
		}
		if err != nil {
			return nil, kernel.Input{}, err
		}
	}
	now, badTime := time.Parse(time.RFC3339, data.Now)
	move, err := g.store.DecodeMove(e.Move, &data.Move)
	return move, kernel.Input{Actor: data.Actor, Now: now, Op: e.Op, Keyed: data.KeyedOp, Checks: data.Checks, Head: data.Head, Work: data.Work, Known: data.Known}, cmp.Or(err, badTime)
}

// todosOf lists the todo that a move was about, then the others that it bears on.
func todosOf(out kernel.Outcome) []string {
	var ids []string
	for _, doc := range out.Documents {
		switch doc := doc.(type) {
		case *kernel.Todo:
			ids = append(ids, doc.ID)
		case *kernel.Gate:
			ids = append(ids, doc.Blocks...)
		}
	}
	slices.Sort(ids)
	ids = slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == out.Result.TodoID })
	if out.Result.TodoID != "" {
		ids = slices.Insert(ids, 0, out.Result.TodoID)
	}
	return ids
}

// parse fills an event from its commit's message. A commit that loopx did not
// make has a summary and nothing else.
func (e *Event) parse(text string) {
	var rest string
	e.Summary, rest, _ = strings.Cut(text, "\n")
	for line := range strings.Lines(strings.TrimPrefix(rest, "\n")) {
		note, isNote := strings.CutPrefix(line, notePrefix)
		if !isNote {
			break
		}
		e.Notes = append(e.Notes, strings.TrimSpace(note))
	}
	for line := range strings.Lines(rest[strings.LastIndex(rest, "\n\n")+1:]) {
		switch name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); name {
		case trailerMove:
			e.Move = value
		case trailerActor:
			e.Actor = value
		case trailerTodo:
			e.Todos = append(e.Todos, value)
		case trailerBulk:
			e.bulk = true
		case trailerGate:
			e.Gate = value
		case trailerOp:
			e.Op = value
		}
	}
}
