package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/textfile"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// backlogFolders are where Backlog.md keeps tasks. Of two with one id, the first keeps it.
var backlogFolders = []string{"tasks", "completed", "drafts", "archive/tasks", "archive/drafts"}

// backlog is a project of Backlog.md while it is read.
type backlog struct {
	*plan
	// statuses are the columns of its board, from left to right.
	statuses []string
	tasks    map[*kernel.Todo]backlogTask
}

// backlogTask is where a todo stood in the backlog.
type backlogTask struct {
	folder  string
	ordinal float64
	// prefix and number are the parts of its id.
	prefix string
	number []int
}

func newBacklog(config *fields) *backlog {
	name := config.text("project_name", "projectname")
	return &backlog{
		plan:     newPlan(backlogKind, cmp.Or(name, backlogKind), "Finish the backlog"+strings.TrimSuffix(" of "+name, " of ")),
		statuses: config.list("statuses"), tasks: map[*kernel.Todo]backlogTask{},
	}
}

// isBacklog reports whether a directory is that of Backlog.md: it has tasks, and its settings or its name.
func isBacklog(dir string) bool {
	absolute, _ := filepath.Abs(dir) // without it, the settings must tell
	named := strings.EqualFold(strings.TrimPrefix(filepath.Base(absolute), "."), "backlog")
	return firstThatExists(dir, "tasks", "completed") != "" && (named || firstThatExists(dir, "config.yml", "config.yaml") != "" && firstThatExists(dir, ".git") == "")
}

func readBacklog(dir string) (*Goal, error) {
	config := &fields{}
	if path := firstThatExists(dir, "config.yml", "config.yaml", "../backlog.config.yml"); path != "" {
		text, err := readFile(path)
		if err == nil && strings.TrimSpace(text) != "" {
			config, err = looseYAML(text, "the settings")
		}
		if err != nil {
			return nil, fmt.Errorf("in %s, %w", filepath.Base(path), err)
		}
	}
	b, size := newBacklog(config), 0
	for _, folder := range backlogFolders {
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			name := folder + "/" + entry.Name()
			switch {
			case strings.HasPrefix(entry.Name(), "."), strings.EqualFold(entry.Name(), "readme.md"):
				continue
			case !entry.Type().IsRegular() || !isMarkdown(name): // a link may lead to anything of the user's
				b.remark(name, "not read, as they are no plain Markdown files")
				continue
			}
			text, err := readFile(filepath.Join(dir, name))
			if size += len(text); err == nil && size > textfile.MaxSize {
				return nil, textfile.ErrTooLarge
			}
			if err == nil {
				err = b.file(folder, name, text)
			}
			if err != nil {
				return nil, fmt.Errorf("in %s, %w", name, err)
			}
			if err := b.checkRoom(size); err != nil {
				return nil, err
			}
		}
	}
	archived, _ := os.ReadDir(filepath.Join(dir, "archive")) // there need be none
	for _, entry := range archived {
		if name := "archive/" + entry.Name(); entry.IsDir() && entry.Name() != "milestones" && !slices.Contains(backlogFolders, name) {
			b.remark(name, "not read, as Backlog.md keeps no tasks there")
		}
	}
	return b.finish()
}

// cutFrontMatter returns the YAML on top of a text, with as many lines as it has there, and the rest.
func cutFrontMatter(text string) (matter, body string, found bool) {
	start := len(text) - len(strings.TrimLeft(text, " \t\n"))
	first, rest, _ := strings.Cut(text[start:], "\n")
	title := ""
	if strings.TrimSpace(first) != "---" { // which someone has put on top
		title, start = first+"\n", len(text)-len(strings.TrimLeft(rest, " \t\n"))
		first, rest, _ = strings.Cut(text[start:], "\n")
	}
	if key, _, isField := strings.Cut(strings.TrimLeft(rest, "\n"), ":"); strings.TrimSpace(first) != "---" || title != "" && (!isField || strings.ContainsAny(key, " \n")) {
		return "", text, false
	}
	at := 0
	for line := range strings.Lines(rest) {
		if strings.TrimRight(line, " \t\n") == "---" {
			return strings.Repeat("\n", strings.Count(text[:start], "\n")+1) + rest[:at], title + rest[at+len(line):], true
		}
		at += len(line)
	}
	return "", text, false
}

