package connector

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
	"loopx/kernel/extend"
)

// codeSyncFailed refuses a sync that recorded no value.
const codeSyncFailed kernel.Code = "sync_failed"

// keptReply is how much of each reply the private store keeps.
const keptReply = 256 << 10

// open gives a connector and the way to its source, if this clone may use it.
func open(g *engine.Goal, given string) (c *connector, l *line, now time.Time, err error) {
	err = g.Look(func(tx *kernel.Tx) (err error) {
		c, err = find(tx, given)
		now = tx.Now()
		return cmp.Or(err, extend.NeedActive(tx))
	})
	if err != nil {
		return nil, nil, now, err
	}
	spec, err := g.Admit(c.stored())
	if err == nil && c.Source.URL != "" && g.Sandboxed(c.stored()) {
		err = kernel.Refuse(engine.CodeUntrusted, "loopx trust", "An agent added this address from a sandbox, so loopx reaches it only once the owner has run `loopx trust`: %s", c.Source)
	}
	return c, &line{Source: c.Source, project: g.Project(), command: spec}, now, err
}

// Reads reports whether a connector reads this file already, and may do so in this clone.
func Reads(g *engine.Goal, name, file string) bool {
	c, _, _, err := open(g, name)
	return err == nil && c.Source.File == file
}

// Synced is what a sync of several connectors did.
type Synced struct {
	// Connectors are those that were read, as they now stand.
	Connectors []View   `json:"connectors"`
	Summaries  []string `json:"-"`
	Notes      []string `json:"notes,omitempty"`
	// TodoIDs are the todos that their rules made.
	TodoIDs []string `json:"todo_ids,omitempty"`
}

// SyncAll syncs the connectors named, or all that are read. One that fails does not stop the others.
func SyncAll(ctx context.Context, g *engine.Goal, names []string, opID string) (s Synced, err error) {
	g.CatchUp(ctx)
	if len(names) == 0 {
		if names, err = engine.Read(g, readable); err != nil {
			return s, err
		}
	}
	var first *kernel.Refusal
	for _, name := range names {
		result, err := syncOne(ctx, g, name, opID)
		if err == nil {
			s.Summaries = append(s.Summaries, result.Summary)
			s.Notes = append(s.Notes, result.Notes...)
			s.TodoIDs = append(s.TodoIDs, result.Added...)
			var v View
			if v, err = engine.Read(g, func(tx *kernel.Tx) (View, error) { return Show(tx, result.ID) }); err == nil {
				s.Connectors = append(s.Connectors, v.Last(0))
			}
		}
		switch {
		case ctx.Err() != nil:
			return s, ctx.Err()
		case err != nil && first == nil:
			first = new(*engine.Explain(err))
		case err != nil:
			first.Message += " " + engine.Explain(err).Message
		}
	}
	if first != nil {
		return s, first
	}
	return s, nil
}

// readable names the connectors that are no outlets, and refuses a goal that has none.
func readable(tx *kernel.Tx) (names []string, err error) {
	for _, c := range connectors(tx) {
		if !c.Outlet {
			names = append(names, c.ID)
		}
	}
	if len(names) == 0 {
		return nil, kernel.Refuse(kernel.CodeNotFound, "loopx connector add --help", "Goal %s has no connector to read.", tx.Goal().ID)
	}
	return names, nil
}

// syncOne reads a connector's source, and records all its values or none.
func syncOne(ctx context.Context, g *engine.Goal, given, opID string) (engine.Result, error) {
	c, l, now, err := open(g, given)
	if err != nil {
		return engine.Result{}, err
	}
	if c.Outlet {
		return engine.Result{}, kernel.Refuse(kernel.CodeInvalid, "loopx connector send "+c.ID+" --file <path>", "%s is an outlet, so it has nothing to read.", c.ID)
	}
	m := record{Connector: c.ID, Definition: c.definition(), At: now}
	reply, err := l.exchange(ctx, nil)
	var notes []string
	m.Hash = hash(reply)
	if err == nil {
		m.Values, notes, err = c.values(l, reply)
	}
	missed, failed := errors.AsType[*miss](err)
	if err != nil && !failed {
		return engine.Result{}, err
	}
	news := m.Hash != c.latest().Hash || c.Failure != nil
	if failed {
		news = c.Failure == nil || c.Failure.Why != missed.why
	}
	if news { // a reply is kept once, however often it comes
		if err := keep(ctx, g, c, l, reply, err); err != nil {
			return engine.Result{}, err
		}
	}
	if opID != "" {
		opID += "/" + c.ID
	}
	if !failed {
		result, err := g.Do(ctx, engine.Request{Move: m, OpID: opID})
		result.Notes = append(notes, result.Notes...)
		return result, err
	}
	result, err := g.Apply(ctx, fail{Connector: c.ID, Why: missed.why})
	if err != nil {
		return result, err
	}
	return result, kernel.Refuse(codeSyncFailed, "loopx connector show "+c.ID+" --private", "Nothing was recorded for %s, as %s.", c.ID, redact.Mask(l.conceal(missed.Error())))
}

// values takes the values from a reply that came whole.
func (c *connector) values(l *line, reply []byte) (map[string]Value, []string, error) {
	if len(bytes.TrimSpace(bytes.TrimPrefix(reply, []byte("\uFEFF")))) == 0 {
		return nil, nil, &miss{why: "the reply is empty"}
	}
	ofAll := func(p Pick) bool {
		s, _ := parseSelector(p.Select, c.Source.format()) // it was parsed as the document was read
		return s.function != "" && s.function != "first" && s.function != hashFunction
	}
	if l.paged && slices.ContainsFunc(c.Values, ofAll) {
		return nil, nil, &miss{"the reply is only the first page", "ask for a total or for larger pages, or use a command that reads them all"}
	}
	values, notes, err := c.take(reply)
	if err != nil {
		return nil, nil, &miss{"the reply does not give the values", err.Error()}
	}
	for name, value := range values {
		if text := string(value); redact.Mask(l.conceal(text)) != text {
			return nil, nil, &miss{why: "the value " + name + " holds a credential"}
		}
	}
	return values, notes, nil
}

func keep(ctx context.Context, g *engine.Goal, c *connector, l *line, reply []byte, failure error) error {
	title := "reply " + hash(reply)
	if failure != nil {
		title = failure.Error()
	}
	// It is cut after the credentials are taken out, so that no half of one stays.
	text := redact.Mask(l.conceal(strings.ToValidUTF8(string(reply[:min(len(reply), 2*keptReply)]), "\uFFFD")))
	return g.KeepPrivate(ctx, engine.PrivateEntry{
		Kind: engine.OutputEntry, About: KeptAbout(c.ID), Failed: failure != nil,
		Title: redact.Mask(l.conceal(title)), Text: words.Cut(text, keptReply),
	})
}

// KeptAbout names a connector in the private store, where no todo or gate has such a name.
func KeptAbout(id string) string { return "connector=" + id }
