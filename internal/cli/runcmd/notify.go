package runcmd

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/engine/notify"
	"loopx/internal/engine/view"
	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

type notifyFlags struct {
	remove, test bool
	phone        notify.Phone
	given        func(flag string) bool
}

// notifiers is how the owner is told.
type notifiers struct {
	notify.Notifier
	Ntfy *phoneView `json:"ntfy,omitempty"`
}

type phoneView struct {
	notify.Phone
	Leaves string `json:"leaves,omitempty"`
	// Unsent counts the notices that wait for another attempt, and Problem says what is in the way.
	Unsent  int    `json:"unsent"`
	Problem string `json:"problem,omitempty"`
}

// Notify returns the command "loopx notify".
func Notify(a *app.State) *cobra.Command {
	var f notifyFlags
	cmd := &cobra.Command{
		Use: "notify [CMD]", Short: "Be told when you are needed, by a command or on your phone (owner)", Args: arg.AtMost(1),
		Long: `Set the shell command that is run once when a gate opens, a quota runs out or a goal
completes. It gets the event as JSON on standard input, its name in LOOPX_EVENT and
one line about it in LOOPX_TEXT. It is kept in this clone only, so it may hold a
webhook's address. With no argument, show what is set.

With --ntfy, notices go to that topic, and a gate has its options as buttons. A run or
the dashboard takes your answer. Whoever can read the topic can answer, so choose a
name that no one can guess, or a server with access control.`,
		Example: `  loopx notify 'notify-send loopx "$LOOPX_TEXT"' --test
  loopx notify 'curl -sf --json @- "$WEBHOOK_URL"'
  loopx notify --ntfy https://ntfy.example.com/loopx --token-env NTFY_TOKEN --report "0 8 * * *"
  loopx notify --remove`,
		RunE: app.Runs(func(ctx context.Context, args []string) error { return f.run(ctx, a, args) }),
	}
	flags := cmd.Flags()
	f.given = flags.Changed
	flags.BoolVar(&f.remove, "remove", false, "run no command, and send nothing, any more")
	flags.BoolVar(&f.test, "test", false, "tell of an event named test, now")
	flags.StringVar(&f.phone.URL, "ntfy", "", "send notices to the ntfy topic at `URL`; \"\" ends that")
	flags.StringVar(&f.phone.TokenEnv, "token-env", "", "take the ntfy access token from the variable `NAME`")
	flags.StringVar(&f.phone.Report, "report", "", "at the times of this `CRON` line, send what happened since the last report")
	flags.StringVar(&f.phone.Zone, "tz", "", "the time `ZONE` of --report (default: this machine's)")
	for _, other := range []string{"test", "ntfy", "token-env", "report", "tz"} {
		cmd.MarkFlagsMutuallyExclusive("remove", other)
	}
	return cmd
}

func (f *notifyFlags) run(ctx context.Context, a *app.State, args []string) error {
	if f.remove && len(args) > 0 {
		return app.Usage("--remove takes no command")
	}
	p, err := a.Open()
	if err != nil {
		return err
	}
	setsPhone := f.remove || f.given("ntfy") || f.given("token-env") || f.given("report") || f.given("tz")
	if setsPhone {
		err = f.setPhone(ctx, a, p)
	}
	if err == nil && (f.remove || len(args) > 0) {
		err = notify.Set(ctx, p, cmp.Or(args...))
	}
	phone := notify.ReadPhone(p)
	if err == nil && f.test && (phone.URL == "" || notify.Read(p).Command != "") {
		err = notify.Test(ctx, p)
	}
	var problem error
	if err == nil && phone.URL != "" && (setsPhone || f.test) {
		if problem = notify.TryPhone(ctx, p, f.test); f.test {
			err = problem
		}
	}
	if err != nil {
		return err
	}
	v := readNotifiers(p, phone, problem)
	return a.Show(v, func(p *page.Page) { renderNotifiers(p, v, f.test) })
}

// setPhone changes the settings that are given. A token does not follow to another address.
func (f *notifyFlags) setPhone(ctx context.Context, a *app.State, p *engine.Project) (err error) {
	s := notify.ReadPhone(p)
	if url := strings.TrimSpace(f.phone.URL); f.remove || f.given("ntfy") && url != s.URL {
		s.URL, s.TokenEnv = url, ""
	}
	if s.URL == "" && (f.phone.Report != "" || f.phone.TokenEnv != "") {
		return app.Usage("--report and --token-env are for a topic: give that with --ntfy")
	}
	if f.given("token-env") {
		s.TokenEnv = f.phone.TokenEnv
	}
	if f.given("report") {
		s.Report, s.Zone = strings.TrimSpace(f.phone.Report), ""
	}
	if s.Report == "" && f.given("tz") {
		return app.Usage("--tz is for --report")
	}
	if s.Report != "" && (f.given("report") || f.given("tz")) {
		if s.Report, s.Zone, err = a.Zoned(s.Report, f.phone.Zone); err != nil {
			return err
		}
	}
	return notify.SetPhone(ctx, p, s)
}

// readNotifiers gives an agent nothing with which to reach the owner's webhook or topic.
func readNotifiers(p *engine.Project, phone notify.Phone, problem error) notifiers {
	const hidden = "(set by the owner)"
	v, owner := notifiers{Notifier: notify.Read(p)}, p.Actor().IsOwner()
	if v.Command = redact.Mask(v.Command); !owner && v.Command != "" {
		v.Notifier = notify.Notifier{Command: hidden}
	}
	switch {
	case phone.URL == "":
	case owner:
		v.Ntfy = &phoneView{Phone: phone, Leaves: phone.Leaves()}
		if v.Ntfy.Unsent, v.Ntfy.Problem = notify.Backlog(p); problem != nil {
			v.Ntfy.Problem = view.RefusedBy(problem).Error
		}
	default:
		v.Ntfy = &phoneView{Phone: notify.Phone{URL: hidden}}
	}
	return v
}

func renderNotifiers(p *page.Page, v notifiers, tested bool) {
	if v.Command == "" && v.Ntfy == nil {
		p.Line("No command is set.")
		p.Next(`loopx notify "<command>"`)
		return
	}
	var f page.Fields
	f.Add("Command", v.Command)
	f.Add("Last failure", v.LastFailure)
	phone := cmp.Or(v.Ntfy, &phoneView{})
	f.Add("Topic", phone.URL)
	f.Add("Token in", phone.TokenEnv)
	if phone.Report != "" {
		f.Add("Report", phone.Report+" ("+cmp.Or(phone.Zone, "UTC")+")")
	}
	if phone.Unsent > 0 {
		f.Add("Not sent yet", words.Count(phone.Unsent, "notice"))
	}
	p.Table(f)
	if phone.Leaves != "" {
		p.Warn("This leaves the machine: " + phone.Leaves)
		p.Line("Answers are taken while a run or the dashboard is going.")
	}
	if phone.Problem != "" {
		p.Warn(phone.Problem)
	}
	switch {
	case !tested:
		p.Next("loopx notify --test")
	case v.Ntfy == nil:
		p.Done("it ran")
	default:
		p.Done("the test was sent")
	}
}