// isBacklogTask reports whether a text is one task of Backlog.md.
func isBacklogTask(text string) bool {
	matter, _, found := cutFrontMatter(text)
	if !found {
		return false
	}
	f, err := looseYAML(matter, "")
	return err == nil && f.text("title") != "" && f.text("status") != "" && strings.ContainsAny(f.text("id"), "0123456789") &&
		(strings.Contains(matter, "created_date") || strings.Contains(matter, "dependencies") || strings.Contains(text, "AC:BEGIN"))
}

func parseBacklogTask(path, text string) (*Goal, error) {
	b := newBacklog(&fields{})
	if err := b.file(filepath.Base(filepath.Dir(path)), filepath.Base(path), text); err != nil {
		return nil, err
	}
	b.note("this is one task; import the backlog's directory for them all")
	b.mayBeChecklist(path, text)
	return b.finish()
}

// looseYAML reads a mapping in which, as Backlog.md allows, a plain value may start with @ or hold a colon.
func looseYAML(text, what string) (*fields, error) {
	if len(text) > kernel.MaxText {
		return nil, fmt.Errorf("%s has more than 64 KiB", what)
	}
	root, err := loadYAML(text, freeValues)
	if err != nil {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			key, rest, _ := strings.Cut(line, ": ")
			if item, listed := strings.CutPrefix(strings.TrimSpace(line), "- @"); listed {
				lines[i] = strings.Replace(line, "@"+item, strconv.Quote("@"+item), 1)
			} else if rest = strings.TrimSpace(rest); strings.HasPrefix(rest, "[@") || rest != "" && !strings.ContainsAny(rest[:1], `"'[{|>`) {
				lines[i] = key + ": " + strconv.Quote(rest)
			}
		}
		var still error
		if root, still = loadYAML(strings.Join(lines, "\n"), freeValues); still != nil {
			return nil, err
		}
	}
	return yamlFields(root, what)
}

// file reads one task.
func (b *backlog) file(folder, name, text string) error {
	matter, body, found := cutFrontMatter(text)
	if !found || strings.TrimSpace(matter) == "" {
		b.keepFile(name, text, "they have no front matter")
		return nil
	}
	f, err := looseYAML(matter, "the front matter")
	if err != nil {
		return err
	}
	id, title, _ := strings.Cut(strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)), " - ")
	t := &kernel.Todo{
		ID: slug(cmp.Or(f.word("id"), id)), Text: cmp.Or(f.text("title"), title, id), Priority: takePriority(f), Details: taskBody(body),
		After: f.ids("dependencies"), Parent: slug(f.word("parent_task_id", "parent")),
	}
	prefix, number := splitTaskID(t.ID)
	if (prefix == "doc" || prefix == "decision") && f.values["status"].empty() {
		b.keepFile(name, text, "they are documents")
		return nil
	}
	b.tasks[t] = backlogTask{folder, f.number(math.Inf(1), "ordinal"), prefix, number}
	if created, known := parseTime(f.values["created_date"].String()); known {
		t.CreatedAt = created
		f.take("created_date")
	}
	b.add(t)
	b.status(t, folder, f.word("status"))
	b.keepLeftOver(t, f)
	return cmp.Or(f.err, b.err)
}

// keepFile keeps a file that is no task, and says why it is none.
func (b *backlog) keepFile(name, text, why string) {
	b.keep("a file that is no task", name+"\n\n"+text)
	b.remark(name, "kept as text, and no todos, as "+why)
}

