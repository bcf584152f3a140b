package importer

import (
	"strings"
	"testing"
)

// TestAgreesWithController covers the rules that the importer shares with the controller.
func TestAgreesWithController(t *testing.T) {
	const (
		ingress = "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: web}\nspec: {defaultBackend: {service: {name: web-0}}}\n"
		service = "---\napiVersion: v1\nkind: Service\n"
	)
	for name, tc := range map[string]struct{ text, want, unwanted string }{
		"a Service for one pod goes along with its StatefulSet": {
			text: changed(plainWeb, "Deployment", "StatefulSet") + ingress + service +
				"metadata: {name: web-0}\nspec: {selector: {app: web, statefulset.kubernetes.io/pod-name: web-0}}\n",
			want:     "include:\n    - apiVersion: networking.k8s.io/v1\n      kind: Ingress",
			unwanted: "stays on the host",
		},
		"all of Shoal's marks are removed": {
			text: changed(plainWeb, "{name: web}", "{name: web, annotations: {shoal.dev/fingerprint: a, team: shop}}") + service +
				"metadata: {name: web, annotations: {shoal.dev/host-cluster: a, shoal.dev/included: 'true', shoal.dev/overridden-by: a}}\n",
			want:     "team: shop",
			unwanted: "  shoal.dev/",
		},
		"an exported Service loses its node ports": {
			text:     service + "metadata: {name: web, uid: a}\nspec: {type: NodePort, ports: [{port: 80, nodePort: 31000}]}\n",
			want:     "port: 80",
			unwanted: "nodePort",
		},
		"an override cannot change a key in a subdomain of shoal.dev": {
			text:     federated + "  overrides: [{clusterName: a, clusterOverrides: [{op: add, path: /metadata/labels/a.shoal.dev~1b, value: c}]}]",
			want:     "an override cannot change /metadata/labels/a.shoal.dev~1b",
			unwanted: "patch:",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := converted(t, parse(t, tc.text))
			if !strings.Contains(got, tc.want) || strings.Contains(got, tc.unwanted) {
				t.Errorf("want %q and no %q in\n%s", tc.want, tc.unwanted, got)
			}
		})
	}
}
