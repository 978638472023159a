package dashboard

import (
	"os"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"loopx/internal/testenv/e2e"
)

func TestAMoveAppearsWithTypedTextIntact(t *testing.T) {
	s := project(t)
	s.OK("gate", "add", "Which colour?", "--gate-id", "colour", "--non-blocking")
	b := openTab(t, serve(t, s))
	b.visit(b.goal())
	b.do(
		chromedp.Click(chromedp.CSS("#quota summary")),
		chromedp.SendKeys(chromedp.CSS(".need input[name=text]"), "Deep bl"),
		chromedp.SendKeys(chromedp.CSS("#message-text"), "先做 cards"),
	)
	b.eval(`window.field = document.activeElement, field.setSelectionRange(2, 2)`)

	// These put new elements above, beside and around what is being typed in.
	s.As("alice").OK("gate", "add", "May I deploy?", "--approval")
	s.As("alice").OK("message", "send", "Halfway there")
	s.OK("todo", "add", "Print labels")
	b.sees("Print labels")
	b.sees("Halfway there")
	b.sees("May I deploy?")
	state := `[field === document.activeElement, field.value, field.selectionStart, document.querySelector(".need .joined input").value,
		document.querySelector("#quota").open, document.title]`
	if got, want := b.eval(state), "true,先做 cards,2,Deep bl,true,(2) shop · loopx"; got != want {
		t.Errorf("the page has %q, want %q", got, want)
	}

	// The page is the same as one loaded afresh, and says so when its server is gone.
	const same = `fetch("").then(r => r.text()).then(html => {
		const words = root => root.querySelector("#board").textContent;
		return words(new DOMParser().parseFromString(html, "text/html")) === words(document);
	})`
	if b.eval(same) != "true" {
		t.Error("the board differs from a fresh one")
	}
	b.stop()
	b.sees("Not connected")
	b.do(chromedp.Click(chromedp.CSS("#send button")))
	b.sees("What you typed is still here")
	if got := b.eval("field.value"); got != "先做 cards" {
		t.Errorf("the message is %q after it could not be sent", got)
	}
}

func TestItWorksByKeyboardAlone(t *testing.T) {
	s := project(t)
	s.OK("gate", "add", "Which colour?", "--gate-id", "colour", "--option", "Red", "--option", "Blue")
	s.OK("gate", "add", "May I deploy?", "--gate-id", "deploy", "--approval")
	b := openTab(t, serve(t, s))

	// Enter in a field sends its words, and never presses an option or approves.
	b.tabTo(`[aria-label="A reason"]`)
	b.keys("Not on a Friday\r")
	b.tabTo(`[aria-label="Your own answer"]`)
	b.keys("Green\r")
	b.sees("1 thing needs you")
	want(t, s.OK("gate", "list"), "gates.*.answer", ",Green")
	b.tabTo(`[value=reject]`)
	b.keys("\r")
	b.sees("You said no")
	want(t, s.OK("gate", "show", "deploy"), "gate.answer", "reject", "gate.note", "Not on a Friday")

	b.tabTo(".goals a")
	b.keys("\r")
	b.sees("Board")
	b.tabTo("#add-text")
	b.keys("Print labels\r")
	b.sees("To do 2")
	b.tabTo(`[aria-label="Move up"]`)
	b.keys("\r")
	b.sees("Moved.")
	want(t, s.OK("todo", "list", "--status", "open"), "todos.*.text", "Print labels,Take payments")
	b.tabTo("#message-text")
	b.keys("Cards first\t\r")
	b.sees("no reply yet")
	b.tabTo("#state button")
	b.keys("\r")
	b.sees("Resume")
	if got := b.eval(`[document.activeElement.textContent, document.querySelector("#message-text").value]`); got != "Resume," {
		t.Errorf("the focus and the sent message are %q", got)
	}
}

func TestAClickDoesNotApproveWhatSlidUnderIt(t *testing.T) {
	s := project(t)
	s.OK("gate", "add", "May I deploy?", "--gate-id", "deploy", "--approval")
	s.OK("gate", "add", "May I drop the table?", "--gate-id", "drop", "--approval")
	b := openTab(t, serve(t, s))
	// The clock stands still, so that the second click follows at once however slow the machine.
	b.eval(`performance.now = () => 1000`)
	b.do(chromedp.Click(chromedp.CSS("[value=approve]")))
	b.sees("1 thing needs you")
	b.do(chromedp.Click(chromedp.CSS("[value=approve]")))
	b.sees("nothing was done")
	want(t, s.OK("gate", "list"), "gates.*.gate_id", "drop,deploy", "gates.*.answer", ",approve")
	b.eval(`performance.now = () => 2000`)
	b.do(chromedp.Click(chromedp.CSS("[value=approve]")))
	b.sees("Nothing needs you")
}

func TestEveryPageIsAccessibleAndFitsAPhone(t *testing.T) {
	axe, err := os.ReadFile(os.Getenv("LOOPX_TEST_AXE"))
	if err != nil {
		lacks(t, "axe.min.js at LOOPX_TEST_AXE")
	}
	const audit = `axe.run({preload: false, resultTypes: ["violations"]}).then(result => result.violations
		.map(v => v.impact + " " + v.id + ": " + v.nodes.map(node => node.html).join(" ")).join("\n"))`
	check := func(b tab, paths ...string) {
		for _, path := range paths {
			b.visit(path)
			b.eval("(() => {" + string(axe) + "\n})()")
			for scheme, width := range map[string]int64{"light": 1280, "dark": 360} {
				b.do(chromedp.EmulateViewport(width, 900))
				call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
				b.eval(`document.querySelectorAll("details").forEach(details => details.open = true)`)
				if found := b.eval(audit); found != "" {
					t.Errorf("%s, %s:\n%s", path, scheme, found)
				}
				b.fits()
			}
		}
	}
	b := openTab(t, serve(t, busy(t)))
	goal := b.goal()
	check(b, "/", goal, goal+"/todos", goal+"/todos/deploy", goal+"/graph", goal+"/timeline", goal+"/packet")
}

func TestItIsInstallableAndSaysWhenItIsNotRunning(t *testing.T) {
	s := e2e.New(t)
	b := openTab(t, serve(t, s))
	b.sees("No goal yet")
	s.OK("start-goal", "--goal-text", "Open the shop")
	b.sees("Open the shop")
	for _, fault := range call(b, page.GetInstallabilityErrors, cdp.Empty{}).InstallabilityErrors {
		t.Errorf("it cannot be installed: %s", fault.ErrorID)
	}
	b.eval(`navigator.serviceWorker.ready`)
	b.stop()
	b.visit("/")
	b.sees("The dashboard is not running")
}
