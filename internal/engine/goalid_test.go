package engine

import (
	"strings"
	"testing"

	"loopx/internal/testenv"
	"loopx/kernel"
)

func TestAGoalsIDComesFromItsObjective(t *testing.T) {
	for objective, want := range map[string]string{
		"Make the parser tests pass on Windows":                         "make-parser-tests-pass",
		"Don't break `v2.1` (multi-day)!\nMore":                         "dont-break-v2-1",
		"Internationalisation documentation infrastructure":             "internationalisation",
		"Почини тесты парсера":                                          "почини-тесты-парсера",
		"修复解析器的测试，然后发布新的版本":                                             "修复解析器的测试-然后发布新的版",
		"パーサーのテストをすべて通してからリリースする":                                       "パーサーのテストをすべて通してか",
		"पार्सर ठीक करो":                                                "पार्सर-ठीक-करो",
		"Mail ann@example.test ~/notes https://example.test/x about it": "mail-about",
		"Rotate hunter2hunter2 and 4111111111111111":                    "rotate",
		"Revoke ghp_" + strings.Repeat("a1B2", 9) + " today":            "",
		"Fix yarn.lock":  "fix-yarn-lock",
		"🚀 ❤️ … --- the": "",
	} {
		if got := idStem(Start{}, objective); got != want {
			t.Errorf("%q gives %q, want %q", objective, got, want)
		}
		if err := kernel.CheckGoalID(freshGoalID(nil, Start{}, objective)); err != nil {
			t.Error(err)
		}
	}
}

func TestGoalsOfOneObjectiveKeepApart(t *testing.T) {
	env := testenv.Env(t)
	start := func(dir string, s Start) string {
		p, err := Open(Parts{}, Options{Dir: dir, Env: env})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		s.Goal.Objective = "Buy out Acme"
		g, _, err := p.StartGoal(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		return g.ID()
	}
	here, there := testenv.Repo(t, env), testenv.Repo(t, env)
	first := start(here, Start{})
	if again, other := start(here, Start{}), start(there, Start{}); !strings.HasPrefix(first, "buy-out-acme-") || again != first || other == first {
		t.Errorf("the goal is %s, then %s, and in another clone %s", first, again, other)
	}
	if id := start(here, Start{Private: true}); !strings.HasPrefix(id, "goal_") {
		t.Errorf("a private goal is %s", id)
	}
	keyed := start(here, Start{OpID: "one"})
	if again := start(here, Start{OpID: "one"}); again != keyed || keyed == first {
		t.Errorf("with an operation id the goal is %s, then %s", keyed, again)
	}
	released := start(there, Start{OpID: "two", Goal: kernel.StartGoal{ID: "goal_" + ShortHash("two", "Buy out Acme")[:8]}})
	if again := start(there, Start{OpID: "two"}); again != released {
		t.Errorf("the first release's %s is started again as %s", released, again)
	}
}
