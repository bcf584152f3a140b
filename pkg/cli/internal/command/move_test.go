package command

import (
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestMoveNamesTheFlagAtFault(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/missing")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for args, want := range map[string]string{
		"":                                       "name a pod or a workload",
		"pod/ --from a":                          "name a pod or a workload",
		"pod/x y --from a --to-node n":           `unexpected argument "y"`,
		"pod x --to-node n":                      "--from is missing",
		"pod/x --from a":                         "--to-node is missing",
		"pod/x --from a --to b":                  "name its workload",
		"x --from a --to-node n":                 "write pod/x",
		"x --from a --to a":                      "other than --from",
		"x --from a --to b --strategy stopfirst": `StartFirst or StopFirst, not "stopfirst"`,
		"x --from a --to b --replicas 0":         "above zero",
	} {
		var output strings.Builder
		code := Execute(t.Context(), strings.Fields("shoal move "+args), genericiooptions.IOStreams{Out: &output, ErrOut: &output})
		if code != 1 || !strings.Contains(output.String(), want) {
			t.Errorf("%s: got %d and %q, want %q", args, code, &output, want)
		}
	}
}
