package importer

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
	"shoal.dev/shoal/scheduler"
)

func member(name string, labels map[string]string) scheduler.Member {
	return scheduler.Member{Cluster: &v1.MemberCluster{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       v1.MemberClusterSpec{AllowedNamespaces: []string{"*"}},
	}}
}

// layouts converts documents, and returns where the scheduler puts each workload, by its name.
func layouts(t *testing.T, docs []*manifest.Document, fleet ...scheduler.Member) map[string]string {
	t.Helper()
	found := map[string]string{}
	for _, doc := range parse(t, converted(t, docs)) {
		workload := newWorkload(doc.GetKind())
		if workload == nil {
			continue
		}
		if err := doc.Decode(workload); err != nil {
			t.Fatal(err)
		}
		if workload.GetNamespace() == "" {
			workload.SetNamespace("default")
		}
		decision := scheduler.Plan(scheduler.Input{Now: time.Unix(1e9, 0), Workload: workload, Revision: "1", Members: fleet})
		var shares []string
		for _, cluster := range decision.Status.Clusters {
			if cluster.DesiredReplicas > 0 {
				shares = append(shares, fmt.Sprintf("%s=%d", cluster.Name, cluster.DesiredReplicas))
			}
		}
		if unplaced := decision.Status.UnplacedReplicas; unplaced > 0 {
			shares = append(shares, fmt.Sprintf("unplaced=%d", unplaced))
		}
		found[workload.GetName()] = strings.Join(shares, " ")
	}
	return found
}

func TestLayoutsAreThoseOfTheSource(t *testing.T) {
	fleet := []scheduler.Member{
		member("east", map[string]string{"env": "prod", "version": "15", corev1.LabelTopologyRegion: "us"}),
		member("edge", map[string]string{"env": "test"}),
		member("west", map[string]string{"env": "prod", "version": "16"}),
	}
	texts := examples(t)
	for name, want := range map[string]map[string]string{
		"chart": {"web": "east=2 edge=2 west=2"},
		"kubefed": {
			"same": "east=2 west=2", "counts": "east=2 west=7", "selected": "east=2 west=4", "store": "east=2 west=2", "nowhere": "unplaced=2",
		},
		"kubefed-preferences": {
			"weighted": "east=3 west=9", "bounded": "east=4 edge=2 west=4", "intersected": "east=2 west=2", "ignored": "east=1 west=1",
		},
		"federation-v1": {"web": "east=6 west=3", "even": "east=3 west=3", "none": "unplaced=6"},
		"karmada": {
			"fallback": "east=2 west=2", "weighted": "east=3 west=9", "labelled": "east=3 edge=1 west=3", "tiered": "edge=4", "dynamic": "east=4",
		},
		"karmada-overrides": {"web": "east=2 west=5"},
	} {
		if diff := cmp.Diff(want, layouts(t, parse(t, texts[name]), fleet...)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestLayoutsOfUpstreamExamples(t *testing.T) {
	fleet := []scheduler.Member{member("cluster1", nil), member("cluster2", nil), member("member1", nil), member("member2", nil)}
	for _, tc := range []struct{ files, workload, want string }{
		{"kubefed/federateddeployment.yaml", "test-deployment", "cluster1=3 cluster2=5"},
		{"kubefed/federateddeployment-rsp.yaml kubefed/federateddeployment.yaml", "test-deployment", "cluster1=4 cluster2=6"},
		{"kubefed", "test-deployment", "cluster1=4 cluster2=6"},
		{"karmada", "nginx", "member1=1 member2=1"},
	} {
		if got := layouts(t, upstream(t, strings.Fields(tc.files)...), fleet...)[tc.workload]; got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.files, got, tc.want)
		}
	}
}
