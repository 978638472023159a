package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"loopx/internal/engine"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

type systemd struct{}

func useSystemd(s *Service, home string) {
	config := proc.Getenv(s.env, "XDG_CONFIG_HOME")
	if !filepath.IsAbs(config) {
		config = filepath.Join(home, ".config")
	}
	s.manager, s.Manager = systemd{}, "systemd"
	s.Path, s.Output = filepath.Join(config, "systemd", "user", unitOf(s)), "journalctl --user --unit "+s.Name
}

func unitOf(s *Service) string { return s.Name + ".service" }

const unitText = `# Written by "loopx service install", which replaces it.
[Unit]
Description=%s
# It is started again however often it has failed.
StartLimitIntervalSec=0

[Service]
ExecStart=%s
%sRestart=on-failure
RestartSec=%.0f
# No restart mends a wrong command line.
RestartPreventExitStatus=2
# The run itself ends what its turns have started, and spares a job that a todo waits for.
KillMode=process
TimeoutStopSec=%.0f
# A test that runs out of memory is no reason to stop.
OOMPolicy=continue

[Install]
WantedBy=default.target
`

// unitWord quotes a word for a unit, in which % would begin a specifier.
func unitWord(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "%", "%%").Replace(word) + `"`
}

func (systemd) text(s *Service, c Command) (string, error) {
	if strings.ContainsAny(c.Argv[0], "\"'\\\n\t") {
		return "", kernel.Refuse(kernel.CodeInvalid, "", "systemd starts no program with a quote or a backslash in its path. Move %s.", words.Line(c.Argv[0], 200))
	}
	line := []string{unitWord(c.Argv[0])}
	for _, word := range c.Argv[1:] { // only in arguments does $ begin a variable
		line = append(line, unitWord(strings.ReplaceAll(word, "$", "$$")))
	}
	env := words.Each(c.Env, func(pair string) string { return "Environment=" + unitWord(pair) + "\n" })
	return fmt.Sprintf(unitText, s.Name, strings.Join(line, " "), strings.Join(env, ""), restartAfter.Seconds(), stopWithin.Seconds()), nil
}

func (systemd) start(ctx context.Context, s *Service) (notes []string, err error) {
	if _, err := s.call(ctx, "systemctl", "--user", "daemon-reload"); err != nil {
		return nil, kernel.Refuse(engine.CodeFailed, "loopx run --wait --detach", "You have no systemd of your own here, as in a container or after su. %s", engine.Explain(err).Message)
	}
	for _, verb := range []string{"enable", "restart"} {
		if _, err := s.call(ctx, "systemctl", "--user", verb, unitOf(s)); err != nil {
			return nil, err
		}
	}
	// Without lingering, a user's services last only while they are logged in.
	user := strconv.Itoa(os.Getuid())
	if _, err := s.call(ctx, "loginctl", "--no-ask-password", "enable-linger", user); err != nil {
		return []string{"it runs only while you are logged in, until you run `sudo loginctl enable-linger " + user + "`. " + engine.Explain(err).Message}, nil
	}
	return []string{"your services now start at boot and outlive a logout; `loginctl disable-linger` undoes that"}, nil
}

func (systemd) stop(ctx context.Context, s *Service) error {
	_, err := s.call(ctx, "systemctl", "--user", "disable", "--now", unitOf(s))
	return err
}

func (systemd) state(ctx context.Context, s *Service) (string, error) {
	said, err := s.call(ctx, "systemctl", "--user", "show", "--property=ActiveState,SubState,UnitFileState", unitOf(s))
	return fmt.Sprintf("%s (%s), %s", valueOf(said, "ActiveState"), valueOf(said, "SubState"), valueOf(said, "UnitFileState")), err
}

// valueOf returns the first value of a key, among lines of the form key=value.
func valueOf(lines, key string) string {
	for line := range strings.Lines(lines) {
		if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return "unknown"
}
