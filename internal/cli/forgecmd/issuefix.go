// Package forgecmd has the commands that work with GitHub: issue-fix, pr and preset.
package forgecmd

import (
	"context"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/page"
	"loopx/internal/engine"
	"loopx/internal/text/words"
	"loopx/issuefix"
)

// IssueFix returns the command "loopx issue-fix".
func IssueFix(a *app.State) *cobra.Command {
	sync := prSyncCommand(a)
	sync.Example = "  loopx issue-fix sync"
	return app.Parent("issue-fix", "Take a GitHub issue to a merged pull request", issueStartCommand(a), openPullCommand(a), sync, issueStatusCommand(a))
}

func issueStartCommand(a *app.State) *cobra.Command {
	var o issuefix.StartOptions
	cmd := &cobra.Command{
		Use: "start ISSUE", Short: "Make a goal from an issue", Args: arg.ExactlyOne("the issue: a URL, owner/repo#12, or 12"),
		Long: `Make a goal from an issue: reproduce, fix, verify, open the pull request, see it through
CI and review, close out. Starting again finds the same goal.`,
		Example: "  loopx issue-fix start 12 --verify \"go test ./...\"\n  loopx issue-fix start https://github.com/acme/widgets/issues/12",
		RunE: app.Runs(func(ctx context.Context, args []string) error {
			p, err := a.Open()
			if err != nil {
				return err
			}
			o.Issue, o.GoalID = args[0], a.GoalID
			g, report, err := issuefix.Start(ctx, p, o)
			a.Chosen = g
			if g == nil {
				return orAgain(err, "loopx issue-fix start", args)
			}
			if len(report.Changes) == 0 && err == nil {
				report.Notes = append(report.Notes, "this issue has the goal "+g.ID()+" already")
			}
			return reported(a, g, report, err)
		}),
	}
	cmd.Flags().StringVar(&o.Verify, "verify", "", "the `CMD` that must pass for the fix to count as verified")
	cmd.Flags().BoolVar(&o.Private, "private", false, "keep the whole goal where no push or bundle reaches")
	return cmd
}

func openPullCommand(a *app.State) *cobra.Command {
	cmd := &cobra.Command{
		Use: "open-pr", Short: "Push HEAD and open the pull request, once the owner approves", Args: cobra.NoArgs,
		Long: `Push HEAD and open the pull request. The first call asks the owner to approve just this
commit, branch and text, and is refused with gate_pending. Run it again, with no flags,
once they have. A retry opens no second pull request, and one that exists is linked.

While an approved pull request is open, it pushes new commits to it. It never forces a push.`,
		Example: "  loopx issue-fix open-pr --title \"Keep trailing commas\"\n  loopx issue-fix open-pr",
	}
	return publishes(a, cmd, "loopx issue-fix open-pr", issuefix.OpenPull, pullHelp{
		title: "HEAD's subject", branch: "this one, or fix-issue-N", body: "the description, as `TEXT` (default: HEAD's body); \"Fixes #N\" is added",
	})
}

func prOpenCommand(a *app.State) *cobra.Command {
	cmd := &cobra.Command{
		Use: "open", Short: "Publish the goal's work as a pull request, once the owner approves", Args: cobra.NoArgs,
		Long: `Push the goal's branch, or HEAD if that has no work, and open a pull request whose body
says what was done, how sure that is and what is open. The first call asks the owner to
approve just this commit and text, and is refused with gate_pending. Run it again, with no
flags, once they have. A retry opens no second pull request.

While the pull request is open, it asks to push each newer commit. It never forces a push.`,
		Example: "  loopx pr open --draft\n  loopx pr open",
	}
	return publishes(a, cmd, "loopx pr open", issuefix.OpenBranch, pullHelp{
		title: "the objective", branch: "the one that it is here, or loopx/GOAL", body: "`TEXT` to put before loopx's own account",
	})
}

// pullHelp has the parts of the flags' help in which the commands that publish differ.
type pullHelp struct{ title, body, branch string }

func publishes(a *app.State, cmd *cobra.Command, name string, open func(context.Context, *engine.Goal, issuefix.PullOptions) (issuefix.Report, error), help pullHelp) *cobra.Command {
	var o issuefix.PullOptions
	flags := cmd.Flags()
	flags.StringVar(&o.Title, "title", "", "the title, as `TEXT` (default: "+help.title+")")
	flags.StringVar(&o.Body, "body", "", help.body)
	flags.StringVar(&o.Remote, "remote", "", "push to `REMOTE`, which may be a fork (default: git's push remote, or origin)")
	flags.StringVar(&o.Branch, "branch", "", "push to the branch `NAME` (default: "+help.branch+")")
	flags.StringVar(&o.Base, "base", "", "merge into the branch `NAME` (default: the repository's)")
	draft := flags.Bool("draft", false, "open it as a draft")
	cmd.RunE = onGitHub(a, name, func(ctx context.Context, g *engine.Goal, _ []string) (issuefix.Report, error) {
		if flags.Changed("draft") {
			o.Draft = draft
		}
		return open(ctx, g, o)
	})
	return cmd
}

func issueStatusCommand(a *app.State) *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use: "status", Short: "Show the goal's issue and pull request as they were last read", Args: cobra.NoArgs,
		Example: "  loopx issue-fix status --full",
		RunE: app.Reads(a, func(_ context.Context, g *engine.Goal) (githubJSON, error) {
			issue, err := issuefix.IssueOf(g)
			if err != nil {
				return githubJSON{}, err
			}
			if !full {
				issue.Text = words.Cut(issue.Text, 1500)
			}
			pulls, err := issuefix.Pulls(g)
			v := listPulls(g, pulls, shownPulls)
			v.Issue = &issue
			return v, err
		}, func(p *page.Page, v githubJSON) {
			p.Cells(page.Paint(page.Bold, v.Issue.URL), page.Paint(page.Dim, "("+v.Issue.State+")"))
			p.Line("%s", v.Issue.Text)
			renderPulls(p, v)
			p.Next(app.Onward(a.Chosen))
		}),
	}
	cmd.Flags().BoolVar(&full, "full", false, "show all the issue's text that is stored")
	return cmd
}
