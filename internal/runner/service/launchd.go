package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"loopx/internal/proc"
)

type launchd struct{ log string }

func useLaunchd(s *Service, home string) {
	log := filepath.Join(home, "Library", "Logs", s.Name+".log")
	s.manager, s.Manager = launchd{log}, "launchd"
	s.Path, s.Output = filepath.Join(home, "Library", "LaunchAgents", s.Name+".plist"), proc.QuoteAll("tail", log)
}

// domain has the agents of a user who is logged in, which can use their keychain.
func domain() string { return "gui/" + strconv.Itoa(os.Getuid()) }

func targetOf(s *Service) string { return domain() + "/" + s.Name }

const plistText = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Written by "loopx service install", which replaces it. -->
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>%.0f</integer>
  <key>ExitTimeOut</key><integer>%.0f</integer>
  <key>StandardOutPath</key><string>%[6]s</string>
  <key>StandardErrorPath</key><string>%[6]s</string>
</dict>
</plist>
`

func (l launchd) text(s *Service, c Command) (string, error) {
	var argv, env strings.Builder
	for _, word := range c.Argv {
		fmt.Fprintf(&argv, "    <string>%s</string>\n", html.EscapeString(word))
	}
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&env, "    <key>%s</key><string>%s</string>\n", html.EscapeString(name), html.EscapeString(value))
	}
	return fmt.Sprintf(plistText, s.Name, argv.String(), env.String(), restartAfter.Seconds(), stopWithin.Seconds(), html.EscapeString(l.log)), nil
}

func (l launchd) start(ctx context.Context, s *Service) (notes []string, err error) {
	if err := os.MkdirAll(filepath.Dir(l.log), 0o755); err != nil {
		return nil, err
	}
	// launchd would let all read it, and it names the todos of private goals.
	log, err := os.OpenFile(l.log, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if err := l.stop(ctx, s); err != nil {
		return nil, err
	}
	_, err = s.call(ctx, "launchctl", "bootstrap", domain(), s.Path)
	return []string{"after a reboot it starts when you log in"}, err
}

func (launchd) stop(ctx context.Context, s *Service) error {
	isLoaded := func() bool {
		_, err := s.call(ctx, "launchctl", "print", targetOf(s))
		return err == nil
	}
	if !isLoaded() {
		return ctx.Err()
	}
	_, err := s.call(ctx, "launchctl", "bootout", targetOf(s))
	// That may return while the run still writes back, and until then the name cannot be loaded again.
	for deadline := time.Now().Add(stopWithin); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if !isLoaded() {
			return ctx.Err()
		}
	}
	return err
}

func (launchd) state(ctx context.Context, s *Service) (string, error) {
	if said, err := s.call(ctx, "launchctl", "print", targetOf(s)); err == nil {
		return valueOf(said, "state"), nil
	}
	return "not loaded", ctx.Err()
}
