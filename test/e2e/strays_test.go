package e2e_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

// deployments polls the spec's Deployments in all members, as "member/name".
func deployments() (names []string) {
	GinkgoHelper()
	for _, member := range fleet.Members {
		list := &appsv1.DeploymentList{}
		Expect(member.Client.List(ctx, list, client.InNamespace(namespace))).To(Succeed())
		for _, d := range list.Items {
			names = append(names, member.Name+"/"+d.Name)
		}
	}
	return names
}

// backUp returns a function that creates a member's copy of web again, as it is now.
func backUp(member string) (restore func()) {
	GinkgoHelper()
	saved, err := copyIn(member, "web")()
	Expect(err).NotTo(HaveOccurred())
	saved.ResourceVersion, saved.UID = "", ""
	return func() { createIn(member, saved.DeepCopy()) }
}

var _ = Describe("A copy without a workload", func() {
	var web *v1.FleetDeployment
	BeforeEach(func() { web = framework.Deployment(namespace, "web", 3) })

	// beginDeletion runs web, although the API server is already deleting it and has found no finalizer.
	beginDeletion := func() (finish func()) {
		GinkgoHelper()
		fleet.Controller.Kill()
		create(web)
		held, release := hangIn(fleet.Host, v1.GroupVersion.Group, "fleetdeployments", 30,
			func() error { return fleet.Host.Client.Delete(ctx, web, client.DryRunAll) }, admissionv1.Delete)
		deleted := make(chan error, 1)
		go func() { deleted <- fleet.Host.Client.Delete(ctx, web.DeepCopy()) }()
		Eventually(held).ShouldNot(BeZero())
		Expect(fleet.StartController()).To(Succeed())
		Eventually(deployments).Should(HaveLen(3))
		return func() {
			release()
			Eventually(deleted).Should(Receive(Succeed()))
			Expect(kubectl("get", "fleetdeployments", "-o", "name")).To(BeEmpty())
		}
	}

	It("is removed if the deletion raced with the finalizer", func() {
		beginDeletion()()
		Eventually(deployments).Should(BeEmpty())
	})

	It("is removed if the controller was killed during that race, and does not freeze the next workload of its name", func() {
		finish := beginDeletion()
		fleet.Controller.Kill()
		finish()
		next := framework.Deployment(namespace, "web", 2)
		next.Spec.Placement.Clusters = framework.On("a")
		create(next)
		Expect(fleet.StartController()).To(Succeed())
		settle(next, "2/0/0")
		Expect(deployments()).To(ConsistOf("a/web"))
	})

	It("is never left by quick creations and deletions", func() {
		for i := range 50 {
			w := framework.Deployment(namespace, fmt.Sprint("w", i%5), 3)
			Eventually(func() error { return fleet.Host.Client.Create(ctx, w) }).Should(Succeed())
			framework.Pause(ctx, time.Duration(i)*time.Millisecond/2)
			Expect(fleet.Host.Client.Delete(ctx, w)).To(Succeed())
		}
		Eventually(deployments).Should(BeEmpty())
		Consistently(deployments).Should(BeEmpty())
	})

	It("is removed, with its dependencies, if a member's backup brings it back after a restart", func() {
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "settings"}}
		web.Spec.Dependencies.Include = []v1.ObjectRef{{Kind: "ConfigMap", Name: "settings"}}
		create(settings, web)
		settle(web, "1/1/1")
		restore := backUp("b")
		fleet.Member("b").Link.Refuse()
		kubectl("delete", "fleetdeployment/web", "--timeout=1m")
		fleet.Member("b").Link.Heal()
		Eventually(memberStatus("b")).Should(HaveField("PendingDeletions", BeEmpty()))
		Expect(deployments()).To(BeEmpty())

		restartController()
		restore()
		Eventually(deployments).Should(BeEmpty())
		Eventually(func() error { return fleet.Member("b").Client.Get(ctx, client.ObjectKeyFromObject(settings), settings) }).Should(MatchError(ContainSubstring("not found")))
	})

	It("keeps running, unmarked, if its workload was orphaned before the backup came back", func() {
		web.Annotations = map[string]string{v1.AnnotationOrphan: "true"}
		create(web)
		settle(web, "1/1/1")
		restore := backUp("b")
		kubectl("delete", "fleetdeployment/web", "--timeout=1m")
		Expect(fleet.Member("b").Client.Delete(ctx, plainDeployment("web", 0))).To(Succeed())

		restore()
		Eventually(copyIn("b", "web")).Should(HaveField("Labels", Not(HaveKey(v1.LabelManaged))))
		Expect(deployments()).To(HaveLen(3))
	})

	// A restored host, a rebuilt host and one whose finalizer was removed by hand all lack the workload and its record.
	It("is only listed if the host has no record of a deletion", func() {
		create(web)
		settle(web, "1/1/1")
		fleet.Controller.Kill()
		edit(web, func() { web.Finalizers = nil })
		Expect(fleet.Host.Client.Delete(ctx, web)).To(Succeed())
		writes := writesSince(fleet.Members...)
		restartController()

		stray := v1.StrayObject{Kind: "Deployment", Namespace: namespace, Name: "web"}
		Eventually(memberStatus("a")).Should(HaveField("Strays", HaveValue(HaveField("Objects", ContainElement(stray)))))
		Expect(shoal("status")).To(MatchRegexp(`of no workload on this host:\s+Deployment\s+` + namespace + `/web`))

		By("deleting a workload of another name that claims to have taken the copies over")
		claimant := framework.Deployment(namespace, "claimant", 0)
		claimant.Annotations = map[string]string{v1.AnnotationTookOver: string(web.UID) + "/999"}
		create(claimant)
		Eventually(statusOf(claimant)).Should(haveCondition(v1.ConditionReady, true))
		kubectl("delete", "fleetdeployment/claimant", "--timeout=1m")
		restartController()
		Consistently(writes, 2*time.Second).Should(BeEmpty())

		Expect(fleet.Member("a").Client.Delete(ctx, plainDeployment("web", 0))).To(Succeed())
		Eventually(memberStatus("a")).Should(HaveField("Strays", BeNil()))
	})
})

var _ = It("sees the pods of an adopted ReplicaSet that was orphaned from a Deployment", func() {
	createIn("a", plainDeployment("web", 2))
	Eventually(layout("web")).Should(Equal("2/0/0"))
	before := podUIDs("web")
	Expect(fleet.Member("a").Kubectl("delete", "deployment/web", "-n", namespace, "--cascade=orphan")).Error().NotTo(HaveOccurred())
	sets := &appsv1.ReplicaSetList{}
	Expect(fleet.Member("a").Client.List(ctx, sets, client.InNamespace(namespace))).To(Succeed())
	orphan := &sets.Items[0]

	w := framework.ReplicaSet(namespace, orphan.Name, 2)
	w.Annotations = map[string]string{v1.AnnotationAdopt: "true"}
	w.Spec.Selector, w.Spec.Template, w.Spec.Placement.Clusters = orphan.Spec.Selector, orphan.Spec.Template, framework.On("a")
	create(w)
	Eventually(statusOf(w)).Should(And(haveCondition(v1.ConditionReady, true), HaveField("AvailableReplicas", BeEquivalentTo(2))))
	Expect(podUIDs("web")).To(ConsistOf(before))
})
