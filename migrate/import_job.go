package migrate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/guard"
	"loopx/internal/importer"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// From toldFrom documents on, an import tells its progress. From largeFrom, it hands them to the
// kernel and keeps none, and reads its source again if the move has to be decided anew.
const toldFrom, largeFrom = 2000, 20_000

// job is the import of one goal.
type job struct {
	goal    *engine.Goal
	options ImportOptions
	// path and sourceID say where the source is and which of its goals, and kind of what kind.
	path, sourceID, kind string
	// batch is nil once a large one has been handed over.
	batch *batch

	// What the last application of the move found, and the private entries that it brings.
	report         Imported
	redacted, kept []engine.PrivateEntry
}

// batch is a source, made fit for its goal.
type batch struct {
	source   *importer.Goal
	docs     []kernel.Document
	cleaner  *cleaner
	progress func(stage string)
}

func newJob(p *engine.Project, path string, source *importer.Goal, o ImportOptions) (j *job, err error) {
	j = &job{options: o, path: path, sourceID: source.Goal.ID}
	if j.goal, err = target(p, source, o); err != nil {
		return nil, err
	}
	return j, j.prepare(source)
}

func (j *job) prepare(source *importer.Goal) (err error) {
	head, _ := j.goal.Head() // a goal that cannot be read is refused by the move
	if head != "" && source.Loose {
		given := source
		if source, err = engine.Read(j.goal, func(tx *kernel.Tx) (*importer.Goal, error) { return given.ReadingIn(tx), nil }); err != nil {
			return err
		}
	}
	source.Goal.ID = j.goal.ID()
	b := &batch{source: source, docs: source.Documents(), cleaner: newCleaner(), progress: func(string) {}}
	if source.Kind != importer.Export { // whose paths were made portable when they were written
		b.docs = append(b.docs, importer.Source(source.Kind))
		b.cleaner.text, b.cleaner.command = j.goal.Project().Portable(source.Roots...)
	} else {
		source.Goal.Shared = nil // it stays on this machine until the owner shares it
		if head != "" {          // the goal has that history itself
			b.docs = slices.DeleteFunc(b.docs, func(doc kernel.Document) bool { return isHistory(doc.Key()) })
		}
	}
	if j.options.Progress != nil && len(b.docs) >= toldFrom {
		b.progress = func(stage string) { j.options.Progress(j.goal.ID() + ": " + stage) }
	}
	b.progress("read " + words.Count(len(source.Todos), "todo") + "; looking for credentials")
	for _, doc := range b.docs {
		if err := cmp.Or(b.cleaner.clean(doc), checkPatterns(doc)); err != nil {
			return err
		}
	}
	j.batch, j.kind, j.kept = b, source.Kind, source.Kept
	return nil
}

// readAgain gives the job a new batch.
func (j *job) readAgain() error {
	sources, err := readSources(j.goal.Project(), j.path, j.options)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(sources, func(s *importer.Goal) bool { return s.Goal.ID == j.sourceID })
	if i < 0 {
		return kernel.Invalid("%s changed while it was imported. Import it again.", j.path)
	}
	return j.prepare(sources[i])
}

// handOver returns the batch's documents in a slice that the kernel may empty.
func (j *job) handOver() []kernel.Document {
	b := j.batch
	if len(b.docs) < largeFrom {
		return slices.Clone(b.docs)
	}
	j.batch, b.source.Todos = nil, nil
	return b.docs
}

// checkPatterns refuses a pattern that a move would refuse, as it would match nothing.
func checkPatterns(doc kernel.Document) error {
	var patterns []string
	switch doc := doc.(type) {
	case *kernel.Goal:
		patterns = doc.Protect
	case *kernel.Todo:
		patterns = cmp.Or(doc.MayChange, &kernel.Exemption{}).Patterns
	}
	for _, pattern := range patterns {
		if err := guard.Validate(pattern); err != nil {
			return kernel.Invalid("Nothing was imported: in %s, %s.", strings.TrimSpace(doc.Key().Kind+" "+doc.Key().ID), err)
		}
	}
	return nil
}

func isHistory(key kernel.Key) bool {
	return key.Kind == importer.RecordKind && strings.HasPrefix(key.ID, importer.HistoryPrefix)
}

// importMove adds a source's documents. They are in its commit's tree, so its data need not repeat them.
type importMove struct {
	Source string `yaml:"source"`
	job    *job
}

func (m importMove) Name() string { return "import." + m.Source }

func (importMove) Traits() kernel.Traits {
	return kernel.Traits{Remote: kernel.NeedsRemote, Gather: kernel.GatherNothing, Replay: kernel.ReplayNever, Relay: kernel.ByCaller, Sets: kernel.NoFields()}
}

func (m importMove) Apply(tx *kernel.Tx) (err error) {
	j := m.job
	if j.batch == nil {
		if err := j.readAgain(); err != nil {
			return err
		}
	}
	j.batch.progress("checking the rules")
	a := j.batch.placeIn(tx)
	var added []kernel.Key
	if a.source.Brings(tx) {
		if added, err = tx.Import(j.handOver()); err != nil {
			return err
		}
	}
	j.report, j.redacted = a.report(tx, added)
	given, has := a.source.Goal, tx.Goal()
	same := a.source.Loose || given.UID == has.UID ||
		given.UID == "" && (given.Objective == has.Objective || !slices.Contains(added, importer.Source(m.Source).Key()))
	if !j.report.Created && !same {
		return kernel.Refuse(kernel.CodeAlreadyExists, "loopx goal show", "Another goal has the id %s. Choose an id for this one with --goal-id.", has.ID)
	}
	tx.Say("import %s into %s: %s", m.Source, has.ID, j.report.Added)
	a.progress("adding " + j.report.Added.String())
	return nil
}

func (j *job) run(ctx context.Context, dryRun bool) (Imported, error) {
	result, err := j.goal.Do(ctx, engine.Request{Move: importMove{j.kind, j}, DryRun: dryRun})
	if err != nil {
		return Imported{}, err
	}
	j.report.Changed, j.report.Commit = result.Changed, result.Commit
	if dryRun {
		return j.report, nil
	}
	return j.report, j.keep(ctx)
}

// keep stores the texts that were redacted, and those of an export's private entries that the goal lacks.
func (j *job) keep(ctx context.Context) error {
	for _, entry := range j.redacted {
		if err := j.goal.KeepPrivate(ctx, entry); err != nil {
			return err
		}
	}
	if len(j.kept) == 0 {
		return nil
	}
	entries, err := j.goal.Stored().AllPrivateEntries()
	if err != nil {
		return err
	}
	has := map[engine.PrivateEntry]int{}
	for _, entry := range entries {
		has[entry]++
	}
	for _, entry := range j.kept {
		if has[entry] > 0 {
			has[entry]--
		} else if err := j.goal.Stored().KeepPrivate(ctx, entry); err != nil { // which keeps its author and time
			return err
		}
	}
	return nil
}
