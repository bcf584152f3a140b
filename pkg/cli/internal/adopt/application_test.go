package adopt

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// running returns the plan of a workload with these replicas in a, b and so on, as in "2/-/0". A dash is no copy.
func running(t *testing.T, kind, name, layout string) *Plan {
	t.Helper()
	p := &Plan{}
	var texts []string
	counts := strings.Split(layout, "/")
	for _, n := range counts {
		texts = append(texts, fmt.Sprintf(`{kind: %s, metadata: {name: %s}, spec: {replicas: %s}}`, kind, name, strings.ReplaceAll(n, "-", "0")))
	}
	for i, c := range inMembers(t, texts...) {
		if p.Workload = emptyWorkload(c.Unstructured); counts[i] != "-" {
			p.copies = append(p.copies, c)
		}
	}
	return p
}

func says(t *testing.T, want string, got ...string) {
	t.Helper()
	if text := strings.Join(got, "\n"); (text == "") != (want == "") || !strings.Contains(text, want) {
		t.Errorf("got %q, want %q", text, want)
	}
}

func TestColocation(t *testing.T) {
	for name, c := range map[string]struct {
		web, kind, other string
		clusters         int32
		whyNot           string
	}{
		"one member":                  {"2", "Deployment", "1", 1, ""},
		"the same two":                {"3/1", "Deployment", "1/2", 2, ""},
		"a further copy at zero":      {"3/0", "Deployment", "1/-", 1, ""},
		"a workload at zero":          {"3/1", "Deployment", "0/0", 2, ""},
		"a set in one member":         {"2", "StatefulSet", "3", 1, ""},
		"one runs in fewer":           {"3/1", "Deployment", "1/0", 0, "web runs 4 (a 3, b 1); other runs 1 (a 1, b 0)"},
		"apart":                       {"1/-", "Deployment", "-/1", 0, "do not all run in the same members"},
		"at zero, and in fewer":       {"3/1", "Deployment", "0/-", 0, "do not all run in the same members"},
		"a set in several members":    {"1/1", "StatefulSet", "1/1", 0, "StatefulSet other"},
		"nothing runs in any of them": {"0", "Deployment", "0", 0, "none of its workloads has a replica"},
	} {
		t.Run(name, func(t *testing.T) {
			colocation, whyNot := colocationOf([]*Plan{running(t, "Deployment", "web", c.web), running(t, c.kind, "other", c.other)})
			equal(t, int(c.clusters), kinds.ColocatedIn(&v1.FleetApplication{Spec: v1.FleetApplicationSpec{Colocate: colocation}}))
			says(t, c.whyNot, whyNot)
		})
	}
}

func TestChooseApplication(t *testing.T) {
	const absent = "no workload"
	for name, c := range map[string]struct {
		adopter                Adopter
		onHost, inCopies       string
		want, warning, refusal string
	}{
		"none":                       {onHost: absent, inCopies: ","},
		"from the flag":              {adopter: Adopter{Application: "shop"}, onHost: absent, inCopies: ",", want: "shop"},
		"from a copy":                {onHost: absent, inCopies: ",shop", want: "shop"},
		"copies that disagree":       {onHost: absent, inCopies: "till,shop", refusal: "shop, till; choose one with --application"},
		"the flag before the copies": {adopter: Adopter{Application: "shop"}, onHost: absent, inCopies: "till", want: "shop", warning: "were part of till"},
		"the host before the copies": {onHost: "shop", inCopies: "till", want: "shop"},
		"the host has no label":      {inCopies: "shop", warning: "pass --application"},
		"taking what runs":           {adopter: Adopter{TakeLive: true}, inCopies: "shop", want: "shop"},
		"part of another":            {adopter: Adopter{Application: "shop"}, onHost: "till", want: "shop", refusal: "label fleetdeployment/web shoal.dev/application-"},
	} {
		t.Run(name, func(t *testing.T) {
			var copies []string
			for label := range strings.SplitSeq(c.inCopies, ",") {
				copies = append(copies, fmt.Sprintf(`{kind: Deployment, metadata: {name: web, labels: {%s: %q}}}`, v1.LabelApplication, label))
			}
			p := &Plan{copies: inMembers(t, copies...)}
			if p.Workload = emptyWorkload(p.copies[0].Unstructured); c.onHost != absent {
				p.Workload.SetLabels(map[string]string{v1.LabelApplication: c.onHost})
				p.stored = p.Workload
			}
			equal(t, c.want, c.adopter.chooseApplication(p))
			says(t, c.warning, p.Warnings...)
			says(t, c.refusal, p.Refusals...)
		})
	}
}

func TestAnApplicationIsRefusedWhole(t *testing.T) {
	web, cart, done := running(t, "Deployment", "web", "1"), running(t, "Deployment", "cart", "1"), running(t, "Deployment", "done", "1")
	app := &application{FleetApplication: &v1.FleetApplication{}, plans: []*Plan{web, cart, done}}
	done.Done = true
	app.refuseTogether()
	says(t, "", web.Refusals...)
	cart.refuse("it is paused")
	app.refuseTogether()
	says(t, "fleetdeployment/cart cannot be adopted", web.Refusals...)
	says(t, "", done.Refusals...)
}

func TestWhyNotShared(t *testing.T) {
	settings := v1.ObjectRef{Kind: kinds.ConfigMap, Name: "settings"}
	for want, spec := range map[string]v1.WorkloadSpec{
		"":                   {Overrides: []v1.Override{{}, {Target: &v1.ObjectRef{Kind: kinds.Secret, Name: "settings"}}}},
		"has overrides":      {Overrides: []v1.Override{{Target: &settings}}},
		"dependencies.local": {Dependencies: v1.Dependencies{Local: []v1.ObjectRef{settings}}},
	} {
		p := running(t, "Deployment", "web", "1")
		*p.Workload.WorkloadSpec() = spec
		says(t, want, (&application{others: []*Plan{p}}).whyNotShared(settings))
	}
}

func TestShareChanges(t *testing.T) {
	web := &v1.FleetDeployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	web.Status.Clusters = []v1.ClusterStatus{{Name: "a", DesiredReplicas: 2}}
	for name, c := range map[string]struct {
		after   v1.ClusterStatus
		want    string
		shrinks bool
	}{
		"the same": {v1.ClusterStatus{Name: "a", DesiredReplicas: 2}, "", false},
		"unread":   {v1.ClusterStatus{Name: "a", Reason: v1.ReasonUnknown}, "", false},
		"grows":    {v1.ClusterStatus{Name: "b", DesiredReplicas: 1}, "fleetdeployment/web: b goes from 0 to 1 replica", false},
		"shrinks":  {v1.ClusterStatus{Name: "a", Reason: v1.ReasonApplication}, "a goes from 2 to 0 replicas (Application)", true},
	} {
		t.Run(name, func(t *testing.T) {
			changes, shrinks := shareChanges(web, &v1.WorkloadStatus{Clusters: []v1.ClusterStatus{c.after}})
			says(t, c.want, changes...)
			equal(t, c.shrinks, shrinks)
		})
	}
}
