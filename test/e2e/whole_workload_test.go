package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

var _ = Describe("What was written for the whole workload", func() {
	var web *v1.FleetDeployment
	BeforeEach(func() { web = framework.Deployment(namespace, "web", 6) })
	uses := func(configMap string) {
		web.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}}}
	}

	It("divides a disruption budget, follows a scale, and lets an override win", func() {
		applyIn(fleet.Host, `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web},
spec: {minAvailable: 4, selector: {matchLabels: {app: web}}}}`)
		web.Spec.Dependencies.Include = []v1.ObjectRef{{Kind: "PodDisruptionBudget", Name: "web"}}
		web.Spec.Overrides = []v1.Override{{Clusters: []string{"c"}, Target: &web.Spec.Dependencies.Include[0],
			Merge: &runtime.RawExtension{Raw: []byte(`{"spec": {"minAvailable": 2}}`)}}}
		create(web)
		settle(web, "2/2/2")
		budget := func(member string) func() (string, error) {
			return fieldIn(member, "pdb/web", "{.spec.minAvailable}/{.spec.maxUnavailable} allows {.status.disruptionsAllowed}")
		}
		Eventually(budget("a")).Should(Equal("/1 allows 1"))
		Eventually(budget("c")).Should(Equal("2/ allows 0"))
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionReady, true, "allows 2 disruptions, but its members allow 3 together"))

		scale(web, 12)
		Eventually(budget("a")).Should(Equal("/3 allows 3"))
		Eventually(statusOf(web)).Should(HaveField("Warnings", BeEmpty()))
		scale(web, 4)
		Eventually(budget("b")).Should(Equal("/0 allows 0"))
	})

	It("lets an ExternalSecret produce a local Secret, and keeps it in a member without replicas", func() {
		const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: externalsecrets.external-secrets.io},
spec: {group: external-secrets.io, scope: Namespaced, names: {kind: ExternalSecret, plural: externalsecrets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
		applyIn(fleet.Host, crd)
		for _, member := range []string{"a", "b"} {
			applyIn(fleet.Member(member), crd)
			Eventually(fleet.Member(member).Kubectl).WithArguments("api-resources").Should(ContainSubstring("ExternalSecret"))
			rejoin(member, "--allow-kinds", "ExternalSecret,Role")
		}
		Expect(fleet.Shoal(ctx, "install", "--no-controller", "--allow-kinds", "ExternalSecret,Role")).Error().NotTo(HaveOccurred())
		DeferCleanup(func() { kubectlIn(fleet.Host, "delete", "clusterrole/shoal-controller-kinds") })
		applyIn(fleet.Host, `
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: db}, spec: {target: {name: db}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web}, rules: [{apiGroups: [batch], resources: [jobs], verbs: [list]}]}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
		web.Spec.Placement.Clusters = []v1.ClusterEntry{{Name: "a"}, {Name: "b", Tier: 1}}
		web.Spec.Dependencies = v1.Dependencies{Local: []v1.ObjectRef{{Kind: "Secret", Name: "db"}}, Include: []v1.ObjectRef{
			{APIVersion: "external-secrets.io/v1", Kind: "ExternalSecret", Name: "db"},
			{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "Role", Name: "web"}, {Kind: "Ingress", Name: "web"}}}
		create(web)

		for _, member := range []string{"a", "b"} {
			Eventually(fieldIn(member, "externalsecret/db", "{.spec.target.name}")).Should(Equal("db"))
			kubectlIn(fleet.Member(member), "create", "secret", "generic", "db")
			settle(web, "6/0/0")
		}
		Expect(fieldIn("a", "role/web", "{.rules[0].resources[0]}")()).To(Equal("jobs"))
		Eventually(statusOf(web)).Should(haveShare("b", v1.ReasonTier))
		// An object that nothing needs goes after five seconds.
		Consistently(kubectlIn, "7s", "1s").WithArguments(fleet.Member("b"), "get", "externalsecrets,ingresses", "-o", "name").
			Should(Equal("externalsecret.external-secrets.io/db\n"))
	})

	It("names a pruned ConfigMap, and fails, in rollout undo and plan --lose", func() {
		kubectlIn(fleet.Host, "create", "configmap", "settings-1")
		kubectlIn(fleet.Host, "create", "configmap", "settings-2")
		web.Spec.Placement.Clusters = []v1.ClusterEntry{{Name: "a"}, {Name: "b", Tier: 1}}
		uses("settings-1")
		create(web)
		settle(web, "6/0/0")
		edit(web, func() { uses("settings-2") })
		settle(web, "6/0/0")
		Expect(shoal("plan", "web", "--lose", "a")).To(ContainSubstring("has a place"))

		kubectlIn(fleet.Host, "delete", "configmap", "settings-1", "settings-2")
		Expect(shoal("rollout", "undo", "web")).Error().To(MatchError(ContainSubstring("needs ConfigMap settings-1, which the host no longer has")))
		Expect(shoal("rollout", "undo", "web", "--force", "--dry-run")).To(ContainSubstring("rolled back"))
		out, err := shoal("plan", "web", "--lose", "a")
		Expect(err).To(HaveOccurred())
		Expect(out).To(ContainSubstring("6 replicas would not start without ConfigMap settings-2"))

		file := filepath.Join(GinkgoT().TempDir(), "web.yaml")
		Expect(os.WriteFile(file, []byte(kubectlIn(fleet.Host, "get", "fleetdeployment/web", "-o", "yaml")), 0o600)).To(Succeed())
		Expect(shoal("plan", "-f", file, "--lose", "a")).To(ContainSubstring("has a place"), "the ConfigMap may be applied with it")

		createIn("b")
		kubectlIn(fleet.Member("b"), "create", "configmap", "settings-2")
		Expect(shoal("plan", "web", "--lose", "a")).To(ContainSubstring("has a place"))
	})

	It("fails in plan -f if the members would refuse its template, and is Rejected once if it is applied anyway", func() {
		web.SetGroupVersionKind(v1.GroupVersion.WithKind(v1.KindFleetDeployment))
		plan := func() (string, error) {
			manifest, err := json.Marshal(web)
			Expect(err).NotTo(HaveOccurred())
			file := filepath.Join(GinkgoT().TempDir(), "web.json")
			Expect(os.WriteFile(file, manifest, 0o600)).To(Succeed())
			return shoal("plan", "-f", file)
		}
		Expect(plan()).NotTo(ContainSubstring("Warning"))
		web.Spec.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "undeclared", MountPath: "/data"}}
		Expect(plan()).Error().To(MatchError(ContainSubstring(`a refuses it: Deployment.apps "web" is invalid: spec.template.spec.containers[0].volumeMounts[0].name`)))

		create(web)
		Eventually(statusOf(web)).Should(HaveField("Clusters", HaveEach(And(HaveField("Reason", v1.ReasonRejected),
			HaveField("Message", WithTransform(func(message string) int { return strings.Count(message, "undeclared") }, Equal(1)))))))
	})

	It("keeps a drained member's load balancer, until unjoin deletes what is idle", func() {
		applyIn(fleet.Host, `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}}`)
		kubectlIn(fleet.Host, "create", "configmap", "shared")
		uses("shared")
		stays := framework.Deployment(namespace, "stays", 1)
		stays.Spec.Template.Spec.Containers[0].EnvFrom = web.Spec.Template.Spec.Containers[0].EnvFrom
		stays.Spec.Placement = v1.Placement{Clusters: framework.On("c"),
			Tolerations: []corev1.Toleration{{Key: v1.TaintDrained, Operator: corev1.TolerationOpExists}}}
		create(web, stays)
		settle(web, "2/2/2")
		settle(stays, "0/0/1")
		uid := fieldIn("c", "service/web", "{.metadata.uid}")
		before, err := uid()
		Expect(err).NotTo(HaveOccurred())

		drain := func() {
			GinkgoHelper()
			Expect(fleet.Host.Kubectl("patch", "membercluster/c", "--type=merge", "-p",
				`{"spec": {"taints": [{"key": "`+v1.TaintDrained+`", "effect": "NoExecute"}]}}`)).Error().NotTo(HaveOccurred())
			settle(web, "3/3/0")
			Eventually(fieldIn("c", "deployment/web", "{.spec.replicas} {.status.replicas}")).Should(Equal("0 "))
		}
		drain()
		DeferCleanup(func() {
			Expect(fleet.Join(ctx, "c")).To(Succeed())
			Expect(fleet.Shoal(ctx, "undrain", "c")).Error().NotTo(HaveOccurred())
		})
		Consistently(uid, "7s", "1s").Should(Equal(before))
		Expect(fleet.Shoal(ctx, "undrain", "c")).Error().NotTo(HaveOccurred())
		settle(web, "2/2/2")
		Expect(uid()).To(Equal(before))

		drain()
		out, err := fleet.Shoal(ctx, "unjoin", "c", "--delete-idle")
		Expect(err).NotTo(HaveOccurred())
		Expect(strings.ReplaceAll(out, " in "+namespace, "")).To(And(ContainSubstring("service/web deleted from c"),
			ContainSubstring("deployment/web deleted from c"), ContainSubstring("configmap/shared stays in c\n"), ContainSubstring("deployment/stays stays in c\n")))
		Expect(kubectlIn(fleet.Member("c"), "get", "services,deployments", "-o", "name")).To(Equal("deployment.apps/stays\n"))
	})
})
