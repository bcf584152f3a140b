package command

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// The linker sets these, with -X shoal.dev/shoal/pkg/cli/internal/command.version=… and likewise for commit.
var version, commit string

type build struct {
	Version string
	Commit  string
}

// currentBuild prefers what the linker was told to what the Go toolchain recorded.
func currentBuild() build {
	var recorded build
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = recordedBuild(info)
	}
	return build{Version: cmp.Or(version, recorded.Version, "devel"), Commit: cmp.Or(commit, recorded.Commit, "unknown")}
}

func recordedBuild(info *debug.BuildInfo) build {
	var b build
	if info.Main.Version != "(devel)" {
		b.Version = info.Main.Version
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	b.Commit = settings["vcs.revision"]
	if b.Commit != "" && settings["vcs.modified"] == "true" {
		b.Commit += "-dirty"
	}
	return b
}

func newVersionCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and commit of this program",
		Args:  exactArgs(),
		Run: func(*cobra.Command, []string) {
			b := currentBuild()
			env.printf("shoal %s (commit %s, %s, %s/%s)\n", b.Version, b.Commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
