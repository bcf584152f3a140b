package command

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestExecute(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/missing")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	untrusted, closed := httptest.NewTLSServer(nil), httptest.NewServer(nil)
	defer untrusted.Close()
	closed.Close()
	for line, want := range map[string]struct {
		code   int
		output string
	}{
		"shoal version":                                   {0, "shoal devel (commit "},
		"bin/kubectl-shoal join --help":                   {0, "kubectl shoal join NAME"},
		"kubectl_complete-shoal unj":                      {0, "unjoin\t"},
		"shoal jion":                                      {1, "Did you mean this?\n\tjoin"},
		"shoal join":                                      {1, "error: NAME is missing\nUsage: shoal join NAME"},
		"shoal version now":                               {1, `error: unexpected argument "now"`},
		"shoal install --imgae x":                         {1, "error: unknown flag: --imgae\nSee 'shoal install --help'"},
		"shoal install --dry-run":                         {1, "make image"},
		"shoal install --dry-run=client --no-controller":  {0, "kind: CustomResourceDefinition"},
		"shoal install --dry-run=server":                  {1, "kubectl diff"},
		"shoal adopt -A --application shop":               {1, "either --application or -A"},
		"shoal adopt web --application Shop":              {1, "lower-case letters"},
		"shoal adopt application/shop":                    {1, "pass --application shop"},
		"shoal adopt --dry-run=client":                    {1, "WORKLOAD is missing"},
		"shoal move --dry-run=server":                     {1, "name a pod or a workload"},
		"shoal unjoin east -s " + closed.URL:              {1, "error: cannot reach " + closed.URL + ": "},
		"shoal unjoin east --token t -s " + untrusted.URL: {1, "error: cannot trust " + untrusted.URL + ": "},
	} {
		var output strings.Builder
		code := Execute(t.Context(), strings.Fields(line), genericiooptions.IOStreams{Out: &output, ErrOut: &output})
		if code != want.code || !strings.Contains(output.String(), want.output) {
			t.Errorf("%s: got %d and %q, want %+v", line, code, &output, want)
		}
	}
}

func TestNoKubeconfigIsNotTakenForLocalhost(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/missing")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, err := newEnvironment(genericiooptions.NewTestIOStreamsDiscard()).restConfig()
	if err == nil || !strings.HasPrefix(userMessage(err), "no cluster is configured") {
		t.Errorf("got %v", err)
	}
}

func TestPrintError(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, test := range []struct {
		ctx  context.Context
		err  error
		want string
	}{
		{t.Context(), nil, "0 "},
		{t.Context(), &exitError{code: 3}, "3 "},
		{t.Context(), &exitError{code: 2, err: errors.New("late")}, "2 error: late\n"},
		{interrupted, fmt.Errorf("waiting: %w", context.Canceled), "130 error: interrupted\n"},
	} {
		var output strings.Builder
		if got := fmt.Sprintf("%d %s", printError(test.ctx, &output, test.err), &output); got != test.want {
			t.Errorf("%v: got %q, want %q", test.err, got, test.want)
		}
	}
}

func TestRecordedBuild(t *testing.T) {
	got := recordedBuild(&debug.BuildInfo{
		Main:     debug.Module{Version: "v1.2.3"},
		Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: "true"}},
	})
	if diff := cmp.Diff(build{Version: "v1.2.3", Commit: "abc-dirty"}, got); diff != "" {
		t.Error(diff)
	}
}
