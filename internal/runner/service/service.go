// Package service has the user's service manager, systemd or launchd, keep a command running:
// it starts that at boot or login, and again when it has failed. It needs no administrator.
package service

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"loopx/internal/engine"
	"loopx/internal/proc"
	"loopx/internal/text/words"
	"loopx/kernel"
)

const (
	// restartAfter is the rest after a failure, and stopWithin the time in which a run must write its turns back.
	restartAfter = 30 * time.Second
	stopWithin   = 90 * time.Second
)

// Service is the one service that a working tree can have.
type Service struct {
	Name string `json:"name"`
	// Manager is "systemd" or "launchd", and Path the file that tells it what to run.
	Manager string `json:"manager"`
	Path    string `json:"path"`
	// Output is the command that shows what the run has printed.
	Output string `json:"output_command"`

	manager manager
	env     []string
}

// Command is what a service runs.
type Command struct {
	// Argv starts with the program's full path. Env is added to the little that the manager sets.
	Argv, Env []string
}

// manager is what differs between service managers.
type manager interface {
	text(s *Service, c Command) (string, error)
	// start has the file take effect, now and at each boot. It returns what the user should know.
	start(ctx context.Context, s *Service) (notes []string, err error)
	// stop undoes that, while the file is still there.
	stop(ctx context.Context, s *Service) error
	// state returns how the service stands, in the manager's words.
	state(ctx context.Context, s *Service) (string, error)
}

// For returns the service of a working tree, installed or not.
func For(root string, env []string) (*Service, error) {
	home := proc.Getenv(env, "HOME")
	if !filepath.IsAbs(home) {
		return nil, kernel.Refuse(kernel.CodeInvalid, "", "HOME is not set, so there is no place for a service's file.")
	}
	s := &Service{Name: nameFor(root), env: env}
	if _, err := exec.LookPath("launchctl"); err == nil {
		useLaunchd(s, home)
	} else if _, err := exec.LookPath("systemctl"); err == nil {
		useSystemd(s, home)
	} else {
		return nil, kernel.Refuse(kernel.CodeNotFound, "loopx run --wait --detach", "This machine has neither systemd nor launchd. Detach the run, or give `loopx run --wait` to the supervisor that it has.")
	}
	return s, nil
}

// nameFor returns a name that both managers take as it is, and that differs for each working tree.
func nameFor(root string) string {
	parts := strings.FieldsFunc(strings.ToLower(filepath.Base(root)), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	readable := strings.Join(slices.Insert(parts, 0, "loopx"), "-")
	return readable[:min(len(readable), 40)] + "-" + engine.ShortHash(root)[:8]
}

// Text returns the file that runs a command.
func (s *Service) Text(c Command) (string, error) {
	for _, word := range slices.Concat(c.Argv, c.Env) {
		if !utf8.ValidString(word) || strings.ContainsFunc(word, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			return "", kernel.Refuse(kernel.CodeInvalid, "", "A service's file cannot hold a control character, or bytes that are not UTF-8. Put that word or variable in a script.")
		}
	}
	return s.manager.text(s, c)
}

// Installed reports whether the service's file is there.
func (s *Service) Installed() bool {
	_, err := os.Lstat(s.Path)
	return err == nil
}

// Install writes the file and starts the service, in place of the one that ran. If the manager
// refuses, the file is put back as it was.
func (s *Service) Install(ctx context.Context, c Command) (notes []string, err error) {
	text, err := s.Text(c)
	if err != nil {
		return nil, err
	}
	defer proc.DelayExit()()
	earlier, absent := os.ReadFile(s.Path)
	if err := s.write([]byte(text)); err != nil {
		return nil, err
	}
	if notes, err = s.manager.start(ctx, s); err == nil {
		return notes, nil
	}
	if absent == nil {
		return nil, errors.Join(err, s.write(earlier))
	}
	_ = s.manager.stop(context.WithoutCancel(ctx), s) // it may have been half started
	return nil, errors.Join(err, os.Remove(s.Path))
}

// write keeps the file to its user, since it may hold variables of theirs.
func (s *Service) write(text []byte) error {
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(s.Path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(s.Path+".new", s.Path)
}

// Remove stops the service and deletes its file.
func (s *Service) Remove(ctx context.Context) error {
	if err := s.manager.stop(ctx, s); err != nil {
		return err
	}
	if err := os.Remove(s.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// State returns how the service stands, in its manager's words.
func (s *Service) State(ctx context.Context) (string, error) { return s.manager.state(ctx, s) }

// call runs one of the manager's commands, and returns what that printed.
func (s *Service) call(ctx context.Context, argv ...string) (string, error) {
	ran, err := proc.Run(ctx, proc.Spec{Argv: argv, Env: s.env, Timeout: 2 * stopWithin})
	if err == nil && (ran.Exit != 0 || ran.TimedOut) {
		err = kernel.Refuse(engine.CodeFailed, "loopx runs", "`%s` failed: %s", proc.QuoteAll(argv...), cmp.Or(words.Line(ran.Output, 300), engine.Ending(ran)))
	}
	return ran.Output, err
}
