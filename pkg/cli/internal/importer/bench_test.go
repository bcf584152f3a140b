package importer

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkImport reads, converts and writes objects that all share one namespace.
func BenchmarkImport(b *testing.B) {
	const service = "---\napiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: web}, ports: [{port: 80}]}\n"
	for _, source := range []struct{ name, text string }{
		{"plain", plainWeb + service},
		{"kubefed", federated + "  overrides: [{clusterName: a, clusterOverrides: [{path: /spec/paused, value: true}]}]\n" +
			preferred + "  totalReplicas: 9\n  clusters: {a: {weight: 1}, b: {weight: 2}}\n"},
		{"karmada", changed(plainWeb, "{name: web}", "{name: web, labels: {app: web}}") + service +
			propagated + "  placement: {clusterAffinity: {clusterNames: [a, b]}, replicaScheduling: {}}\n" +
			overridden + "  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {app: web}}}]\n" +
			"  overriders: {labelsOverrider: [{operator: add, value: {k: v}}]}\n"},
	} {
		for _, count := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("%s/%d", source.name, count), func(b *testing.B) {
				var input strings.Builder
				for i := range count / strings.Count(source.text, "---") {
					input.WriteString(strings.ReplaceAll(source.text, "web", fmt.Sprint("web", i)))
				}
				b.ReportAllocs()
				for b.Loop() {
					converted(b, parse(b, input.String()))
				}
			})
		}
	}
}
