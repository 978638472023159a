package released

import (
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"loopx/internal/testenv/e2e"
)

var record = flag.String("record", "", "build the release `COMMIT` from git's history, and have it write its folder of testdata")

// TestRecord is not parallel, so the other tests wait for the folder that it writes.
func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("it writes a release's folder when given -record COMMIT")
	}
	r := release(filepath.Join("testdata", *record))
	if err := os.Mkdir(string(r), 0o755); err != nil {
		t.Fatalf("a release is recorded once: %v", err)
	}
	today := e2e.Binary
	t.Cleanup(func() {
		e2e.Binary = today
		if t.Failed() {
			must(t, os.RemoveAll(string(r)))
		}
	})
	source := buildRelease(t, *record)
	e2e.Binary = filepath.Join(source, "bin", "loopx")

	w := newWorld(t)
	w.writeState()
	w.removeLocalPaths()
	r.write(t, "state.tar.gz", pack(t, w.root))
	w.tryTheRest()
	r.write(t, "replies.txt", w.replies.String())
	r.write(t, "reads.jsonl.gz", r.open(t).recordReads())
	r.write(t, "replayed.json", r.open(t).replayQueue())
	r.write(t, "documents.txt", listedDocuments(t, source).String())
	r.write(t, "codes.txt", listedCodes(t, source).String())
	r.write(t, "api.txt", readFile(t, filepath.Join(source, apiList)))
	r.write(t, "mcp.txt", surveyMCP(t).String())
	r.write(t, "routes.txt", surveyRoutes(t).String())
	r.write(t, "commands.txt", surveyCommands(t, listedOriginalFlags(t, source)).String())
	wantEveryCommandTried(t, r)
}

// buildRelease returns a directory with a commit's source, and its program in bin.
func buildRelease(t *testing.T, commit string) (source string) {
	source = t.TempDir()
	build := exec.Command("sh", "-ec", `git archive -o "$2/source.tar" "$1"; cd "$2"; tar -xf source.tar; go build -o bin/loopx ./cmd/loopx`, "sh", commit, source)
	build.Dir, build.Env = "../..", append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", commit, err, output)
	}
	return source
}

// listedDocuments returns the paths of documents, and the kinds of private entry, in docs/format.md.
func listedDocuments(t *testing.T, source string) surface {
	format := readFile(t, source+"/docs/format.md")
	_, entries, _ := strings.Cut(format, "| `kind` | Entry |")
	entries, _, _ = strings.Cut(entries, "\n\n")
	s := surface{}
	for _, kind := range slices.Concat(matches("`([^` ]+\\.yaml)`", format), matches("(?m)^\\| `(\\w+)`", entries)) {
		s.add(kind)
	}
	return s
}

// listedOriginalFlags returns the flags that docs/original.md names, which no help shows.
func listedOriginalFlags(t *testing.T, source string) []string {
	page := strings.ReplaceAll(readFile(t, source+"/docs/original.md"), "--delivery-*", "--delivery-outcome --delivery-batch-scale --delivery-workspace-path")
	return matches(`(--[a-z][a-z-]*)`, page)
}

// removeLocalPaths deletes each clone's note of where it lies, and fails the test if any
// other file or any git object names a directory of this machine.
func (w *world) removeLocalPaths() {
	notes, err := filepath.Glob(filepath.Join(w.root, "*/.git/loopx/baselines/*/.written"))
	must(w.t, err)
	for _, note := range notes {
		must(w.t, os.Remove(note))
	}
	home, err := os.UserHomeDir()
	must(w.t, err)
	check := func(name, content string) {
		for _, dir := range []string{w.root, os.TempDir(), home} {
			if strings.Contains(content, filepath.Clean(dir)+"/") {
				w.t.Errorf("%s names %s", name, dir)
			}
		}
	}
	must(w.t, fs.WalkDir(os.DirFS(w.root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case strings.HasSuffix(name, ".git"):
			check(name, w.in(name).Git("cat-file", "--batch-all-objects", "--batch"))
		case !entry.IsDir():
			check(name, readFile(w.t, filepath.Join(w.root, name)))
		}
		return nil
	}))
}

// recordReads returns a line for each read of each goal, todo, gate, connector and hypothesis.
func (w *world) recordReads() string {
	var log strings.Builder
	encoder := json.NewEncoder(&log)
	encoder.SetEscapeHTML(false)
	for _, clone := range []string{"work", "laptop"} {
		ask := func(command string) e2e.Result {
			reply := w.read(clone, command)
			must(w.t, encoder.Encode(read{clone, command, json.RawMessage(reply)}))
			return e2e.Result{Stdout: reply}
		}
		each := func(list, path string) []string { return matches(`([^,]+)`, ask(list).Get(path)) }
		for _, command := range []string{exportAll, "audit", "check", "sync --kept --goal-id shared"} {
			ask(command)
		}
		for _, goal := range each("goal list", "goals.*.goal_id") {
			of := " --goal-id " + goal
			for _, command := range slices.Concat(readsOfEveryGoal, readsOfGoal[goal]) {
				ask(command + of)
			}
			for _, id := range each("todo list --limit 0"+of, "todos.*.todo_id") {
				if goal != "shared" || clone == "laptop" {
					ask("todo show --limit 0 --private " + id + of)
				}
			}
			for _, id := range each("gate list --limit 0"+of, "gates.*.gate_id") {
				ask("gate show " + id + of)
			}
		}
	}
	return log.String()
}

var readsOfEveryGoal = []string{"goal show", "status"}

// readsOfGoal are the reads that have something to tell of only some goals.
var readsOfGoal = map[string][]string{
	"local": {
		"quota should-run --agent-id ann", "refresh-state --agent-id dee", "quota show", "history --limit 0", "history --todo-id write",
		"agent list", "message list", "effect list", "monitor list", "review-packet", "trust --dry-run",
	},
	"private":    {"refresh-state --agent-id ann", "quota show", "history"},
	"shared":     {"quota should-run --agent-id bob", "quota show", "agent list", "message list", "connector list", "trust --dry-run"},
	"office":     {"connector list", "connector show orders --private", "connector show broken", "effect list"},
	"study":      {"research graph", "research show twenty --private", "research show five", "research show cheat", "review-packet"},
	"issue-12":   {"issue-fix status --full", "pr list", "effect list", "review-packet"},
	"ci-sweeper": {"quota should-run"},
	"original":   {"history --runtime-root unused", "todo list --runtime-root unused"},
}

// wantEveryCommandTried fails the test if the story and the reads leave out a command that prints JSON.
func wantEveryCommandTried(t *testing.T, r release) {
	tried := r.surface(t, "replies.txt")
	for _, read := range r.reads(t) {
		tried.add(commandOf(split(read.Command)))
	}
	noJSON := slices.Concat(groups, []string{"completion", "dashboard", "help", "hook", "mcp"})
	for _, command := range r.surface(t, "commands.txt").subjects() {
		words := strings.Fields(command)[1:]
		if len(words) == 0 || slices.Contains(noJSON, strings.Join(words, " ")) || words[0] == "completion" {
			continue
		}
		if tried[command] == nil {
			t.Errorf("the story never runs %s", command)
		}
	}
}
