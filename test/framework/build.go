package framework

import (
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

const mainPackage = "shoal.dev/shoal/cmd/shoal"

// Build builds the checkout's shoal in dir, and returns its path. If the caller was built with the race detector, so
// is shoal.
func Build(ctx context.Context, dir string) (binary string, err error) {
	binary = filepath.Join(dir, "shoal")
	args := []string{"build", "-ldflags=-w", "-o", binary}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.CommandContext(ctx, "go", append(args, mainPackage)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building shoal: %w\n%s", err, out)
	}

	const sourcesOfThisModule = "{{if and .Module .Module.Main}}{{println .Dir}}{{println .Module.GoMod}}{{end}}"
	sources, err := exec.CommandContext(ctx, "go", "list", "-deps", "-f", sourcesOfThisModule, mainPackage).Output()
	if err != nil {
		return "", fmt.Errorf("listing the sources of shoal: %w", err)
	}
	return binary, DependOn(strings.Split(strings.TrimSpace(string(sources)), "\n")...)
}

// DependOn makes Go run the calling test again when any of these files, or anything in these folders, changes. Go
// reuses a passing result until something that the test process itself has read changes, and does not see what a
// child process reads.
func DependOn(paths ...string) error {
	for _, path := range paths {
		if err := filepath.WalkDir(path, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
}
