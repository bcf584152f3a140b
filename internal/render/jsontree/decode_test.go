package jsontree_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/render/jsontree"
)

func TestDecodeLeavesOutAndNamesWhatAFieldCannotTake(t *testing.T) {
	cpu := func(value string) string { return `"overhead": {"cpu": ` + value + `}` }
	for field, want := range map[string]string{
		`"terminationGracePeriodSeconds": 30`:                  "[]",
		`"terminationGracePeriodSeconds": 30.000000000000004`:  "[terminationGracePeriodSeconds: must be a whole number, but is a fraction or a very large number]",
		`"priority": 2147483648`:                               "[priority: 2147483648 is out of range]",
		`"securityContext": {"supplementalGroups": [1, 1e19]}`: "[securityContext.supplementalGroups[1]: must be a whole number, but is a fraction or a very large number]",
		`"hostname": "1e999"`:                                  "[]",
		cpu(`"1e3"`):                                           "[]",
		cpu(`"1e999999999"`):                                   "[overhead.cpu: the quantity is out of range]",
		cpu(`" -.1E-0999999999 "`):                             "[overhead.cpu: the quantity is out of range]",
		cpu(`1e308`):                                           "[overhead.cpu: the quantity is out of range]",
		cpu(`"1` + strings.Repeat("0", 1<<20) + `Mi"`):         "[overhead.cpu: the quantity is out of range]",
	} {
		var pod corev1.PodSpec
		invalid, err := jsontree.Decode([]byte(`{`+field+`, "nodeName": "n1"}`), &pod)
		if got := fmt.Sprint(invalid); got != want || err != nil || pod.NodeName != "n1" {
			t.Errorf("%.80s: got %s, the error %v and the node %q", field, got, err, pod.NodeName)
		}
	}
}
