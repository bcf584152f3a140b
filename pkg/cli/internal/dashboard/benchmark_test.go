package dashboard

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework/browser"
)

const (
	benchmarkMembers   = 100
	benchmarkWorkloads = 5000
)

// BenchmarkPage times the real server and the real page in Chromium. Only the host is missing: made-up objects go into
// the store that its watches would fill.
func BenchmarkPage(b *testing.B) {
	chromium, err := browser.Start()
	if errors.Is(err, browser.ErrMissing) {
		b.Skip(err)
	} else if err != nil {
		b.Fatal(err)
	}
	defer chromium.Stop()

	for _, fleet := range []struct {
		name string
		// span is how many members the nth workload runs in.
		span func(n int) int
	}{
		{"mixed", func(n int) int {
			if n%50 == 0 {
				return benchmarkMembers
			}
			return 3 + n%10
		}},
		{"everywhere", func(int) int { return benchmarkMembers }},
	} {
		b.Run(fleet.name, func(b *testing.B) {
			server, workloads := serveMadeUpFleet(b, fleet.span)
			spent := map[string]time.Duration{}
			timed := func(metric string, actions ...chromedp.Action[chromedp.Void]) {
				start := time.Now()
				// A task that is queued in a frame runs once that frame is painted.
				painted := chromedp.Evaluate[chromedp.Void](
					`new Promise((done) => requestAnimationFrame(() => setTimeout(done)))`, chromedp.EvalAwaitPromise)
				if err := chromium.Do(append(actions, painted)...); err != nil {
					b.Fatal(err)
				}
				spent[metric] += time.Since(start)
			}
			const rows = `document.querySelectorAll("#workload-table tbody")`
			for b.Loop() {
				timed("ms-to-usable", browser.Open(server.URL()), browser.Until(
					rows+`.length == 25 && document.getElementById("pages").innerText.includes("of 5,000")`))
				timed("ms-to-filter", browser.Press("/4999"), browser.Until(rows+`.length == 1`))

				changed := madeUpWorkload(4999, fleet.span(4999))
				changed.Status.ReadyReplicas = 0
				_ = workloads.Update(changed)
				timed("ms-to-update", browser.Until(rows+`[0].querySelector(".state .facts").innerText.startsWith("0 of")`))
				_ = workloads.Update(madeUpWorkload(4999, fleet.span(4999)))
			}
			for metric, total := range spent {
				b.ReportMetric(float64(total.Milliseconds())/float64(b.N), metric)
			}
			snapshot, _ := server.store.subscribe()
			b.ReportMetric(float64(len(event("snapshot", snapshot)))/1e6, "MB-snapshot")
			b.ReportMetric(0, "ns/op")
		})
	}
	if errs := chromium.Errors(); len(errs) > 0 {
		b.Fatal(errs)
	}
}

func serveMadeUpFleet(b testing.TB, span func(n int) int) (server *Server, workloads *rowSink) {
	store := newStore("benchmark", nil)
	members := &rowSink{kind: memberKind, store: store}
	for n := range benchmarkMembers {
		_ = members.Add(madeUpMember(n))
	}
	workloads = &rowSink{kind: workloadKinds[0], store: store}
	for n := range benchmarkWorkloads {
		_ = workloads.Add(madeUpWorkload(n, span(n)))
	}
	store.setLoaded()
	server, err := listen(0, store)
	if err != nil {
		b.Fatal(err)
	}
	go func() { _ = server.serveHTTP(b.Context()) }()
	return server, workloads
}

func madeUpMember(n int) *v1.MemberCluster {
	member := &v1.MemberCluster{}
	member.Name = fmt.Sprintf("member-%02d", n)
	member.Labels = map[string]string{corev1.LabelTopologyRegion: fmt.Sprint("region-", n/20)}
	member.Status = v1.MemberClusterStatus{
		Version: "v1.34.3", Nodes: 50, ReadyNodes: 50,
		Conditions:  []metav1.Condition{{Type: v1.ConditionReady, Status: metav1.ConditionTrue}},
		Allocatable: corev1.ResourceList{"cpu": resource.MustParse("800"), "memory": resource.MustParse("3200Gi")},
		Requested: corev1.ResourceList{
			"cpu": resource.MustParse(fmt.Sprint(300 + n*37%480)), "memory": resource.MustParse(fmt.Sprint(900+n*171%1500, "Gi"))},
	}
	return member
}

// madeUpWorkload returns a workload with four replicas in each of its members. One in twenty lacks one.
func madeUpWorkload(n, members int) *v1.FleetDeployment {
	w := &v1.FleetDeployment{}
	w.Namespace = fmt.Sprintf("team-%02d", n%40)
	w.Name = fmt.Sprintf("service-%04d", n)
	w.Spec.Placement.Policy = v1.PolicyWeighted
	w.Spec.Template.Spec.Containers = []corev1.Container{{Image: "example.com/" + w.Name + ":1.2.3"}}
	w.Status.DesiredReplicas = int32(4 * members)
	w.Status.ReadyReplicas = int32(4 * members)
	for i := range members {
		w.Status.Clusters = append(w.Status.Clusters, v1.ClusterStatus{Name: fmt.Sprintf("member-%02d", (n+i)%benchmarkMembers),
			DesiredReplicas: 4, Replicas: 4, ReadyReplicas: 4, Reason: v1.ReasonWeight, Message: fmt.Sprint("weight 1 of ", members)})
	}
	ready := metav1.Condition{Type: v1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Available",
		Message: fmt.Sprintf("%d of %[1]d replicas are available", 4*members)}
	if n%20 == 7 {
		w.Status.ReadyReplicas--
		w.Status.Clusters[0].ReadyReplicas--
		ready.Status = metav1.ConditionFalse
		ready.Reason = "Unavailable"
		ready.Message = w.Status.Clusters[0].Name + ": 3 of 4 available"
	}
	w.Status.Conditions = []metav1.Condition{ready}
	return w
}
