package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/engine/guard"
	"loopx/internal/engine/view"
	"loopx/internal/importer"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// listed is how many items each list of a report holds at most.
const listed = 40

// ImportOptions say how to import. The zero value is usual.
type ImportOptions struct {
	// GoalID names the goal to make or add to, or chooses one of a source's several.
	GoalID string
	// RuntimeRoot is where the original LoopX keeps its runs, in place of what its
	// registry says. Home stands for ~ in that registry.
	RuntimeRoot, Home string
	// Private makes a new goal where no push, clone or bundle reaches.
	Private bool
	// DryRun reports what would come, and writes nothing.
	DryRun bool
	// Progress, if set, is told each stage of a large import.
	Progress func(stage string)
}

// Counts are the things that an import added, or skipped.
type Counts struct {
	Todos  int `json:"todos"`
	Gates  int `json:"gates"`
	Agents int `json:"agents"`
	Runs   int `json:"runs"`
}

func (c *Counts) add(key kernel.Key) {
	switch {
	case key.Kind == kernel.KindTodo:
		c.Todos++
	case key.Kind == kernel.KindGate:
		c.Gates++
	case key.Kind == kernel.KindAgent:
		c.Agents++
	case importer.IsRun(key):
		c.Runs++
	}
}

// String gives the counts that are not zero: "3 todos, 1 gate".
func (c Counts) String() string {
	parts := []string{words.Count(c.Todos, "todo"), words.Count(c.Gates, "gate"), words.Count(c.Agents, "agent"), words.Count(c.Runs, "run")}
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part[0] == '0' }), ", "), "nothing")
}

// Imported is what an import did to one goal.
type Imported struct {
	GoalID string `json:"goal_id"`
	// Kind is that of the source: original, contract, beads, checklist, plan, spec-kit, kiro, task-master, ralph, backlog or export.
	Kind    string `json:"kind"`
	Created bool   `json:"created"`
	Changed bool   `json:"changed"`
	Commit  string `json:"commit,omitempty"`
	Added   Counts `json:"added"`
	// Skipped counts what the goal had already, which stays as it is.
	Skipped Counts `json:"skipped"`
	// Unmapped names what has no place here, and is kept as it came.
	Unmapped []string `json:"unmapped"`
	// UnmappedIn has, for each of those that is a field, the todos or gates that have it.
	UnmappedIn map[string][]string `json:"unmapped_in,omitempty"`
	// Unlinked has each prerequisite and parent that could not be linked.
	Unlinked []view.Unlinked `json:"unlinked,omitempty"`
	// Redacted names the texts that held a credential. The private store has them whole.
	Redacted []string `json:"redacted"`
	// Commands counts the commands that came, which wait for the owner's trust.
	Commands int      `json:"commands"`
	Notes    []string `json:"notes"`
}

// Import brings in a project of the original LoopX, a contract, a tracker's tasks, a
// Markdown plan or an export. It makes one commit for each goal, and none for any if
// one is refused. What a goal has already is left as it is.
func Import(ctx context.Context, p *engine.Project, path string, o ImportOptions) ([]Imported, error) {
	sources, err := importer.Read(path, importer.Options{Root: p.Root(), RuntimeRoot: o.RuntimeRoot, Home: o.Home})
	if err != nil {
		return nil, err
	}
	if o.GoalID != "" && len(sources) > 1 {
		names := words.Each(sources, func(s *importer.Goal) string { return s.Goal.ID })
		if sources = slices.DeleteFunc(sources, func(s *importer.Goal) bool { return s.Goal.ID != o.GoalID }); len(sources) == 0 {
			return nil, kernel.Refuse(kernel.CodeNotFound, "", "%s has several goals (%s), and none of them is %s. Leave out --goal-id to import them all.",
				path, words.List(names, 10), o.GoalID)
		}
	}
	jobs, ids := make([]*job, len(sources)), map[string]bool{}
	for i, source := range sources {
		if jobs[i], err = newJob(p, source, o); err != nil {
			return nil, err
		}
		id := strings.ToLower(jobs[i].goal.ID())
		if ids[id] {
			return nil, kernel.Invalid("%s has two goals named %s. Rename one there.", path, id)
		}
		ids[id] = true
	}
	if len(jobs) > 1 && !o.DryRun { // a rehearsal, so that one goal's refusal comes before another's commit
		if _, err := runAll(ctx, jobs, true); err != nil {
			return nil, err
		}
	}
	return runAll(ctx, jobs, o.DryRun)
}

