package released

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"loopx/internal/forge/github/standin"
)

// read is a command that only reads, and what the release printed for it.
type read struct {
	Clone   string          `json:"clone"`
	Command string          `json:"command"`
	Reply   json.RawMessage `json:"reply"`
}

// open returns a world that holds a copy of the release's fixture.
func (r release) open(t *testing.T) *world {
	w := newWorld(t)
	unpack(t, r.read(t, "state.tar.gz"), w.root)
	return w
}

// skipIfTheClockIsBehind skips a test that needs the fixture's moves to lie in the past.
func (w *world) skipIfTheClockIsBehind() {
	written, err := time.Parse(time.RFC3339, w.work.Git("log", "-1", "--format=%cI", "refs/loopx/goals/shared"))
	must(w.t, err)
	if time.Now().Before(written) {
		w.t.Skipf("the fixture was written at %s, which is ahead of this machine's clock", written)
	}
}

func (r release) reads(t *testing.T) (reads []read) {
	for _, line := range lines(r.read(t, "reads.jsonl.gz")) {
		var one read
		must(t, json.Unmarshal([]byte(line), &one))
		reads = append(reads, one)
	}
	return reads
}

// read runs a command in a clone, and returns its JSON without the world's path. The
// remote is away, since some reads would otherwise send the laptop's queue.
func (w *world) read(clone, command string) (reply string) {
	w.t.Helper()
	w.offline(func() { reply = w.in(clone).do(command).Stdout })
	return strings.ReplaceAll(reply, w.root, "ROOT")
}

const exportAll = "export --all --private --as json"

// documents returns the path of every document of every goal.
func (w *world) documents() (found []string) {
	for _, store := range []string{".git", ".git/loopx/private.git"} {
		p := w.in("work/" + store)
		for _, ref := range lines(p.Git("for-each-ref", "--format=%(refname)", "refs/loopx/goals")) {
			found = append(found, lines(p.Git("ls-tree", "-r", "--name-only", ref))...)
		}
	}
	return found
}

var placeholder = regexp.MustCompile(`x/y|[A-Z]+|\*`)

func TestTheFixtureHasEveryKindOfDocument(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		w := r.open(t)
		stored := w.documents()
		exported := w.in("work").do(exportAll)
		kept := exported.Get("goals.*.private_entries.*.kind") + "," + w.in("laptop").do(exportAll).Get("goals.*.private_entries.*.kind")
		stored = append(stored, strings.Split(kept, ",")...)
		for _, kind := range r.surface(t, "documents.txt").subjects() {
			if !slices.ContainsFunc(stored, regexp.MustCompile("^"+placeholder.ReplaceAllString(kind, ".+")+"$").MatchString) {
				t.Errorf("the fixture has no %s", kind)
			}
		}
		for path, values := range map[string]string{
			"goals.*.goal.state":               "active paused complete archived",
			"goals.*.private":                  "true false",
			"goals.*.todos.*.status":           "open claimed blocked deferred done superseded",
			"goals.*.todos.*.evidence.*.level": "asserted observed verified",
			"goals.*.gates.*.status":           "pending answered withdrawn",
		} {
			for _, value := range strings.Fields(values) {
				if !slices.Contains(strings.Split(exported.Get(path), ","), value) {
					t.Errorf("no %s is %s", path, value)
				}
			}
		}

		// The export is compared with the release's, so it must leave no document out.
		count := 0
		for _, goal := range exportedGoals(t, exported.Stdout) {
			count += 1 + len(goal.Todos) + len(goal.Gates) + len(goal.Agents) + len(goal.Documents)
		}
		inHistory := regexp.MustCompile(`^imported/.*/history-`).MatchString // exported as the goal's first events
		if files := slices.DeleteFunc(w.documents(), inHistory); count != len(files) {
			t.Errorf("the export has %d documents, and the goals' trees %d", count, len(files))
		}
	})
}

// exportedGoal holds the documents of a goal in an export, but for goal.yaml.
type exportedGoal struct{ Todos, Gates, Agents, Documents []json.RawMessage }

func exportedGoals(t *testing.T, export string) []exportedGoal {
	var all struct{ Goals []exportedGoal }
	must(t, json.Unmarshal([]byte(export), &all))
	return all.Goals
}

func TestReadsGiveWhatTheReleaseGave(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		w := r.open(t)
		w.skipIfTheClockIsBehind()
		for _, read := range r.reads(t) {
			wantHeld(t, read.Clone+": loopx "+read.Command, string(read.Reply), w.read(read.Clone, read.Command))
		}
	})
}

// wantSound fails the test if doctor or audit finds a fault in a clone.
func wantSound(t *testing.T, p player) {
	t.Helper()
	p.do("audit")
	r := p.do("doctor")
	passed := strings.Split(r.Get("checks.*.ok"), ",")
	for i, id := range strings.Split(r.Get("checks.*.id"), ",") {
		if passed[i] != "true" && id != "path" { // which is about where the binary lies
			t.Errorf("doctor finds a fault in %s: %s", id, r.Stdout)
		}
	}
}

func TestEveryGoalTakesAMoveAndKeepsItsDocuments(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		w := r.open(t)
		wantSound(t, w.work)
		wantSound(t, w.laptop)
		for _, goal := range strings.Split(w.work.do("goal list").Get("goals.*.goal_id"), ",") {
			want(t, w.work.on(goal).do("remember 'Learnt by a later loopx'"), "changed", "true")
		}
		reads := r.reads(t)
		export := reads[slices.IndexFunc(reads, func(r read) bool { return r.Clone == "work" && r.Command == exportAll })]
		wantHeld(t, "the export after a move on each goal", string(export.Reply), w.read("work", exportAll))
		wantSound(t, w.work)
	})
}

