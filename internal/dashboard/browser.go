package dashboard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"loopx/internal/proc"
)

// Desktop is where a browser can be shown, as an environment describes it.
type Desktop struct{ Env []string }

// browser is the first program that the BROWSER variable names.
func (k Desktop) browser() string {
	first, _, _ := strings.Cut(proc.Getenv(k.Env, "BROWSER"), ":")
	return first
}

// opener is the program that opens an address, or "" where there is no screen.
func (k Desktop) opener() string {
	switch {
	case k.browser() != "":
		return k.browser()
	case runtime.GOOS == "darwin":
		return "open"
	case proc.Getenv(k.Env, "DISPLAY") != "", proc.Getenv(k.Env, "WAYLAND_DISPLAY") != "":
		return "xdg-open"
	}
	return ""
}

// Open shows the dashboard in a tab of the user's browser, which outlives this
// process. Where there is no screen it does nothing.
func (k Desktop) Open(d *Dashboard) error {
	opener := k.opener()
	if opener == "" {
		return nil
	}
	cmd := exec.Command(opener, d.address(ticket(d.token, time.Now())))
	cmd.Env, cmd.SysProcAttr = k.Env, &syscall.SysProcAttr{Setsid: true} // Ctrl-C is not meant for it
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // how the browser ends is its own affair
	return nil
}

// AppBrowser finds a browser that can show an app window: one built on Chromium.
func (k Desktop) AppBrowser() (string, error) {
	names := []string{"google-chrome", "chromium", "chromium-browser", "microsoft-edge", "brave-browser", "vivaldi"}
	for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser"} {
		names = append(names, "/Applications/"+app+".app/Contents/MacOS/"+app)
	}
	for _, family := range []string{"chrom", "edge", "brave", "vivaldi"} {
		if strings.Contains(strings.ToLower(k.browser()), family) {
			names = []string{k.browser()}
		}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("an app window needs Chrome, Chromium, Edge, Brave or Vivaldi, and none was found on PATH or in BROWSER")
}

// Window shows the dashboard in an app window, and returns when that is closed or ctx
// ends. The window has a profile and so a process of its own: ending it touches
// none of the user's other windows.
func (k Desktop) Window(ctx context.Context, browser string, d *Dashboard) error {
	defer proc.DelayExit()()
	profile, err := os.MkdirTemp("", "loopx-window-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(profile)
	args := []string{
		"--app=" + d.address(ticket(d.token, time.Now())), "--user-data-dir=" + profile, "--window-size=1240,900",
		"--no-first-run", "--no-default-browser-check", "--disable-background-mode",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
	}
	if os.Geteuid() == 0 { // Chromium does not start as root otherwise
		args = append(args, "--no-sandbox")
	}
	cmd := exec.CommandContext(ctx, browser, args...)
	cmd.Env = k.Env
	cmd.WaitDelay = 5 * time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s could not show a window: %w", browser, err)
	}
	return nil
}
