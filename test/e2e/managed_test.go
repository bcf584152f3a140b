package e2e_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	admission "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// kubectlIn runs kubectl in the spec's namespace. It must succeed.
func kubectlIn(cluster *sandbox.Cluster, args ...string) string {
	GinkgoHelper()
	out, err := cluster.Kubectl(append(args, "-n", namespace)...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

func applyIn(cluster *sandbox.Cluster, manifests string, flags ...string) {
	GinkgoHelper()
	Expect(cluster.KubectlWithInput(manifests, append([]string{"apply", "-n", namespace, "-f", "-"}, flags...)...)).Error().NotTo(HaveOccurred())
}

// fieldIn polls a member for a JSONPath of an object.
func fieldIn(member, object, path string) func() (string, error) {
	return func() (string, error) {
		return fleet.Member(member).Kubectl("get", object, "-n", namespace, "-o", "jsonpath="+path)
	}
}

func haveNote(member string, words ...string) types.GomegaMatcher {
	want := []types.GomegaMatcher{HaveField("Name", member)}
	for _, word := range words {
		want = append(want, HaveField("Message", ContainSubstring(word)))
	}
	return HaveField("Clusters", ContainElement(And(want...)))
}

var _ = Describe("With objects as managed clusters shape them", func() {
	var web *v1.FleetDeployment
	BeforeEach(func() {
		web = framework.Deployment(namespace, "web", 2)
		web.Spec.Placement.Clusters = framework.On("a", "b")
	})

	It("a pinned node port travels, also when it changes, and one that is taken harms no other member", func() {
		service := func(name, app, port string) string {
			return `{apiVersion: v1, kind: Service, metadata: {name: ` + name + `, labels: {app.kubernetes.io/instance: shop}},
spec: {type: NodePort, selector: {app: ` + app + `}, ports: [{port: 80, nodePort: ` + port + `}]}}`
		}
		nodePort := func(member string) func() (string, error) {
			return fieldIn(member, "service/web", "{.spec.ports[0].nodePort}")
		}
		createIn("b")
		applyIn(fleet.Member("b"), service("squatter", "other", "30008"))
		applyIn(fleet.Host, service("web", "web", "30007"))
		create(web)
		settle(web, "1/1/0")
		Eventually(nodePort("a")).Should(Equal("30007"))
		Eventually(nodePort("b")).Should(Equal("30007"))
		Expect(fieldIn("a", "service/web", "{.metadata.labels}")()).To(ContainSubstring(`"app.kubernetes.io/instance":"shop"`))

		applyIn(fleet.Host, service("web", "web", "30008"))
		Eventually(nodePort("a")).Should(Equal("30008"))
		Eventually(statusOf(web)).Should(haveNote("b", "30008", "already allocated", "free that port in the member"))
		kubectlIn(fleet.Member("b"), "delete", "service/squatter")
		Eventually(nodePort("b")).Should(Equal("30008"))
	})

	DescribeTable("what the host fills in stays behind", func(flags ...string) {
		configuration, stop := framework.ServeWebhook(namespace, "", "services", func(*admission.AdmissionRequest) []byte {
			return []byte(`[{"op": "add", "path": "/spec/loadBalancerClass", "value": "service.k8s.aws/nlb"}]`)
		}, admissionv1.Create)
		DeferCleanup(stop)
		create(configuration)
		DeferCleanup(fleet.Host.Client.Delete, ctx, configuration)
		applyUntilEnd(`{apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/alb},
metadata: {name: alb, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}`)
		const objects = `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {key: a}}`
		Eventually(fleet.Host.KubectlWithInput).WithArguments(objects, "create", "-n", namespace, "-f", "-", "--dry-run=server", "-o", "yaml").
			Should(And(ContainSubstring("loadBalancerClass"), ContainSubstring("ingressClassName")))
		applyIn(fleet.Host, objects, flags...)
		kubectlIn(fleet.Host, "annotate", "service/web", "example.com/load-balancer-id=7", "--field-manager=example-cloud-controller-manager")
		web.Spec.Dependencies.Include = []v1.ObjectRef{{Kind: "Ingress", Name: "web"}, {Kind: "Secret", Name: "web"}}
		web.Spec.Overrides = []v1.Override{{Clusters: []string{"b"}, Target: &v1.ObjectRef{Kind: "Service", Name: "web"},
			Merge: &runtime.RawExtension{Raw: []byte(`{"spec": {"type": "ClusterIP"}}`)}}}
		create(web)
		settle(web, "1/1/0")

		Eventually(fieldIn("a", "service/web", "{.spec.type} {.spec.loadBalancerClass}")).Should(Equal("LoadBalancer "))
		Eventually(fieldIn("b", "service/web", "{.spec.type}")).Should(Equal("ClusterIP"))
		Eventually(fieldIn("a", "ingress/web", "{.spec}")).Should(And(ContainSubstring("defaultBackend"), Not(ContainSubstring("ingressClassName"))))
		Expect(fieldIn("a", "service/web", "{.metadata.annotations}")()).NotTo(ContainSubstring("load-balancer-id"))
		Expect(fieldIn("a", "secret/web", "{.data.key}")()).To(Equal("YQ=="))
	}, Entry("after kubectl apply"), Entry("after a server-side apply", "--server-side"))

	It("the host's generated pull secret is never copied, and a member's stays beside the user's", func() {
		const openShift = "--field-manager=openshift.io/image-registry-pull-secrets_service-account-controller"
		account := func(secrets string) string {
			return `{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}, imagePullSecrets: [` + secrets + `]}`
		}
		applyIn(fleet.Host, account("{name: registry}")+`
---
{apiVersion: v1, kind: Secret, metadata: {name: registry}}
---
{apiVersion: v1, kind: Secret, metadata: {name: runner-dockercfg-host1,
  annotations: {openshift.io/internal-registry-auth-token.service-account: runner}}, stringData: {token: t}}`)
		applyIn(fleet.Host, account("{name: registry}, {name: runner-dockercfg-host1}"), "--server-side", "--force-conflicts", openShift)
		web.Spec.Template.Spec.ServiceAccountName = "runner"
		web.Spec.Dependencies.Include = []v1.ObjectRef{{Kind: "Secret", Name: "runner-dockercfg-host1"}}
		create(web)
		settle(web, "1/1/0")
		names := fieldIn("a", "serviceaccount/runner", "{.imagePullSecrets[*].name}")
		Expect(names()).To(Equal("registry"))
		Expect(kubectlIn(fleet.Member("a"), "get", "secrets", "-o", "name")).To(Equal("secret/registry\n"))
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionReady, true, "Secret runner-dockercfg-host1 is not copied"))

		applyIn(fleet.Member("a"), account("{name: registry}, {name: runner-dockercfg-east1}"), "--server-side", "--force-conflicts", openShift)
		Consistently(names).Should(Equal("registry runner-dockercfg-east1"))
		applyIn(fleet.Host, account("{name: mirror}"), "--server-side", "--force-conflicts")
		Eventually(names).Should(Equal("mirror runner-dockercfg-east1"))
	})

	It("status says that pods do not get the pull secret of the host's default ServiceAccount", func() {
		create(web)
		settle(web, "1/1/0")
		kubectlIn(fleet.Host, "patch", "serviceaccount/default", "-p", `{"imagePullSecrets": [{"name": "registry"}]}`)
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionReady, true, "default ServiceAccount (registry)", "imagePullSecrets"))
	})

	It("placeholders ask for no user, and a refusal of their pods is reported", func() {
		probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web-probe"}, Spec: framework.Spec("web", 1).Template.Spec}
		allow := denyIn("b", "", "pods", "not in the allowed range", probe)
		web.Spec.Placement.Clusters[1].Tier, web.Spec.Placement.Clusters[1].Standby = 1, &v1.Standby{Mode: v1.StandbyWarm}
		create(web)
		Eventually(statusOf(web)).Should(haveNote("b", "refuses the placeholders' pods", "not in the allowed range"))
		allow()
		Eventually(pods).WithArguments(client.HasLabels{v1.LabelStandbyFor}).Should(And(HaveLen(2),
			HaveEach(HaveField("Spec.SecurityContext.RunAsUser", BeNil()))))
		Eventually(statusOf(web)).ShouldNot(haveNote("b", "refuses"))
	})

	It("a note names a field that a member has gated off", func() {
		web.Spec.Template.Spec.HostnameOverride = new("web")
		create(web)
		Eventually(statusOf(web)).Should(haveNote("a", "dropped spec.template.spec.hostnameOverride"))
		settle(web, "1/1/0")
		Consistently(writesSince(fleet.Members...)).Should(BeEmpty())
	})
})

