package upgrade_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// releasedCommit is the version from which the test upgrades.
const releasedCommit = "4504b8f72afe51896e2b71a9c960362eddb1cb2e"

// releasedBinary returns the shoal of a commit in this repository's history. It is built once, and then cached.
func releasedBinary(commit string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, "shoal", "release-"+commit)
	binary := filepath.Join(home, "shoal")
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	if err := os.MkdirAll(home, 0o755); err != nil {
		return "", err
	}
	// A folder of its own and a rename keep a half-written binary from another run.
	source, err := os.MkdirTemp(home, "source-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(source)

	archive := filepath.Join(source, "source.tar")
	if err := runIn("../..", "git", "archive", "--output", archive, commit); err != nil {
		return "", fmt.Errorf("cannot read the released commit %s from this repository's history. In a shallow clone, run "+
			"'git fetch --unshallow'; without git history, run the test in a full clone\n%w", commit, err)
	}
	if err := runIn(source, "tar", "-xf", archive); err != nil {
		return "", err
	}
	if err := runIn(source, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", "shoal", "./cmd/shoal"); err != nil {
		return "", err
	}
	return binary, os.Rename(filepath.Join(source, "shoal"), binary)
}

func runIn(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
