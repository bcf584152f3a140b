package nodes_test

import (
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/nodes"
)

const shopChart = "../../examples/shop"

// shopPlacement has the shop start in b, so that a, the only member that may be killed, is its second.
const shopPlacement = `
placement:
  failoverAfter: 5s
  clusters:
  - {name: b}
  - {name: a, tier: 1}
  - {name: c, tier: 2}
`

// shopServices are in the order in which a request passes through them.
var shopServices = []string{"front", "api", "store"}

// This must not have the label basic: a host of the oldest Kubernetes drops the field managedBy of the hook's Job.
var _ = Describe("An application from a Helm chart", func() {
	BeforeEach(func() {
		if _, err := exec.LookPath("helm"); err != nil {
			Skip("helm is not on PATH")
		}
	})

	It("answers through its three services, and again after its member is drained, and after the next is killed", func() {
		installShop(tempFile("placement.yaml", shopPlacement))
		awaitShopIn("b")
		Expect(shopPods("a", "c")).To(BeEmpty())
		Expect(fleet.Member("b").Kubectl(ctx, "logs", "job/migrate", "-n", namespace)).To(ContainSubstring("migrated"))

		By("draining b")
		DeferCleanup(func() { run("undrain", "b") })
		Expect(run("drain", "b", "--timeout=2m")).To(ContainSubstring("drained"))
		awaitShopIn("a")
		Expect(ready(shopPods("b", "c"))).To(BeEmpty())

		By("killing a")
		a := fleet.Member("a")
		DeferCleanup(func() error { return a.PowerOn(ctx) })
		Expect(a.PowerOff(ctx)).To(Succeed())
		awaitShopIn("c")
		Expect(fleet.Member("c").Kubectl(ctx, "get", "jobs", "-n", namespace, "-o", "name")).To(BeEmpty(), "the hook has run again")

		By("deleting the RoleBinding, to show that store needs it")
		Expect(fleet.Host.Kubectl(ctx, "delete", "rolebinding", "store", "-n", namespace)).Error().NotTo(HaveOccurred())
		Eventually(func() string {
			answer, _ := callShop("c") // the answer quotes the error
			return answer
		}).Should(ContainSubstring(`User \"system:serviceaccount:%s:store\" cannot get`, namespace))
	})
})

var _ = It("An imported Job runs in a member, or on a host that is too old says so and starts no container", Label(basic), func() {
	imported := run("import", "-f", tempFile("job.yaml", `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate},
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: "`+nodes.ServerImage+`", args: [-migrate]}]}}}}`))
	onHost := func(args ...string) (string, error) { return fleet.Host.Kubectl(ctx, append(args, "-n", namespace)...) }
	Expect(onHost("apply", "-f", tempFile("imported.yaml", imported))).Error().NotTo(HaveOccurred())
	if *oldest {
		Eventually(onHost).WithArguments("describe", "job/migrate").Should(ContainSubstring("older than Kubernetes 1.32"))
		Eventually(onHost).WithArguments("get", "pods").Should(ContainSubstring("SchedulingGated"))
		return
	}
	Expect(onHost("wait", "job/migrate", "--for=condition=Complete", "--timeout=2m")).Error().NotTo(HaveOccurred())
	Expect(onHost("get", "pods", "-o", "name")).To(BeEmpty())
})

// installShop installs the chart as the application shop, whose spec is in a file.
func installShop(placementFile string) {
	GinkgoHelper()
	installPlugin()
	helm("install", "shop", shopChart, "--set=image="+nodes.ServerImage, "--wait", "--timeout=2m",
		"--post-renderer=shoal", "--post-renderer-args=--placement="+placementFile)
}

// awaitShopIn waits until the shop is Ready, and its answer in a member names a pod of each service in that member,
// followed by the data that store has read through the API.
func awaitShopIn(member string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		var lines []types.GomegaMatcher
		for _, service := range shopServices {
			w := framework.Deployment(namespace, service, 0)
			g.Expect(statusOf(w)()).To(haveCondition(v1.ConditionReady, "True"), service)
			var answers []string
			for _, pod := range ready(podsIn(w, member)) {
				answers = append(answers, pod.Name+" 1")
			}
			g.Expect(answers).NotTo(BeEmpty(), "%s has no Ready pod in %s", service, member)
			lines = append(lines, BeElementOf(answers))
		}
		answer, err := callShop(member)
		g.Expect(err).NotTo(HaveOccurred(), answer)
		g.Expect(strings.Split(answer, "\n")).To(HaveExactElements(append(lines, Equal("apples=12"))))
	}).Should(Succeed())
}

// callShop calls the Service front of a member.
func callShop(member string) (string, error) {
	front := &corev1.Service{}
	if err := fleet.Member(member).Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "front"}, front); err != nil {
		return "", err
	}
	return get(front.Spec.ClusterIP)
}

func shopPods(members ...string) (pods []framework.Pod) {
	GinkgoHelper()
	for _, service := range shopServices {
		pods = append(pods, podsIn(framework.Deployment(namespace, service, 0), members...)...)
	}
	return pods
}
