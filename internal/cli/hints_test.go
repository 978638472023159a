package cli

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"loopx/internal/cli/app"
	"loopx/internal/testenv"
)

// situations are scripts that leave the goal g in some state. A line is an actor and a command.
// The check of the todo a passes once the work is done.
var situations = map[string]string{
	"ready":                "",
	"in hand":              "ann todo claim a",
	"in the owner's hand":  "owner todo claim a",
	"a failed check":       "ann todo claim a; ann todo complete a",
	"waiting for a job":    "ann todo claim a; ann todo update a --waiting 1h; ann quota spend-slot",
	"blocked":              "ann todo claim a; ann todo update a --blocked why; ann quota spend-slot",
	"deferred":             "owner todo defer a",
	"the owner's to do":    "owner todo edit a --role user",
	"handed to no one":     "owner todo handoff a --to zed",
	"needs a capability":   "owner todo edit a --capability gpu",
	"after a blocked one":  "owner todo add B --todo-id b; owner todo edit a --after b; owner todo update b --blocked why",
	"awaiting review":      "owner todo edit a --review --verify true; ann todo complete a; ann quota spend-slot",
	"under review":         "owner todo edit a --review --verify true; ann todo complete a; ann quota spend-slot; bob todo claim a",
	"a question":           "ann gate add Which --gate-id q --option x --option y",
	"an approval":          "ann gate add May --gate-id q --approval --blocks a",
	"a rejection":          "owner gate add May --gate-id q --approval --blocks a; owner gate answer q reject",
	"stalled":              "owner goal edit --max-attempts 1; ann todo claim a; ann todo release --failed why; ann quota spend-slot",
	"out of slots":         "owner quota set --slots 0",
	"out of money for all": "owner quota set --all-goals --cost 1 --window 0; ann todo claim a; ann todo release; ann quota spend-slot --cost 2",
	"paused":               "owner goal pause",
	"all paused":           "owner goal pause --all-goals",
	"nothing left":         "owner todo edit a --verify true; owner todo complete a --no-follow-up",
	"wanting a plan":       "owner todo edit a --verify true; owner todo complete a",
	"complete":             "owner goal complete",
}

// entries are where a walk begins. They may be refused; what they hint at may not.
var entries = []string{"status", "quota should-run", "refresh-state", "todo show a", "todo claim a", "todo complete a", "todo renew a", "goal resume"}

var (
	nextLine    = regexp.MustCompile(`(?m)^Next: (.*)$`)
	placeholder = regexp.MustCompile(`"<[^>]*>"|<[^>]*>`)
	// joint comes between two commands of a hint.
	joint = regexp.MustCompile(`(, then| or)( end the turn with)? loopx `)
)

// walker follows hints from one situation, to which it goes back after every move.
type walker struct {
	*testing.T
	dir   string
	env   []string
	saved map[string][]byte
	// followed has the commands from which an actor is known to get somewhere.
	followed map[string]bool
}

func (w *walker) run(actor, command string) (out string, exit int) {
	var text strings.Builder
	env := slices.Clone(w.env)
	if actor != "owner" {
		env = append(env, "LOOPX_AGENT_ID="+actor)
	}
	exit = run(w.Context(), &app.State{Out: &text, Err: &text, Env: env}, append(strings.Fields(command), "--project", w.dir))
	if strings.Contains(text.String(), "damaged") {
		w.Fatalf("%s: %s", command, &text)
	}
	return strings.ReplaceAll(text.String(), " --project "+w.dir, ""), exit
}

// state returns the files that a move changes.
func (w *walker) state() map[string][]byte {
	files := map[string][]byte{}
	for _, name := range []string{".git/refs/loopx/goals/g", ".git/loopx/heads/g", ".git/loopx/limits.yaml"} {
		files[name], _ = os.ReadFile(filepath.Join(w.dir, name))
	}
	return files
}