var _ = Describe("Drift", func() {
	var web *v1.FleetDeployment
	BeforeEach(func() {
		web = framework.Deployment(namespace, "web", 2)
		web.Spec.Placement.Clusters = framework.On("a", "b")
	})

	It("is repaired when a named port is renumbered, in a Service and in a copy", func() {
		applyIn(fleet.Host, `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}`)
		web.Spec.Template.Spec.Containers[0].Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 80}}
		create(web)
		settle(web, "1/1/0")
		kubectlIn(fleet.Member("a"), "patch", "service/web", "--type=json", "-p", `[{"op": "replace", "path": "/spec/ports/0/port", "value": 81},
			{"op": "add", "path": "/spec/ports/-", "value": {"name": "metrics", "port": 9090}}]`)
		kubectlIn(fleet.Member("a"), "patch", "deployment/web", "--type=json", "-p",
			`[{"op": "replace", "path": "/spec/template/spec/containers/0/ports/0/containerPort", "value": 81}]`)
		scale(web, 4)
		settle(web, "2/2/0")
		Eventually(fieldIn("a", "service/web", "{.spec.ports[*].port}")).Should(WithTransform(strings.Fields, ConsistOf("80", "9090")))
		Eventually(fieldIn("a", "deployment/web", "{..containerPort}")).Should(Equal("80"))
	})

	It("is not what a restart is: each replaces the pods that it should once, whatever the overrides", func() {
		web.Spec.Overrides = []v1.Override{{Clusters: []string{"b"}, Patch: []v1.PatchOperation{{Op: "add", Path: "/spec/template/metadata/annotations",
			Value: &apiextensionsv1.JSON{Raw: []byte(`{"region": "b"}`)}}}}}
		create(web)
		settle(web, "1/1/0")
		// A Deployment counts each change of its template.
		revisions := func() (counts []string) {
			for _, member := range []string{"a", "b"} {
				d := &appsv1.Deployment{}
				Expect(fleet.Member(member).Client.Get(ctx, client.ObjectKeyFromObject(web), d)).To(Succeed())
				counts = append(counts, d.Annotations["deployment.kubernetes.io/revision"])
			}
			return counts
		}
		Expect(shoal("rollout", "restart", "web")).Error().NotTo(HaveOccurred())
		Eventually(revisions).Should(Equal([]string{"2", "2"}))
		settle(web, "1/1/0")

		kubectlIn(fleet.Member("a"), "rollout", "restart", "deployment/web")
		Eventually(revisions).Should(Equal([]string{"3", "2"}))
		restartController()
		scale(web, 4)
		settle(web, "2/2/0")
		Expect(revisions()).To(Equal([]string{"3", "2"}))
		Expect(statusOf(web)()).To(HaveField("Clusters", HaveEach(HaveField("Drift", BeNil()))))

		Expect(shoal("rollout", "restart", "web")).Error().NotTo(HaveOccurred())
		Eventually(revisions).Should(Equal([]string{"4", "3"}))
		settle(web, "2/2/0")
		Expect(revisions()).To(Equal([]string{"4", "3"}))
	})
})
