package cli

import (
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"

	"loopx/internal/cli/app"
	"loopx/internal/cli/page"
	"loopx/kernel"
)

// version and commit are set by the linker in a build made with make.
var version, commit string

// release returns the version that the linker set, or "dev".
func release() string {
	if version == "" {
		return "dev"
	}
	return version
}

func versionCommand(a *app.State) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the release, its commit and the schema that it writes", Args: cobra.NoArgs,
		Example: "  loopx version --json",
		RunE: app.Runs(func(context.Context, []string) error {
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
			return a.Show(v, func(p *page.Page) { p.Line("loopx %s (commit %s, schema %s)", v.Release, v.Commit, v.Schema) })
		}),
	}
}