// taskBody returns a task's text without the comments by which Backlog.md finds its parts.
func taskBody(body string) string {
	var b strings.Builder
	for line := range strings.Lines(body) {
		mark := strings.ToUpper(strings.TrimSpace(line))
		if !strings.HasPrefix(mark, "<!--") || !strings.HasSuffix(mark, ":BEGIN -->") && !strings.HasSuffix(mark, ":END -->") {
			b.WriteString(strings.TrimRight(line, " \t\n") + "\n")
		}
	}
	return strings.TrimSpace(b.String())
}

// status reads a task's status, which its folder outranks. One of the project's own means what its column does.
func (b *backlog) status(t *kernel.Todo, folder, word string) {
	switch meaning, _ := statusOf(word); {
	case folder == "drafts":
		word = "draft"
	case meaning == kernel.Done || meaning == kernel.Superseded:
	case folder == "completed":
		word = "done"
	case strings.HasPrefix(folder, "archive/"):
		word = "archived"
	}
	if b.setStatus(t, word) {
		return
	}
	switch column := slices.IndexFunc(b.statuses, func(status string) bool { return normal(status) == normal(word) }); column {
	case -1:
		b.setAside(t, word)
	case 0:
	case len(b.statuses) - 1:
		if slices.ContainsFunc(b.statuses, func(status string) bool { meaning, _ := statusOf(status); return meaning == kernel.Done }) {
			b.setAside(t, word)
			return
		}
		t.Status = kernel.Done
		b.remark(t.ID, fmt.Sprintf("done, as %q is the board's last column", word))
	default:
		b.begun(t, strconv.Quote(word))
	}
}

// finish puts the tasks in the board's order, and finds those that they name, in any letter case and with any zeros in front.
func (b *backlog) finish() (*Goal, error) {
	if len(b.Todos) == 0 {
		return nil, errors.New("it has no task of Backlog.md: a Markdown file in tasks/ that starts with front matter between lines of ---")
	}
	byNumber := map[string][]*kernel.Todo{}
	for _, t := range b.Todos {
		if number := fmt.Sprint(b.tasks[t].number); b.tasks[t].number != nil && len(byNumber[number]) < namedItems {
			byNumber[number] = append(byNumber[number], t)
		}
	}
	for _, t := range b.Todos {
		find := func(id string) string {
			prefix, number := splitTaskID(id)
			return cmp.Or(b.closest(byNumber[fmt.Sprint(number)], prefix, b.tasks[t].folder), id)
		}
		t.Parent, t.After = find(t.Parent), words.Each(t.After, find)
	}
	slices.SortStableFunc(b.Todos, func(x, y *kernel.Todo) int {
		return cmp.Or(cmp.Compare(b.tasks[x].ordinal, b.tasks[y].ordinal), slices.Compare(b.tasks[x].number, b.tasks[y].number))
	})
	return b.plan.finish()
}

// closest returns the id of the task that a prefix names among those of one number, or "". No prefix, and the one that
// every project starts with, stand for any. An archived task's id may have been used again, so the same folder counts too.
func (b *backlog) closest(candidates []*kernel.Todo, prefix, folder string) (id string) {
	best := 0
	for _, t := range candidates {
		task, fit := b.tasks[t], 0
		switch {
		case task.prefix == prefix:
			fit = 3
		case (prefix == "" || prefix == "task") && task.prefix != "draft":
			fit = 1
		default:
			continue
		}
		if task.folder == folder {
			fit++
		}
		if fit > best {
			best, id = fit, t.ID
		}
	}
	return id
}

// splitTaskID returns the parts of an id such as TASK-04.1. One of another shape has no number.
func splitTaskID(id string) (prefix string, number []int) {
	digits := max(strings.IndexAny(id, "0123456789"), 0)
	for part := range strings.SplitSeq(id[digits:], ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			return strings.ToLower(id), nil
		}
		number = append(number, n)
	}
	return strings.ToLower(strings.TrimRight(id[:digits], "-_")), number
}
