package manifest

import (
	"fmt"
	"strings"
	"testing"

	kubeyaml "sigs.k8s.io/yaml"
)

const benchmarkObject = fleetHead + `spec:
  replicas: 12
  selector: {matchLabels: {app: web}}
  placement: {failoverAfter: 1m, clusters: [{name: east, weight: 2}, {name: west}]}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web # The only one.
        image: web:1
        ports: [{containerPort: 80}]
        resources: {requests: {cpu: 100m, memory: 64Mi}}
`

func BenchmarkParse(b *testing.B) {
	asJSON, err := kubeyaml.YAMLToJSON([]byte(benchmarkObject))
	if err != nil {
		b.Fatal(err)
	}
	for _, form := range []struct{ name, start, each string }{
		{"documents", "", "---\n" + benchmarkObject},
		{"list", "kind: List\nitems:", "\n- " + strings.ReplaceAll(benchmarkObject, "\n", "\n  ")},
		{"json", "", string(asJSON)},
	} {
		for _, count := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("%s/%d", form.name, count), func(b *testing.B) {
				data := []byte(form.start + strings.Repeat(form.each, count))
				b.ReportAllocs()
				for b.Loop() {
					if docs, err := Parse("in.yaml", data); len(docs) != count {
						b.Fatalf("got %d objects, %v", len(docs), err)
					}
				}
			})
		}
	}
}
