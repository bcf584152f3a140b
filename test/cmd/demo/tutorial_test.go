package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// tutorialStep matches a block of commands, a block of what the commands before it print, or words to type in the sandbox.
var tutorialStep = regexp.MustCompile("(?s)```sh\n(.*?)```|```text\n(.*?)```|Type `(.*?)` in the first terminal")

func TestTheApplicationTutorial(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	const checkout = "../../.."
	tutorial, err := os.ReadFile(filepath.Join(checkout, "docs/tutorial-application.md"))
	must(t, err)
	fleet, err := startFleet(t.Context(), t.Output())
	must(t, err)
	t.Cleanup(fleet.Stop)
	kubeconfig, err := writeKubeconfig(fleet)
	must(t, err)
	programs, err := linkPrograms(fleet)
	must(t, err)
	home := filepath.Join(t.TempDir(), "with space")
	env := append(os.Environ(), "KUBECONFIG="+kubeconfig, "PATH="+programs+":"+os.Getenv("PATH"), "KUBECACHEDIR="+home,
		"HELM_CONFIG_HOME="+home, "HELM_CACHE_HOME="+home, "HELM_PLUGINS="+filepath.Join(home, "plugins"))

	var printed string
	var checked int
	for _, step := range tutorialStep.FindAllStringSubmatch(string(tutorial), -1) {
		commands, expected, typed := step[1], step[2], step[3]
		if typed != "" {
			t.Log(changeLink(fleet, strings.Fields(typed)))
		}
		if commands != "" {
			shell := exec.CommandContext(t.Context(), "bash", "-e", "-c", commands)
			shell.Dir, shell.Env = checkout, env
			out, err := shell.CombinedOutput()
			printed = string(out)
			if t.Logf("%s\n%s", commands, printed); err != nil {
				t.Fatalf("%v\n%s", err, fleet.Controller.Tail())
			}
		}
		for line := range strings.Lines(expected) {
			if checked++; !strings.Contains(singleSpaced(printed), singleSpaced(line)) {
				t.Errorf("the tutorial says that this prints %q", line)
			}
		}
	}
	if checked == 0 {
		t.Error("the tutorial shows no output")
	}
	if log, err := os.ReadFile(filepath.Join(home, "plugins/shoal/last-run.log")); !strings.Contains(string(log), "Warning: shop/templates/rbac.yaml: Role store") {
		t.Errorf("the post-renderer's log is %q (%v)", log, err)
	}
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
