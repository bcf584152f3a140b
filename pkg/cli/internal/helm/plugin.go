// Package helm makes shoal a post-renderer plugin of Helm 4.
package helm

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	pluginName = "shoal"
	// LogFile is where, in the plugin's folder, the post-renderer's last run has left its warnings and errors.
	LogFile = "last-run.log"
)

// Helm splits a plugin's command at spaces, but not the value of a variable in it. So the command is a link in the
// plugin's folder, and the program's own path may hold anything.
const pluginManifest = `apiVersion: v1
type: postrenderer/v1
name: ` + pluginName + `
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
  - command: ${HELM_PLUGIN_DIR}/%s
    args: [helm-plugin, render]
`

// InstallPlugin writes a plugin that runs the program, in place of any earlier one, and returns its folder.
func InstallPlugin(ctx context.Context, program string) (string, error) {
	version, err := ask(ctx, "version", "--template={{.Version}}")
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(version, "v3") { // It would complain of the plugin at each run.
		return "", fmt.Errorf("the helm on the PATH is %s, and the plugin is for Helm 4\nHelm 3 needs none; see 'shoal helm-plugin render --help'", version)
	}
	folders, err := ask(ctx, "env", "HELM_PLUGINS")
	if err != nil {
		return "", err
	}
	first, _, _ := strings.Cut(folders, string(filepath.ListSeparator))
	folder, name := filepath.Join(first, pluginName), "shoal"+filepath.Ext(program)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	if err := os.RemoveAll(filepath.Join(folder, name)); err != nil {
		return "", err
	}
	link := os.Symlink
	if runtime.GOOS == "windows" { // There a symbolic link needs an administrator.
		link = os.Link
	}
	if err := link(program, filepath.Join(folder, name)); err != nil {
		return "", err
	}
	return folder, os.WriteFile(filepath.Join(folder, "plugin.yaml"), fmt.Appendf(nil, pluginManifest, name), 0o644)
}

func ask(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "helm", args...).Output()
	if err != nil {
		return "", fmt.Errorf("running helm %s: %w\nInstall Helm 4, and put it on the PATH", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// ErrOut returns where warnings and errors go. Helm 4 discards a post-renderer's standard error, even if it fails, so under
// Helm they also go to the terminal and to LogFile. The files stay open until the program ends.
func ErrOut(usual io.Writer) io.Writer {
	if os.Getenv("HELM_PLUGIN_NAME") != pluginName {
		return usual
	}
	writers := []io.Writer{usual}
	if log, err := os.Create(filepath.Join(os.Getenv("HELM_PLUGIN_DIR"), LogFile)); err == nil {
		writers = append(writers, log)
	}
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
		writers = append(writers, terminal)
	}
	return io.MultiWriter(writers...)
}
