// Package authority holds every rule of the manual's "Who may do what" through every door.
package authority

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"loopx/internal/engine"
	"loopx/internal/engine/wiring"
	"loopx/internal/testenv/e2e"
	"loopx/kernel"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestScripts(t *testing.T) { e2e.Scripts(t) }

// stage is a scene that has been set up.
type stage struct {
	// owner is the owner's shell, and agent that of the conversation in which the scene's bot works.
	owner, agent e2e.Shell
}

const conversation = "s1"

func setUp(t *testing.T, given string) stage {
	owner := e2e.New(t)
	owner.Git("commit", "--quiet", "--allow-empty", "--message", "Start")
	owner = owner.With("LOOPX_GOAL_ID=g")
	s := stage{owner, owner.With("CLAUDECODE=1", "CLAUDE_CODE_SESSION_ID="+conversation)}
	owner.OK("start-goal", "Ship it", "--goal-id", "g", "--todo", "Begin")
	if err := open(t, owner, "").Project().AllowCommands(true); err != nil {
		t.Fatal(err)
	}
	// A claim puts the conversation to work on the goal, so that its stop hook takes turns.
	s.agent.As("helper").OK("todo", "claim")
	s.agent.As("helper").OK("todo", "complete", "--evidence", "Begun")
	s.agent.As("helper").OK("quota", "spend-slot")
	for line := range strings.Lines(strings.TrimSpace(given)) {
		if strings.Contains(line, "--agent-id bot") {
			s.agent.OK(strings.Fields(line)...)
		} else {
			owner.OK(strings.Fields(line)...)
		}
	}
	return s
}

// open opens the goal in this process, as a shell's commands would under a name.
func open(t *testing.T, s e2e.Shell, agent string) *engine.Goal {
	t.Helper()
	p, err := wiring.Open(engine.Options{Dir: s.Dir, Env: s.Env, AgentID: agent})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	g, err := p.Goal(engine.Selector{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestEveryRuleHoldsThroughEveryDoor(t *testing.T) {
	for _, scene := range scenes {
		t.Run(scene.name, func(t *testing.T) {
			t.Parallel()
			s := setUp(t, scene.given)
			tried := map[int]bool{}
			for _, d := range doors {
				t.Run(d.name, func(t *testing.T) {
					s.owner.T, s.agent.T = t, t
					rules := scene.rules(d.name)
					for i, said := range d.try(t, s, rules) {
						tried[i] = true
						s.judge(t, rules[i], said)
					}
				})
			}
			for i, r := range scene.rules("") {
				if !tried[i] {
					t.Errorf("no door takes %+v", r)
				}
			}
		})
	}
}

// judge holds what a door said, which is "" for an attempt that went through, to a rule.
func (s stage) judge(t *testing.T, r rule, said string) {
	t.Helper()
	switch {
	case r.refused != "" && said != held && !strings.Contains(said, r.refused):
		t.Errorf("%s: %s %+v should be refused with %q, got %q", r.says, r.typed, r.move, r.refused, said)
	case r.refused != "":
	case said != "":
		t.Errorf("%s: %s %+v should go through, got %q", r.says, r.typed, r.move, said)
	default:
		if got := s.owner.OK("todo", "show", r.todo).Get(r.path); got != r.value {
			t.Errorf("%s: %s of %s is %q, want %q", r.says, r.path, r.todo, got, r.value)
		}
	}
}

func allRules() (all []rule) {
	for _, scene := range scenes {
		all = append(all, scene.rules("")...)
	}
	return all
}

func TestEveryMoveHasARow(t *testing.T) {
	rows := map[string]bool{}
	for _, r := range allRules() {
		if r.move != nil {
			r.named = r.move.Name()
		}
		rows[r.named] = true
	}
	agent := open(t, setUp(t, "").owner, "helper")
	names := []string{""}
	for _, move := range wiring.Moves() {
		names = append(names, move.Name())
		if rows[move.Name()] == slices.Contains(openMoves, move.Name()) {
			t.Errorf("the move %s must either have a rule or be listed as open to agents", move.Name())
		}
		if !rows[move.Name()] {
			if _, err := agent.Do(t.Context(), engine.Request{Move: move, DryRun: true}); kernel.IsRefusal(err, kernel.CodeOwnerOnly) {
				t.Errorf("the move %s is listed as open to agents: %v", move.Name(), err)
			}
		}
	}
	for _, name := range openMoves {
		rows[name] = true
	}
	for name := range rows {
		if !slices.Contains(names, name) {
			t.Errorf("there is no move %s", name)
		}
	}
}

func TestTheRulesAreTheManuals(t *testing.T) {
	page, err := os.ReadFile("../../docs/concepts.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Who may do what\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rules, flowed := allRules(), strings.Join(strings.Fields(section), " ")
	for _, r := range rules {
		if !strings.Contains(flowed, r.says) {
			t.Errorf("the manual does not say %q", r.says)
		}
	}
	// The first line of each item of a list, and each row of a table but its head.
	for _, item := range regexp.MustCompile(`(?m)^(- .*|\| [^A-Z].*)$`).FindAllString(section, -1) {
		if !slices.ContainsFunc(rules, func(r rule) bool { return strings.Contains(item, r.says) }) {
			t.Errorf("no rule is tried for: %s", item)
		}
	}
}

func TestGoalsThatRaceForTheLastSlotsTakeNoMoreThanThereAre(t *testing.T) {
	owner := e2e.New(t)
	const goals = 8
	for n := range goals {
		owner.OK("start-goal", "Work", "--goal-id", fmt.Sprint("g", n), fmt.Sprint("--private=", n%2 == 0))
	}
	owner.OK("quota", "set", "--all-goals", "--slots", "3")
	var claims sync.WaitGroup
	codes := make([]string, goals)
	for n := range goals {
		claims.Go(func() {
			codes[n] = owner.As("bot").Run("--json", "todo", "claim", "--goal-id", fmt.Sprint("g", n)).Get("error_code")
		})
	}
	claims.Wait()
	slices.Sort(codes)
	if want := slices.Concat(make([]string, 3), slices.Repeat([]string{"quota_exhausted"}, goals-3)); !slices.Equal(codes, want) {
		t.Errorf("the claims gave %q, want %q", codes, want)
	}
}

func TestARunIsNotTheConversationThatStartedIt(t *testing.T) {
	s := setUp(t, `todo add Mine --todo-id mine --review
		todo complete mine --evidence Written --agent-id bot`)
	s.agent.Run("run", "--once", "--agent-id", "reviewer", "--", "loopx", "todo", "review", "--accept")
	if got := s.owner.OK("todo", "show", "mine"); got.Get("todo.status") != "done" || got.Get("todo.level") != "verified" {
		t.Errorf("after the run's review: %s", got.Stdout)
	}
}
