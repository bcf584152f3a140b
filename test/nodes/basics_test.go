package nodes_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/nodes"
	"shoal.dev/shoal/test/framework/nodes/requirements"
	"shoal.dev/shoal/test/framework/programs"
)

var _ = It("The fleet's router has a route to nothing but nodes, so no image pull can leave", func() {
	out, err := fleet.Command(ctx, requirements.Find("ip"), "-json", "route").Output()
	Expect(err).NotTo(HaveOccurred())
	var routes []struct{ Dst, Dev string }
	Expect(json.Unmarshal(out, &routes)).To(Succeed())
	Expect(routes).To(HaveEach(And(HaveField("Dst", MatchRegexp(`^10\.10[0-3]\.`)), HaveField("Dev", HavePrefix("n0a")))))
})

var _ = Describe("Shoal, installed from its image", Label(basic), func() {
	It("leads from a pod on the host, and reads each member's nodes", func() {
		leader, err := fleet.Host.Clientset.CoordinationV1().Leases(v1.SystemNamespace).Get(ctx, "shoal", metav1.GetOptions{})
		Expect(err).NotTo(HaveOccurred())
		name, _, _ := strings.Cut(*leader.Spec.HolderIdentity, "_")
		pod := &corev1.Pod{}
		Expect(fleet.Host.Client.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: name}, pod)).To(Succeed())
		Expect(pod.Spec.ServiceAccountName).To(Equal("shoal"))
		Expect(pod.Status.ContainerStatuses).To(ConsistOf(And(HaveField("ContainerID", HavePrefix("containerd://")), HaveField("RestartCount", BeZero()))))

		version := Not(ContainSubstring(programs.OldestKubernetes))
		if *oldest {
			version = ContainSubstring(programs.OldestKubernetes)
		}
		for _, member := range fleet.Members {
			Eventually(memberStatus(member.Name)).Should(And(HaveField("ReadyNodes", BeEquivalentTo(len(member.Nodes))), HaveField("Version", version)))
		}
	})

	It("divides and scales a workload, whose Service answers in each member", func() {
		web := deployment("web", 4, nil)
		web.Spec.Placement.Clusters = []v1.ClusterEntry{framework.Weighted("a", 2), framework.Weighted("b", 1), framework.Weighted("c", 1)}
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"},
			Spec: corev1.ServiceSpec{Selector: web.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Port: nodes.ServerPort}}}}
		create(service, web)
		settle(web, "2/1/1")
		calls := startTraffic(web)

		for _, member := range []string{"b", "c"} {
			copied := &corev1.Service{}
			Eventually(fleet.Member(member).Client.Get).WithArguments(ctx, client.ObjectKeyFromObject(service), copied).Should(Succeed())
			Eventually(get).WithArguments(copied.Spec.ClusterIP).Should(Equal(podsIn(web, member)[0].Name + " 1"))
		}

		scale(web, 8)
		Eventually(calls.answering).Should(Equal("4/2/2"))
		scale(web, 4)
		settle(web, "2/1/1")
		Expect(calls.failed(inABC...)).To(BeEmpty())
	})
})
