package dashboard

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// One browser serves all tests. Its first tab is browser, and closeBrowser ends it.
var (
	browser      context.Context
	closeBrowser = func() {}
)

// lacks skips a test for want of a tool, except where CI has installed them all.
func lacks(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("LOOPX_TEST_NEED_BROWSER") != "" {
		t.Fatal("there is no " + what)
	}
	t.Skip("there is no " + what)
}

func startBrowser(t *testing.T) {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path == "" {
			path, _ = exec.LookPath(name)
		}
	}
	if path == "" {
		lacks(t, "Chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	first, closeFirst := chromedp.NewContext(allocator)
	closeBrowser = func() {
		closeFirst()
		stop()
	}
	if err := chromedp.Do(first); err != nil {
		t.Fatal(err)
	}
	browser = first
}

// tab is a browser tab on a dashboard. An error in its console fails the test.
type tab struct {
	*site
	ctx context.Context
}

func openTab(t *testing.T, d *site) tab {
	t.Helper()
	if browser == nil {
		startBrowser(t)
	}
	ctx, closeTab := chromedp.NewContext(browser)
	ctx, cancel := context.WithTimeout(ctx, 4*patience)
	console, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range console {
			if err != nil {
				return
			}
			if m.Source != "network" && (m.IsException() || m.Type == "error") {
				t.Errorf("the console says: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		cancel()
		<-read
	})
	b := tab{d, ctx}
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(d.url))
	call(b, page.BringToFront, cdp.Empty{})
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func call[P, R any](b tab, command cdp.Command[P, R], params P) R {
	b.t.Helper()
	result, err := chromedp.Call(b.ctx, command, params)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b tab) visit(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.origin + path))
}

// eval gives the value of an expression, which may be a promise, as text.
func (b tab) eval(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return text
}

// sees waits until the page shows a text, or after "!" no longer does.
func (b tab) sees(part string) {
	b.t.Helper()
	text, absent := strings.CutPrefix(part, "!")
	await(b.t, "the page shows "+part, func() bool {
		shown, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText")) // it fails while a page loads
		return err == nil && strings.Contains(shown, text) != absent
	})
}

func (b tab) keys(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// tabTo presses Tab until the focus is on an element that matches.
func (b tab) tabTo(selector string) {
	b.t.Helper()
	for range 120 {
		if b.eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
		b.keys("\t")
	}
	b.t.Fatalf("the Tab key never reaches %s", selector)
}

// click clicks as one does who has taken the time to read, so never on a button that has only just moved.
func (b tab) click(selector string) {
	b.t.Helper()
	b.eval(`window.ahead = window.ahead ?? 1e6, performance.now = () => ahead += 1000`)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) middleOf(selector string) (x, y float64) {
	b.t.Helper()
	middle := fmt.Sprintf(`(box => (box.left + box.width / 2) + " " + (box.top + box.height / 2))(document.querySelector(%q).getBoundingClientRect())`, selector)
	if _, err := fmt.Sscan(b.eval(middle), &x, &y); err != nil {
		b.t.Fatal(err)
	}
	return x, y
}

// clickAt makes the first or the second click of a double click.
func (b tab) clickAt(x, y float64, count int) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(count)))
}

func (b tab) write(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// narrow gives the tab the width of a small phone.
func (b tab) narrow() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 800))
}

func (b tab) fits() {
	b.t.Helper()
	if b.eval("document.documentElement.scrollWidth <= innerWidth") != "true" {
		b.t.Errorf("%s scrolls sideways at %s pixels", b.eval("location.pathname"), b.eval("innerWidth"))
	}
}
