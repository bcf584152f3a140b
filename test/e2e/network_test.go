package e2e_test

import (
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// rejoin joins a member with further flags until the spec ends.
func rejoin(member string, flags ...string) {
	GinkgoHelper()
	Expect(fleet.Join(ctx, member, flags...)).To(Succeed())
	DeferCleanup(func() {
		fleet.Member(member).Link.Heal()
		Expect(fleet.Join(ctx, member)).To(Succeed())
	})
}

// behindGateway returns once the controller watches the member through a new gateway.
func behindGateway(member string) *sandbox.Gateway {
	GinkgoHelper()
	gateway, err := fleet.Member(member).StartGateway()
	Expect(err).NotTo(HaveOccurred())
	rejoin(member, "--member-server", gateway.URL)
	Eventually(gateway.ResetWatches).WithArguments("pods").ShouldNot(BeZero())
	awaitController()
	return gateway
}

var _ = Describe("On a real network", func() {
	var web *v1.FleetDeployment
	BeforeEach(func() {
		web = framework.Deployment(namespace, "web", 4)
		web.Spec.Placement = v1.Placement{FailoverAfter: duration(2 * time.Second), Clusters: framework.On("a", "b")}
	})

	DescribeTable("a member fails over", func(code func(*http.Request) int) {
		gateway := behindGateway("a")
		create(web)
		settle(web, "2/2/0")
		gateway.Answer(code)
		Eventually(statusOf(web)).Should(haveShare("a", v1.ReasonLost))
		Eventually(layout("web")).Should(Equal("2/4/0"))
	},
		Entry("when its gateway answers 401 for it", func(*http.Request) int { return http.StatusUnauthorized }),
		Entry("when only a probe succeeds, more often than failoverAfter", func(r *http.Request) int {
			if r.URL.Path == "/readyz" && time.Now().UnixMilli()%1500 < 500 {
				return http.StatusOK
			}
			return http.StatusServiceUnavailable
		}),
	)

	It("nothing moves to a full member when its node watch is reset, and no dependency is listed again after an outage", func() {
		gateway := behindGateway("a")
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "settings"}}
		web.Spec.Dependencies.Include = []v1.ObjectRef{{Kind: "ConfigMap", Name: settings.Name}}
		web.Spec.Placement.Failover, web.Spec.Replicas = v1.FailoverManual, new(int32(6))
		requestCPU(web, "2")
		filler := plainDeployment("filler", 3)
		filler.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("7")
		createIn("a", filler)
		Eventually(layout("filler")).Should(Equal("3/0/0"))
		create(settings, web)
		settle(web, "0/6/0")

		writes := writesSince(fleet.Members...)
		gateway.Answer(func(r *http.Request) int {
			return map[bool]int{true: http.StatusServiceUnavailable}[strings.HasSuffix(r.URL.Path, "/nodes")]
		})
		Expect(gateway.ResetWatches("nodes")).To(Equal(1))
		Consistently(writes).ShouldNot(ContainElement(ContainSubstring("deployments")))
		gateway.Heal()

		Expect(fleet.Member("a").Client.Delete(ctx, filler)).To(Succeed())
		settle(web, "3/3/0")
		lists := gateway.Lists("configmaps")
		gateway.Answer(func(*http.Request) int { return http.StatusBadGateway })
		Eventually(memberStatus("a")).Should(haveCondition(v1.ConditionReady, false, v1.MemberUnreachable))
		Expect(fleet.Member("a").Kubectl("delete", "configmap/settings", "-n", namespace)).Error().NotTo(HaveOccurred())
		gateway.Heal()
		Eventually(fleet.Member("a").Kubectl).WithArguments("get", "configmaps", "-n", namespace).Should(ContainSubstring("settings"))
		Expect(gateway.Lists("configmaps")-lists).To(BeNumerically("<=", 1), "only the search for unneeded objects lists")
	})

	It("a member is reached through a proxy, and keeps its replicas while the proxy is down", func() {
		proxy, link, err := fleet.StartProxy()
		Expect(err).NotTo(HaveOccurred())
		rejoin("a", "--member-proxy-url", proxy)
		create(web)
		settle(web, "2/2/0")

		link.Refuse()
		Eventually(memberStatus("a")).Should(haveCondition(v1.ConditionReady, false, v1.MemberProxyUnreachable, "--member-proxy-url", "failover is held"))
		Eventually(statusOf(web)).Should(haveShare("a", v1.ReasonUnknown, "only its proxy may be down"))
		Consistently(layout("web"), "3s").Should(Equal("2/2/0"))
		link.Heal()
		Eventually(memberStatus("a")).Should(haveCondition(v1.ConditionReady, true))
	})

	It("no API server of the test fleet calls a webhook's Service by its name", func() {
		createIn("a")
		for cluster, want := range map[*sandbox.Cluster]string{fleet.Host: "403 Forbidden", fleet.Member("a"): "unsupported service type"} {
			configuration, stop := framework.ServeWebhook(namespace, "", "configmaps", nil, admissionv1.Create)
			stop()
			configuration.Webhooks[0].ClientConfig = admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: namespace, Name: "hook"}}
			kubectlIn(cluster, "create", "service", "externalname", "hook", "--external-name=127.0.0.2")
			Expect(cluster.Client.Create(ctx, configuration)).To(Succeed())
			DeferCleanup(func() { Expect(cluster.Client.Delete(ctx, configuration)).To(Succeed()) })
			Eventually(func() error {
				return cluster.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe"}}, client.DryRunAll)
			}).Should(MatchError(ContainSubstring(want)))
		}
	})

	It("a member that was rebuilt empty works again by the advice in its status", func() {
		web.Spec.Placement = v1.Placement{Failover: v1.FailoverManual, Clusters: framework.On("b", "c")}
		create(web)
		settle(web, "0/2/2")
		Expect(fleet.Member("c").Rebuild(ctx)).To(Succeed())
		Eventually(memberStatus("c")).Should(haveCondition(v1.ConditionReady, false, v1.MemberBadCredentials, "run shoal join again"))
		Expect(fleet.Join(ctx, "c")).To(Succeed())
		settle(web, "0/2/2")
	})
})