func TestEveryGoalMigratesAndKeepsItsDocuments(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		w := r.open(t)
		schemas := regexp.MustCompile(`"schema": ?"[\d.]+",`)
		reads := r.reads(t)
		export := reads[slices.IndexFunc(reads, func(r read) bool { return r.Clone == "work" && r.Command == exportAll })]
		migrated, today := w.work.do("migrate"), w.work.do("version").Get("schema")
		want(t, migrated, "goals.*.goal_id", w.work.do("goal list").Get("goals.*.goal_id"))
		for schema := range strings.SplitSeq(w.work.do(exportAll).Get("goals.*.goal.schema"), ",") {
			if schema != today {
				t.Errorf("a goal is at schema %s after %s", schema, migrated.Stdout)
			}
		}
		wantHeld(t, "the export after the migration", schemas.ReplaceAllString(string(export.Reply), ""), w.read("work", exportAll))
		want(t, w.work.on("local").do("todo show checked"), "todo.worked_by.*", "ann", "todo.spent.turns", "1")
		want(t, w.work.do("migrate"), "changed", "false")
		wantSound(t, w.work)

		// The laptop's queue was made at the old schema.
		setAside := w.laptop.do("sync --kept").Stdout
		w.replayQueue()
		if got := w.laptop.do("sync --kept").Stdout; got != setAside {
			t.Errorf("more moves were set aside: %s", got)
		}
		want(t, w.laptop.on("shared").do("goal show"), "goal.schema", today)
		wantSound(t, w.laptop)
	})
}

// Each step here rests on something that the release stored: a lease, an approval, a key, a trusted command.
func TestWorkGoesOnWhereTheReleaseLeftIt(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		w := r.open(t)
		w.skipIfTheClockIsBehind()
		local := w.work.on("local")
		local.do(`todo claim held --agent-id bob => already_claimed
			todo update held --agent-id cy --fence 1 --evidence Late => lease_lost
			effect run --key announce -- false
			effect run --key 'tag v1/final' -- true => effect_failed
			effect run --key upload --gate upload -- true`)
		want(t, local.do("todo add 'Other words' --op-id add-write"), "repeated", "true", "todo_id", "write")
		want(t, local.do("todo complete --agent-id dee --fence 2 --run true"), "todo_id", "held", "status", "done")
		want(t, local.do("quota spend-slot --agent-id dee"), "spent", "true")
		want(t, local.do("todo review in-review --accept --agent-id ann"), "status", "done")
		want(t, local.do("monitor check watch"), "changed", "false")
		want(t, local.do("gate answer stalled-stalls retry\ntodo claim stalls --agent-id bob"), "fence", "2")
		want(t, w.work.on("private").do("todo complete --agent-id ann"), "status", "done")
		want(t, w.work.on("paused").do("goal resume"), "changed", "true")

		w.work.commit("orders.csv", "Order,Status,Amount\n1,paid,120.50\n")
		want(t, w.work.on("office").do("connector sync orders\ngate show books"), "gate.status", "answered")
		want(t, w.work.on("study").do(`research evaluate thirty --agent-id eve
			research promote thirty --agent-id eve
			gate show promote-thirty`), "gate.status", "pending")

		w.hub.Change(func(hub *standin.World) {
			hub.Issues[12] = &standin.Issue{Title: "Crash on empty input", Closed: "completed"}
			hub.Pulls[13] = &standin.Pull{Title: "Change fix.txt", Branch: "fix-issue-12", Merged: true, MergeCommit: strings.Repeat("c", 40)}
			hub.CI[w.work.Git("rev-parse", "origin/main")] = standin.CI{Runs: []standin.Run{{Name: "test", Said: "success"}}}
		})
		want(t, w.work.on("issue-12").do("pr sync\nstatus"), "goal_state", "complete")
		w.work.do("preset start ci-sweeper")
		want(t, w.work.on("ci-sweeper").do("todo list --status done"), "total", "1")
		wantSound(t, w.work)
	})
}

// replayQueue syncs the laptop, and returns the shared goal as the other clone then has it.
func (w *world) replayQueue() string {
	w.laptop.do("sync")
	return w.work.on("shared").do("sync\nexport --as json").Stdout
}

func TestTheQueueReplaysWithNothingLost(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		const ref = "refs/loopx/goals/shared"
		w := r.open(t)
		remote := w.in("state.git")
		operations := func(p player) []string { return matches(`(?m)^Loopx-Op: (.*)`, p.Git("log", "--format=%B", ref)) }
		ours, theirs := operations(w.laptop), operations(remote)
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(ours, theirs))))
		if len(all) == len(ours) || len(all) == len(theirs) {
			t.Fatal("the laptop and the remote have not both moved on")
		}
		setAside := w.laptop.do("sync --kept").Stdout

		// A replayed move gets a new commit.
		replayed := regexp.MustCompile(`"commit": ?"\w+",`).ReplaceAllString(r.read(t, "replayed.json"), "")
		wantHeld(t, "the shared goal", replayed, w.replayQueue())
		if got := operations(remote); !slices.Equal(got, all) {
			t.Errorf("the remote has the operations\n%q, want\n%q", got, all)
		}
		if got := w.laptop.do("sync --kept").Stdout; got != setAside {
			t.Errorf("more moves were set aside: %s", got)
		}
		wantSound(t, w.laptop)
		wantSound(t, w.work)
	})
}
