package e2e_test

import (
	"fmt"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

// kubectl runs on the host, in the spec's namespace. Unlike a typed client, it takes objects that cannot be decoded.
func kubectl(args ...string) string {
	GinkgoHelper()
	out, err := fleet.Host.Kubectl(append(args, "-n", namespace)...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

// conditionOf polls an object's condition, as "status reason: message".
func conditionOf(object, conditionType string) func() string {
	return func() string {
		return kubectl("get", object, "-o", fmt.Sprintf(`jsonpath={range .status.conditions[?(@.type==%q)]}{.status} {.reason}: {.message}{end}`, conditionType))
	}
}

func (c meteredController) probe(path string) (int, error) {
	response, err := http.Get("http://" + c.probeAddress + path)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

var _ = Describe("An object that the API server accepts", func() {
	const (
		almost30 = "30.000000000000004"
		field    = "spec.template.spec.terminationGracePeriodSeconds"
	)
	setGracePeriod := func(object, value string) {
		GinkgoHelper()
		kubectl("patch", object, "--type=merge", "-p", `{"spec":{"template":{"spec":{"terminationGracePeriodSeconds":`+value+`}}}}`)
	}

	It("harms only itself if it cannot be decoded, also after a restart, and can be corrected or deleted", func() {
		web, set, other := framework.Deployment(namespace, "web", 3), framework.StatefulSet(namespace, "set", 1), framework.Deployment(namespace, "other", 3)
		create(web, set, other)
		settle(web, "1/1/1")
		Eventually(statusOf(set)).Should(haveCondition(v1.ConditionReady, true))
		before := podUIDs("web")

		setGracePeriod("fleetdeployment/web", almost30)
		Eventually(conditionOf("fleetdeployment/web", v1.ConditionStalled)).Should(HavePrefix("True InvalidSpec: " + field + ": must be a whole number"))
		stopController()
		setGracePeriod("fleetstatefulset/set", almost30)
		Expect(shoal("status")).To(MatchRegexp(`set +\S+ +InvalidSpec.*\n.*` + field))

		sinceStart := logSince()
		controller := startMetered()
		scale(other, 6)
		settle(other, "2/2/2")
		Eventually(conditionOf("fleetstatefulset/set", v1.ConditionStalled)).Should(HavePrefix("True InvalidSpec"))
		Eventually(sinceStart).Should(ContainElement("INFO The workload cannot be planned InvalidSpec"))
		Eventually(controller.metrics).Should(HaveKey("shoal_object_invalid FleetDeployment web " + namespace))
		Expect(controller.probe("/readyz")).To(Equal(http.StatusOK))
		Expect(fleet.Shoal(ctx, "status", "-A")).To(And(ContainSubstring("other"), ContainSubstring(field)))
		Expect(shoal("plan")).To(And(ContainSubstring("other"), ContainSubstring(field)))
		forecast, _ := shoal("plan", "--lose", "a")
		Expect(forecast).To(ContainSubstring("1 replica would stay on a, as the workload cannot be planned"))
		_, err := shoal("rollout", "status", "web")
		Expect(err).To(MatchError(ContainSubstring(field)))
		Expect(shoal("rollout", "pause", "web")).To(ContainSubstring("paused"))
		Expect(shoal("rollout", "resume", "web")).To(ContainSubstring("resumed"))
		Expect(fleet.Shoal(ctx, "drain", "a", "--dry-run")).To(ContainSubstring("cannot be planned"))

		setGracePeriod("fleetdeployment/web", "null")
		settle(web, "1/1/1")
		Expect(podUIDs("web")).To(ConsistOf(before))
		kubectl("delete", "fleetstatefulset/set", "--timeout=1m")
		Eventually(podsOf).WithArguments("set").Should(BeEmpty())
	})

	It("stalls only itself if an override makes the patch library panic", func() {
		web := framework.Deployment(namespace, "web", 3)
		web.Spec.Overrides = []v1.Override{{ClusterSelector: &metav1.LabelSelector{}, Patch: []v1.PatchOperation{
			{Op: "test", Path: "/spec/template/spec/containers", Value: &apiextensionsv1.JSON{Raw: []byte("[null]")}}}}}
		create(web)
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, true, v1.StalledInvalidOverride, "patch[0]"))
	})

	It("harms only itself if it is nested as deeply as the API server allows", func() {
		web := framework.Deployment(namespace, "web", 3)
		create(web, framework.Deployment(namespace, "deep", 0))
		DeferCleanup(func() { kubectl("delete", "fleetdeployment/deep", "--timeout=1m") })
		// With the six levels above the value, the object has the 10,000 that Go's decoder allows. A list has more.
		value := strings.Repeat("[", 9994) + strings.Repeat("]", 9994)
		kubectl("patch", "fleetdeployment/deep", "--type=merge", "-p",
			`{"spec":{"overrides":[{"clusterSelector":{},"patch":[{"op":"add","path":"/spec/x","value":`+value+`}]}]}}`)
		Eventually(conditionOf("fleetdeployment/deep", v1.ConditionStalled)).Should(And(HavePrefix("True InvalidSpec"), ContainSubstring("nested")))
		restartController()
		scale(web, 6)
		settle(web, "2/2/2")
		Expect(shoal("status")).To(MatchRegexp(`deep +\S+ +InvalidSpec`))
	})

	It("takes only itself out of use if it is a member", func() {
		Expect(fleet.Host.KubectlWithInput(`{"apiVersion": "shoal.dev/v1", "kind": "MemberCluster", "metadata": {"name": "odd"}, "spec": {
			"kubeconfigSecretRef": {"name": "odd"}, "allowedNamespaces": ["none"], "nodeAutoscaling": {"limits": {"cpu": "1e999"}}}}`,
			"create", "-f", "-")).Error().NotTo(HaveOccurred())
		DeferCleanup(func() { kubectl("delete", "membercluster/odd") })
		Eventually(conditionOf("membercluster/odd", v1.ConditionReady)).Should(HavePrefix("False InvalidSpec: spec.nodeAutoscaling.limits.cpu"))
		web := framework.Deployment(namespace, "web", 3)
		create(web)
		settle(web, "1/1/1")
		Expect(shoal("status")).To(MatchRegexp(`odd +InvalidSpec`))
	})
})

var _ = It("fails both health endpoints while the controller cannot read the workloads", func() {
	stopController()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "shoal-controller"}}
	var verbs []string
	edit(role, func() { verbs, role.Rules[0].Verbs = role.Rules[0].Verbs, []string{"get"} })
	restore := func() { edit(role, func() { role.Rules[0].Verbs = verbs }) }
	DeferCleanup(restore)

	controller := startMetered()
	for _, path := range []string{"/healthz", "/readyz"} {
		Eventually(controller.probe).WithArguments(path).Should(Equal(http.StatusInternalServerError))
	}
	restore()
	for _, path := range []string{"/readyz", "/healthz"} {
		Eventually(controller.probe).WithArguments(path).Should(Equal(http.StatusOK))
	}
})
