package cli

import (
	"github.com/spf13/cobra"

	"loopx/internal/cli/agentcmd"
	"loopx/internal/cli/app"
	"loopx/internal/cli/arg"
	"loopx/internal/cli/connectorcmd"
	"loopx/internal/cli/forgecmd"
	"loopx/internal/cli/gatecmd"
	"loopx/internal/cli/goalcmd"
	"loopx/internal/cli/migratecmd"
	"loopx/internal/cli/quotacmd"
	"loopx/internal/cli/researchcmd"
	"loopx/internal/cli/runcmd"
	"loopx/internal/cli/setupcmd"
	"loopx/internal/cli/sharecmd"
	"loopx/internal/cli/statuscmd"
	"loopx/internal/cli/todocmd"
)

// The groups in which help lists the commands.
const (
	groupStart = "start"
	groupTurn  = "turn"
	groupMore  = "more"
)

// rootCommand returns the commands. For one that agents call on every turn, named by
// its first word, it builds no other: that would take as long as answering.
func rootCommand(a *app.State, word string) *cobra.Command {
	root := app.Parent("loopx", "Keep the truth about long-running agent work in git")
	root.Long = `loopx is the state kernel beside your coding agents. It knows the objective, what
happens next, what needs your judgment, what evidence changed, and whether the loop
may continue. Every move is a commit under refs/loopx/.`
	root.Example = `  loopx start-goal --goal-text "Make the parser tests pass"
  loopx quota should-run
  loopx todo claim
  loopx todo complete --run "go test ./parser"
  loopx status`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = release()

	flags := root.PersistentFlags()
	flags.StringVar(&a.Dir, "project", "", "work in the repository at `DIR`")
	flags.StringVar(&a.GoalID, "goal-id", "", "the goal's `ID`, where there are several (or LOOPX_GOAL_ID)")
	flags.StringVar(&a.AgentID, "agent-id", "", "act as the agent `ID` (or LOOPX_AGENT_ID)")
	flags.StringVar(&a.OpID, "op-id", "", "make a move safe to repeat: the same `KEY` gives the first result")
	flags.Var(arg.Choice(&a.Format, "text", "json"), "format", "print `text|json`")
	flags.BoolVar(&a.JSON, "json", false, "the same as --format json")
	arg.Complete(root, "goal-id", a.GoalIDs)
	arg.Complete(root, "format", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))

	everyTurn := map[string]func(*app.State) *cobra.Command{
		"status": statuscmd.Status, "history": statuscmd.History, "refresh-state": statuscmd.Refresh,
		"quota": quotacmd.Quota, "todo": todocmd.Todo, "gate": gatecmd.Gate, "hook": setupcmd.Hook,
	}
	if build := everyTurn[word]; build != nil {
		root.AddCommand(build(a))
		return root
	}

	add := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	add(groupStart, "Start and look:",
		goalcmd.Start(a),
		goalcmd.Connect(a),
		statuscmd.Status(a),
		statuscmd.Dashboard(a),
		statuscmd.Packet(a),
		setupcmd.Setup(a),
		statuscmd.History(a),
		goalcmd.Goal(a),
		setupcmd.Doctor(a),
	)
	add(groupTurn, "Take turns:",
		statuscmd.Refresh(a),
		quotacmd.Quota(a),
		todocmd.Todo(a),
		todocmd.Verify(a),
		gatecmd.Gate(a),
		agentcmd.Message(a),
		agentcmd.Agent(a),
		goalcmd.Remember(a),
		goalcmd.Forget(a),
	)
	add("unattended", "Run unattended:",
		runcmd.Run(a),
		runcmd.Runs(a),
		runcmd.Logs(a),
		runcmd.Stop(a),
		runcmd.Service(a),
		todocmd.Monitor(a),
		runcmd.Effect(a),
		runcmd.Heartbeat(a),
		runcmd.Notify(a),
	)
	add("share", "Work from several machines:",
		sharecmd.Share(a),
		sharecmd.Sync(a),
		sharecmd.Unshare(a),
		sharecmd.Audit(a),
		sharecmd.Check(a),
	)
	add("forge", "Work with issues and pull requests:",
		forgecmd.IssueFix(a),
		forgecmd.PR(a),
		forgecmd.Preset(a),
	)
	add("beyond", "Work on more than code:",
		researchcmd.Research(a),
		connectorcmd.Connector(a),
	)
	add("move", "Move in, upgrade and leave:",
		migratecmd.Import(a),
		migratecmd.Export(a),
		migratecmd.Undo(a),
		migratecmd.Migrate(a),
	)
	add(groupMore, "More:",
		setupcmd.MCP(a, release()),
		setupcmd.Hook(a),
		goalcmd.Trust(a, runcmd.CheckFile),
		versionCommand(a),
	)
	root.SetHelpCommandGroupID(groupMore)
	root.SetCompletionCommandGroupID(groupMore)
	return root
}

// Commands returns every command with its help, for the documents that are made from it.
func Commands() *cobra.Command { return rootCommand(&app.State{}, "") }
