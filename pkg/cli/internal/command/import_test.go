package command

import (
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestImportWritesAllOrNothing(t *testing.T) {
	const (
		web = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n" +
			"spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: web}]}}}\n"
		daemon = "---\napiVersion: apps/v1\nkind: DaemonSet\nmetadata: {name: once}\n"
		policy = "---\napiVersion: policy.karmada.io/v1alpha1\nkind: PropagationPolicy\nmetadata: {name: web, namespace: shop}\n" +
			"spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]}\n"
	)
	for _, tc := range []struct {
		args, input string
		code        int
		out, errOut string
	}{
		{"-f - --strict", web, 0, "kind: FleetDeployment", ""},
		{"-f -", web + daemon, 0, "kind: DaemonSet", "Warning: standard input: document 2: DaemonSet once: kind: "},
		{"-f - --strict", web + daemon, 1, "", "error: nothing was written"},
		{"-f -", web + "---\na: {{ .b }}", 1, "", "error: standard input: document 2: unrendered template"},
		{"-f -", web + policy, 1, "", "the input has no Deployment shop/web"},
		{"-f - -n shop", web + policy, 0, "policy: Duplicated", ""},
		{"-f -", "# nothing", 1, "", "error: the input holds no objects"},
		{"", "", 1, "", "error: -f is missing"},
	} {
		streams, in, out, errOut := genericiooptions.NewTestIOStreams()
		in.WriteString(tc.input)
		code := Execute(t.Context(), strings.Fields("shoal import "+tc.args), streams)
		holds := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if code != tc.code || !holds(out.String(), tc.out) || !holds(errOut.String(), tc.errOut) {
			t.Errorf("%+v: got exit code %d, output %q and %q", tc, code, out, errOut)
		}
	}
}
