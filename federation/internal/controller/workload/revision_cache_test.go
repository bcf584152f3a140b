package workload

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

func TestMembersShareAManifestUntilAnOverrideChangesTheirCopy(t *testing.T) {
	far := map[string]string{"far": "true"}
	web := framework.Deployment("shop", "web", 3)
	web.Spec.Overrides = []v1.Override{
		{ClusterSelector: &metav1.LabelSelector{MatchLabels: far}, ImageRegistry: "mirror.example"},
		{Clusters: []string{"b"}, Target: &v1.ObjectRef{Kind: "ServiceAccount", Name: "web"}},
	}
	c := newRevisionCache("shop", nil)
	c.update(web)
	renderIn := func(name string, labels map[string]string) *memberRevision {
		return c.render(c.target, &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
	}
	wantImage := func(what string, v *memberRevision, want string) {
		t.Helper()
		if got := v.base.Template().Spec.Containers[0].Image; got != want {
			t.Errorf("%s gets the image %s, want %s", what, got, want)
		}
	}

	wantImage("a member with an override", renderIn("c", far), "mirror.example/web:1")
	a, b := renderIn("a", nil), renderIn("b", nil)
	wantImage("a member without one", a, framework.Image)
	if a.base != b.base || a.requirements != b.requirements {
		t.Error("two members whose copies are alike have a manifest each")
	}
	if a.fingerprint == b.fingerprint {
		t.Error("the override of a dependency is missing from the fingerprint")
	}
	if renderIn("d", far) != renderIn("c", far) {
		t.Error("two members with the same overrides are rendered twice")
	}
	wantImage("a member that has gained the label", renderIn("a", far), "mirror.example/web:1")
	wantImage("a member that has lost it", renderIn("c", nil), framework.Image)
}