// goBack reports whether anything had changed.
func (w *walker) goBack() (changed bool) {
	_ = os.Remove(filepath.Join(w.dir, "done"))
	for name, data := range w.state() {
		if was := w.saved[name]; string(was) != string(data) {
			changed = true
			if err := os.WriteFile(filepath.Join(w.dir, name), was, 0o666); err != nil {
				w.Fatal(err)
			}
		}
	}
	return changed
}

// hinted returns the commands of a page's hint, as someone would fill them in.
func hinted(page string) (commands []string) {
	line := nextLine.FindStringSubmatch(page)
	if line == nil {
		return nil
	}
	filled := placeholder.ReplaceAllStringFunc(line[1], func(blank string) string {
		option, _, several := strings.Cut(strings.Trim(blank, "<>"), " or ")
		if several {
			return option
		}
		if blank == "<your agent>" {
			return "claude"
		}
		return "500"
	})
	if _, rest, found := strings.Cut(filled, "loopx "); found {
		return joint.Split(rest, -1)
	}
	return nil
}

func onlyReads(command string) bool {
	return regexp.MustCompile(`^(status|refresh-state|review-packet|quota should-run|\w+ (show|list|diff))\b`).MatchString(command)
}

// follow takes each way that the page of the path's last command offers, as far as a move.
func (w *walker) follow(actor, page string, path []string, afterMove bool) {
	for _, command := range hinted(page) {
		way := append(slices.Clone(path), command)
		fail := func(why, out string) { w.Errorf("%s: %s %s:\n%s", actor, strings.Join(way, " → "), why, out) }
		switch {
		case !afterMove && slices.Contains(path, command) && onlyReads(command), command == path[len(path)-1] && !strings.Contains(page, "the work"):
			fail("goes round in a circle", page)
			continue
		case actor == "owner" && path[len(path)-1] == "status" && strings.HasPrefix(command, "todo claim"):
			fail("has the owner take an agent's turn", page)
			continue
		case !afterMove && w.followed[actor+command]:
			continue
		case strings.HasPrefix(command, "run "):
			command += " --help"
		case strings.Contains(nextLine.FindString(page), ", then"):
			_ = os.WriteFile(filepath.Join(w.dir, "done"), nil, 0o666)
		}
		out, exit := w.run(actor, command)
		if exit != 0 {
			fail("is refused", out)
		} else if !onlyReads(command) && strings.Contains(out, "No change:") {
			fail("changes nothing", out)
		}
		if afterMove { // there is no going back to try another way
			return
		}
		if changed := w.goBack(); exit == 0 && !changed {
			w.follow(actor, out, way, false)
		}
		w.followed[actor+command] = true
	}
}

func TestEveryHintLeadsSomewhere(t *testing.T) {
	for name, script := range situations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := &walker{T: t, env: testenv.Env(t), followed: map[string]bool{}}
			w.dir = testenv.Repo(t, w.env)
			check := filepath.Join(w.dir, ".git", "check")
			if err := os.WriteFile(check, []byte("#!/bin/sh\ntest -f done\n"), 0o777); err != nil {
				t.Fatal(err)
			}
			script = "owner start-goal Ship --goal-id g; owner todo add A --todo-id a --verify .git/check; owner todo supersede todo_; " + script
			for line := range strings.SplitSeq(strings.TrimSuffix(script, "; "), "; ") {
				actor, command, _ := strings.Cut(line, " ")
				if out, exit := w.run(actor, command); exit != 0 && name != "a failed check" {
					t.Fatalf("%s: %s", line, out)
				}
			}
			w.saved = w.state()
			for _, actor := range []string{"owner", "ann", "bob"} {
				for _, command := range entries {
					out, _ := w.run(actor, command)
					moved := !maps.EqualFunc(w.state(), w.saved, bytes.Equal)
					w.follow(actor, out, []string{command}, moved)
					w.goBack()
				}
			}
		})
	}
}
