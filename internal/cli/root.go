package cli

import (
	"context"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"loopx/kernel"
)

// The groups in which help lists the commands.
const (
	groupStart = "start"
	groupTurn  = "turn"
	groupMore  = "more"
)

// rootCommand gives the commands. For one that agents call on every turn, named by
// its first word, it builds no other: that would take as long as answering.
func (a *app) rootCommand(word string) *cobra.Command {
	root := parent("loopx", "Keep the truth about long-running agent work in git")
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
	flags.StringVar(&a.dir, "project", "", "work in the repository at `DIR`")
	flags.StringVar(&a.goalID, "goal-id", "", "the goal's `ID`, where there are several (or LOOPX_GOAL_ID)")
	flags.StringVar(&a.agentID, "agent-id", "", "act as the agent `ID` (or LOOPX_AGENT_ID)")
	flags.StringVar(&a.opID, "op-id", "", "make a move safe to repeat: the same `KEY` gives the first result")
	flags.Var(choice(&a.format, "text", "json"), "format", "print `text|json`")
	flags.BoolVar(&a.json, "json", false, "the same as --format json")
	completeFlag(root, "goal-id", a.goalIDs)
	completeFlag(root, "format", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))

	status := func() *cobra.Command { return a.withAll(a.statusCommand()) }
	everyTurn := map[string]func() *cobra.Command{
		"status": status, "history": a.historyCommand, "refresh-state": a.refreshCommand,
		"quota": a.quotaCommand, "todo": a.todoCommand, "gate": a.gateCommand, "hook": a.hookCommand,
	}
	if build := everyTurn[word]; build != nil {
		root.AddCommand(build())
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
		a.startCommand(),
		a.connectCommand(),
		status(),
		a.dashboardCommand(),
		a.packetCommand(),
		a.setupCommand(),
		a.historyCommand(),
		a.goalCommand(),
		a.doctorCommand(),
	)
	add(groupTurn, "Take turns:",
		a.refreshCommand(),
		a.quotaCommand(),
		a.todoCommand(),
		a.gateCommand(),
		a.messageCommand(),
		a.agentCommand(),
		a.rememberCommand(),
		a.forgetCommand(),
	)
	add("unattended", "Run unattended:",
		a.runCommand(),
		a.monitorCommand(),
		a.effectCommand(),
		a.heartbeatCommand(),
		a.notifyCommand(),
	)
	add("share", "Work from several machines:",
		a.shareCommand(),
		a.syncCommand(),
		a.unshareCommand(),
		a.auditCommand(),
		a.checkCommand(),
	)
	add("github", "Work with GitHub:",
		a.issueFixCommand(),
		a.prCommand(),
		a.presetCommand(),
	)
	add("beyond", "Work on more than code:",
		a.researchCommand(),
		a.connectorCommand(),
	)
	add("move", "Move in, upgrade and leave:",
		a.importCommand(),
		a.exportCommand(),
		a.undoCommand(),
		a.migrateCommand(),
	)
	add(groupMore, "More:",
		a.mcpCommand(),
		a.hookCommand(),
		a.trustCommand(),
		a.versionCommand(),
	)
	root.SetHelpCommandGroupID(groupMore)
	root.SetCompletionCommandGroupID(groupMore)
	return root
}

// parent makes a command that only holds others. A slip in naming one is wrong usage.
func parent(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return usage("there is no command %q. Did you mean %s %s?", args[0], cmd.CommandPath(), strings.Join(near, " or "))
			}
			return usage("there is no command %q under %s", args[0], cmd.CommandPath())
		},
	}
	cmd.AddCommand(commands...)
	for _, sub := range commands {
		if first, _, _ := strings.Cut(sub.Example, "\n"); strings.Count(cmd.Example, "\n") < 3 {
			cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+first, "\n")
		}
	}
	return cmd
}

// version and commit are set by the linker in a build made with make.
var version, commit string

func release() string {
	if version == "" {
		return "dev"
	}
	return version
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the release, its commit and the schema that it writes", Args: cobra.NoArgs,
		Example: "  loopx version --json",
		RunE: runs(func(context.Context, []string) error {
			v := struct {
				Release string `json:"release"`
				Commit  string `json:"commit"`
				Schema  string `json:"schema"`
			}{release(), commit, kernel.Schema}
			if info, ok := debug.ReadBuildInfo(); ok && v.Commit == "" {
				v.Commit = "unknown"
				for _, setting := range info.Settings {
					if setting.Key == "vcs.revision" {
						v.Commit = setting.Value
					}
				}
			}
			return a.show(v, func(p *page) { p.line("loopx %s (commit %s, schema %s)", v.Release, v.Commit, v.Schema) })
		}),
	}
}

// Commands gives every command with its help, for the documents that are made from it.
func Commands() *cobra.Command { return (&app{}).rootCommand("") }