func runAll(ctx context.Context, jobs []*job, dryRun bool) (reports []Imported, err error) {
	for _, j := range jobs {
		report, err := j.run(ctx, dryRun)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, nil
}

// job is the import of one goal.
type job struct {
	source   *importer.Goal
	goal     *engine.Goal
	docs     []kernel.Document
	cleaner  *cleaner
	progress func(stage string)

	// What the last application of the move found.
	added   []kernel.Key
	created bool
	differ  []string
	// unordered has the todos that the source now has wait for more, and placed says how ids were changed.
	unordered []string
	placed    string
}

// largeImport is the number of documents from which progress is told.
const largeImport = 2000

func newJob(p *engine.Project, source *importer.Goal, o ImportOptions) (j *job, err error) {
	j = &job{source: source, progress: func(string) {}}
	if j.goal, err = target(p, source, o); err != nil {
		return nil, err
	}
	if head, _ := j.goal.Head(); head != "" && source.Loose { // a goal that cannot be read is refused by the move
		source, err = engine.Read(j.goal, func(tx *kernel.Tx) (*importer.Goal, error) { return source.ReadingIn(tx), nil })
		if err != nil {
			return nil, err
		}
		j.source = source
	}
	source.Goal.ID = j.goal.ID()
	j.docs = source.Documents()
	if source.Kind != importer.Export {
		j.docs = append(j.docs, importer.Source(source.Kind))
	} else {
		source.Goal.Shared = nil // it stays on this machine until the owner shares it
	}
	if o.Progress != nil && len(j.docs) >= largeImport {
		j.progress = func(stage string) { o.Progress(j.goal.ID() + ": " + stage) }
	}
	j.progress("read " + words.Count(len(source.Todos), "todo") + "; looking for credentials")
	j.cleaner = newCleaner()
	if source.Kind != importer.Export { // whose paths were made portable when they were written
		j.cleaner.text, j.cleaner.command = p.Portable(source.Roots...)
	}
	for _, doc := range j.docs {
		if err := cmp.Or(j.cleaner.clean(doc), checkPatterns(doc)); err != nil {
			return nil, err
		}
	}
	return j, nil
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
	j.progress("checking the rules")
	j.placed, j.added = j.source.Place(tx), nil
	if j.source.Brings(tx) {
		if j.added, err = tx.Import(j.docs); err != nil {
			return err
		}
	}
	given, has := j.source.Goal, tx.Goal()
	j.created = slices.Contains(j.added, given.Key())
	same := j.source.Loose || given.UID == has.UID ||
		given.UID == "" && (given.Objective == has.Objective || !slices.Contains(j.added, importer.Source(m.Source).Key()))
	if !j.created && !same {
		return kernel.Refuse(kernel.CodeAlreadyExists, "loopx goal show", "Another goal has the id %s. Choose an id for this one with --goal-id.", has.ID)
	}
	var added Counts
	for _, key := range j.added {
		added.add(key)
	}
	j.differ, j.unordered = nil, nil
	if added.Todos < len(j.source.Todos) {
		for _, t := range j.source.Todos {
			ours := tx.Todo(t.ID)
			if ours.Text != t.Text || !ours.Finished() && (t.Finished() || j.source.Plan != "" && ours.Details != t.Details) {
				j.differ = append(j.differ, t.ID)
			}
			if !ours.Finished() && slices.ContainsFunc(t.After, func(id string) bool { return !slices.Contains(ours.After, id) && isUnfinished(tx.Todo(id)) }) {
				j.unordered = append(j.unordered, t.ID)
			}
		}
	}
	tx.Say("import %s into %s: %s", m.Source, has.ID, added)
	j.progress("adding " + added.String())
	return nil
}

func isUnfinished(t *kernel.Todo) bool { return t != nil && !t.Finished() }

func (j *job) run(ctx context.Context, dryRun bool) (Imported, error) {
	if err := j.leaveOutOwnHistory(); err != nil {
		return Imported{}, err
	}
	result, err := j.goal.Do(ctx, engine.Request{Move: importMove{j.source.Kind, j}, DryRun: dryRun})
	if err != nil {
		return Imported{}, err
	}
	report, redacted := j.report(result)
	if dryRun {
		return report, nil
	}
	return report, j.keep(ctx, redacted)
}

// report tells what the move did, and gives the whole texts of what it redacted.
func (j *job) report(result engine.Result) (r Imported, redacted []engine.PrivateEntry) {
	r = Imported{
		GoalID: j.goal.ID(), Kind: j.source.Kind, Created: j.created, Changed: result.Changed, Commit: result.Commit,
		Notes: slices.Clone(j.source.Notes),
	}
	fresh := make(map[kernel.Key]bool, len(j.added))
	for _, key := range j.added {
		fresh[key] = true
	}
	for _, doc := range j.docs {
		if key := doc.Key(); fresh[key] {
			r.Added.add(key)
			r.Commands += j.cleaner.commands[key]
			r.nameUnmapped(j.source, doc)
		} else {
			r.Skipped.add(key)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(j.source.Unmapped)) {
		if n := j.source.Unmapped[what]; n > 1 {
			what = fmt.Sprintf("%s (%d)", what, n)
		}
		r.Unmapped = append(r.Unmapped, what)
	}
	for _, note := range [][2]string{
		{"", j.placed},
		{"not items of the list, and so kept as text: ", j.source.LeftOut},
		{"reworded or finished in the source, and left as they are here: ", words.List(j.differ, listed)},
		{"waiting for more in the source, and left as they are here: ", words.List(j.unordered, listed)},
	} {
		if note[1] != "" {
			r.Notes = append(r.Notes, note[0]+note[1])
		}
	}
	placed := j.source.PlacedIDs()
	for _, found := range j.cleaner.found {
		if found.key.Kind == kernel.KindTodo {
			found.key.ID = cmp.Or(placed[found.key.ID], found.key.ID)
		}
		if fresh[found.key] {
			r.Redacted = append(r.Redacted, found.String())
			redacted = append(redacted, found.kept())
		}
	}
	r.Unmapped, r.Redacted, r.Notes = bounded(r.Unmapped), bounded(r.Redacted), bounded(r.Notes)
	return r, redacted
}

// nameUnmapped names a document under each of its fields and links that has no place here.
func (r *Imported) nameUnmapped(source *importer.Goal, doc kernel.Document) {
	var thing string
	var fields map[string]string
	switch doc := doc.(type) {
	case *kernel.Todo:
		thing, fields = "todo.", doc.Imported
		r.Unlinked = append(r.Unlinked, view.UnlinkedOf(doc)...)
	case *kernel.Gate:
		thing, fields = "gate.", doc.Imported
	}
	for name := range fields {
		if source.Unmapped[thing+name] > 0 {
			if r.UnmappedIn == nil {
				r.UnmappedIn = map[string][]string{}
			}
			r.UnmappedIn[thing+name] = append(r.UnmappedIn[thing+name], doc.Key().ID)
		}
	}
}

// leaveOutOwnHistory drops an export's history where the goal exists, since it has that itself.
func (j *job) leaveOutOwnHistory() error {
	head, err := j.goal.Head()
	if head != "" && j.source.Kind == importer.Export {
		j.docs = slices.DeleteFunc(j.docs, func(doc kernel.Document) bool { return isHistory(doc.Key()) })
	}
	return err
}

func isHistory(key kernel.Key) bool {
	return key.Kind == importer.RecordKind && strings.HasPrefix(key.ID, importer.HistoryPrefix)
}

// keep stores the texts that were redacted, and those of an export's private entries that the goal lacks.
func (j *job) keep(ctx context.Context, redacted []engine.PrivateEntry) error {
	for _, entry := range redacted {
		if err := j.goal.KeepPrivate(ctx, entry); err != nil {
			return err
		}
	}
	if len(j.source.Kept) == 0 {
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
	for _, entry := range j.source.Kept {
		if has[entry] > 0 {
			has[entry]--
		} else if err := j.goal.Stored().KeepPrivate(ctx, entry); err != nil { // which keeps its author and time
			return err
		}
	}
	return nil
}

// bounded shortens a list for a report, and masks what it says.
func bounded(items []string) []string {
	short := make([]string, min(len(items), listed))
	for i := range short {
		short[i] = words.Line(redact.Mask(items[i]), importer.LongestNote)
	}
	if len(items) > listed {
		short = append(short, fmt.Sprintf("and %d more", len(items)-listed))
	}
	return short
}
