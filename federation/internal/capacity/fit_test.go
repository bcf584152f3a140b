package capacity

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhyUnfit(t *testing.T) {
	listens := func(pod *corev1.Pod) { pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}} }
	needs := func(name corev1.ResourceName, amount string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{name: resource.MustParse(amount)}
		}
	}
	alone := func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}}}}}
	}
	plain, usual := func(*corev1.Pod) {}, func(*corev1.Node) {}
	for _, test := range []struct {
		node       func(*corev1.Node)
		pod, other func(*corev1.Pod)
		want       string
	}{
		{usual, needs("cpu", "1500m"), needs("cpu", "500m"), ""},
		{usual, needs("cpu", "1501m"), needs("cpu", "500m"), "has no room: the pod needs 1501m cpu, and 1500m is free"},
		{usual, needs("example.com/gpu", "1"), plain, "has no room: the pod needs 1 example.com/gpu, and 0 is free"},
		{func(n *corev1.Node) { n.Status.Allocatable["pods"] = resource.MustParse("1") }, plain, plain, "has no room: the pod needs 1 pods, and 0 is free"},
		{func(n *corev1.Node) { n.Spec.Unschedulable = true }, plain, plain, "is cordoned"},
		{func(n *corev1.Node) { n.Status.Conditions = nil }, plain, plain, "is not Ready"},
		{func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectPreferNoSchedule}}
		}, plain, plain, ""},
		{taintedWith(corev1.TaintEffectNoSchedule), plain, plain, "has the taint dedicated:NoSchedule, which the pod does not tolerate"},
		{cordoned, tolerant, plain, ""},
		{inZone("a"), selecting("b"), plain, "does not match the pod's node selector or affinity"},
		{usual, listens, listens, "already uses a host port that the pod needs"},
		{usual, plain, alone, "runs other, and anti-affinity keeps the two pods apart"},
	} {
		n, others := newNode("n2", "cpu=2", test.node), []corev1.Pod{*newPod(web, "other", "n2", "", test.other)}
		if diff := cmp.Diff(test.want, WhyUnfit(newPod(web, "web-0", "", "", test.pod), n, others)); diff != "" {
			t.Error(diff)
		}
	}
}
