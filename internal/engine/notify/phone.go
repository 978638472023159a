package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"loopx/internal/engine"
	"loopx/internal/engine/notify/ntfy"
	"loopx/internal/git/gitdb"
	"loopx/kernel"
	"loopx/kernel/schedule"
)

// Phone says how the owner's phone is reached from this clone.
type Phone struct {
	// URL is the ntfy topic's. With no access control on its server, it is the only secret.
	URL string `json:"url"`
	// TokenEnv names the variable that holds the access token.
	TokenEnv string `json:"token_env,omitempty"`
	// Report is the cron line of the reports, and Zone its time zone.
	Report string `json:"report,omitempty"`
	Zone   string `json:"zone,omitempty"`
}

const settingsFile = "settings.json"

// ReadPhone returns the settings, whose URL is empty if there are none.
func ReadPhone(p *engine.Project) Phone {
	return gitdb.ReadJSON[Phone](p.Repo().Path(engine.PhoneDir, settingsFile))
}

// topic returns where notices go, or why this process cannot send them.
func (s Phone) topic(p *engine.Project) (ntfy.Topic, error) {
	t, err := ntfy.Parse(s.URL)
	if err != nil {
		return t, kernel.Invalid("That is no ntfy address: %s.", err)
	}
	if s.TokenEnv == "" {
		return t, nil
	}
	if t.Token = p.Token(s.TokenEnv); t.Token == "" {
		return t, kernel.Refuse(kernel.CodeNotFound, "loopx notify", "%s, which is to hold the ntfy token, is not set here.", s.TokenEnv)
	}
	return t, nil
}

func (s Phone) check(p *engine.Project) error {
	if name := s.TokenEnv; len(name) > 64 || strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" {
		return kernel.Invalid("Give the name of the variable that holds the token, in capitals, such as NTFY_TOKEN: not its value.")
	}
	t, err := s.topic(p)
	if err != nil {
		return err
	}
	if t.Token != "" && t.IsExposed() {
		return kernel.Invalid("A token goes only to an https address, or to this machine.")
	}
	if s.Report != "" {
		if _, err := schedule.Next(s.Report, s.Zone, p.Now()); err != nil {
			return kernel.Invalid("%s.", err)
		}
	}
	return nil
}

// SetPhone stores the settings, or with no URL removes them. Another address voids every code that was issued.
// Of what has happened already, only what still waits for the owner will be told. Only the owner may.
func SetPhone(ctx context.Context, p *engine.Project, s Phone) error {
	if err := p.Actor().NeedOwner("choose how they are notified"); err != nil {
		return err
	}
	if s.URL != "" {
		if err := s.check(p); err != nil {
			return err
		}
	}
	unlock, err := lock(ctx, p, "outbox")
	if err != nil {
		return err
	}
	defer unlock()
	was, dir := ReadPhone(p), p.Repo().Path(engine.PhoneDir)
	if s.URL != was.URL || s.URL == "" {
		if err := os.RemoveAll(dir); err != nil || s.URL == "" {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	o := readOutbox(p)
	if was.Report == "" || s.URL != was.URL {
		o.ReportedAt = p.Now().Truncate(stamp)
	}
	if s.URL != was.URL {
		o.Salt = rand.Text()
		goals, _ := p.Goals() // what cannot be read has nothing to tell
		for _, g := range goals {
			for _, d := range o.look(ctx, g) {
				if !d.waits {
					o.markSent(d.entry)
				}
			}
		}
	}
	if err := errors.Join(o.save(), p.Repo().WriteLocal(dir+"/"+engine.TokenFile, []byte(s.TokenEnv), true)); err != nil {
		return err
	}
	return p.Repo().WriteJSON(dir+"/"+settingsFile, s, true)
}

// Leaves says what leaves the machine.
func (s Phone) Leaves() string {
	text := "the project's name, and of each goal that is not private: its id and objective, its gates' questions, options and commands, " +
		"the texts of todos, agents' names, doubts with their file names, replies to --wake, and why work has stopped."
	if s.Report != "" {
		text += " Reports add what was done, and its cost."
	}
	return text + " Of a private goal, only that it needs you. No diff, output or token. " +
		"Whoever can read the topic, as the server's operator can, reads all that and can answer the gates."
}

// TryPhone sends what is due, and a test message if asked. It returns what keeps notices or answers from getting through.
func TryPhone(ctx context.Context, p *engine.Project, test bool) error {
	if err := p.Actor().NeedOwner("try how they are notified"); err != nil {
		return err
	}
	t, err := ReadPhone(p).topic(p)
	if err != nil {
		return err
	}
	if test {
		if err := t.Publish(ctx, ntfy.Message{Title: "loopx", Text: "loopx can reach you."}); err != nil {
			return failed("Nothing can be sent", err)
		}
	}
	if err := collect(ctx, p, t); err != nil {
		return failed("Answers cannot be read", err)
	}
	err = withOutbox(ctx, p, func(o *outbox, _ Phone) error {
		o.Failures, o.RetryAt = 0, time.Time{}
		return nil
	})
	goals, _ := p.Goals() // what cannot be read has nothing to tell
	if err := cmp.Or(err, deliver(ctx, p, goals)); err != nil {
		return failed("Nothing can be sent", err)
	}
	_, err = t.Replies().Probe(ctx)
	if isDenied(err) {
		return kernel.Refuse(engine.CodeFailed, "loopx notify --test",
			"The buttons cannot post, as they carry no token. On the server, run: ntfy access everyone %s write-only", t.Replies().Name)
	}
	return failed("The buttons cannot post", err)
}

func isDenied(err error) bool {
	no, refused := errors.AsType[*ntfy.Refusal](err)
	return refused && (no.Status == http.StatusUnauthorized || no.Status == http.StatusForbidden)
}

// failed words a failure of the server's, if there was one.
func failed(what string, err error) error {
	if err == nil {
		return nil
	}
	text := fmt.Sprintf("%s by ntfy: %s.", what, strings.TrimSuffix(err.Error(), "."))
	if isDenied(err) {
		text += " It needs --token-env, with a token that may write the topic and read the one whose name adds -replies."
	}
	return kernel.Refuse(engine.CodeFailed, "loopx notify --test", "%s", text)
}
