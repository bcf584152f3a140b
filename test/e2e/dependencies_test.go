package e2e_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

var _ = Describe("Dependencies", func() {
	const password = "correct-horse-battery"
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
	configMap := func(name, value string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"key": value}}
	}
	secret := func(name string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: named(name), StringData: map[string]string{"key": password}}
	}
	service := func(name, app string) *corev1.Service {
		return &corev1.Service{ObjectMeta: named(name),
			Spec: corev1.ServiceSpec{Selector: map[string]string{"app": app}, Ports: []corev1.ServicePort{{Port: 80}}}}
	}
	// uses makes these ConfigMaps and Secrets the workload's environment.
	uses := func(w v1.Workload, objects ...client.Object) {
		container := &w.WorkloadSpec().Template.Spec.Containers[0]
		container.EnvFrom = nil
		for _, object := range objects {
			name := corev1.LocalObjectReference{Name: object.GetName()}
			source := corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: name}}
			if _, isSecret := object.(*corev1.Secret); isSecret {
				source = corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: name}}
			}
			container.EnvFrom = append(container.EnvFrom, source)
		}
	}
	deployment := func(name string, replicas int32, members string, objects ...client.Object) *v1.FleetDeployment {
		w := framework.Deployment(namespace, name, replicas)
		w.Spec.Placement.Clusters = framework.On(strings.Fields(members)...)
		uses(w, objects...)
		return w
	}
	override := func(member, kind, name, merge string) v1.Override {
		return v1.Override{Clusters: []string{member}, Target: &v1.ObjectRef{Kind: kind, Name: name}, Merge: &runtime.RawExtension{Raw: []byte(merge)}}
	}
	// in polls a member for its object of the same kind and name.
	in := func(member string, object client.Object) func() (client.Object, error) {
		return func() (client.Object, error) {
			c := fleet.Member(member).Client
			kind, _ := c.GroupVersionKindFor(object)
			empty, _ := c.Scheme().New(kind)
			found := empty.(client.Object)
			return found, c.Get(ctx, client.ObjectKeyFromObject(object), found)
		}
	}
	has := func(member string, object client.Object) func() (bool, error) {
		return func() (bool, error) {
			_, err := in(member, object)()
			return err == nil, client.IgnoreNotFound(err)
		}
	}
	hold := func(value string) types.GomegaMatcher { return HaveField("Data", HaveKeyWithValue("key", value)) }
	beMarked := HaveField("ObjectMeta.Labels", HaveKey(v1.LabelManaged))
	warn := func(words ...string) types.GomegaMatcher { return haveCondition(v1.ConditionReady, true, words...) }

	It("brings a Secret, a ConfigMap and a Service to b before the pods when a is lost, and shows the Secret nowhere else", func() {
		db, settings, front, registry := secret("db"), configMap("settings", "1"), service("front", "web"), secret("registry")
		front.Spec.Type = corev1.ServiceTypeNodePort
		account := &corev1.ServiceAccount{ObjectMeta: named("runner"), ImagePullSecrets: []corev1.LocalObjectReference{{Name: "registry"}}}
		web := deployment("web", 2, "a b", db, settings)
		web.Spec.Template.Spec.ServiceAccountName = "runner"
		web.Spec.Placement.Clusters[1].Tier, web.Spec.Placement.FailoverAfter = 1, duration(time.Second)
		create(db, settings, front, registry, account, service("unrelated", "other"), web)
		settle(web, "2/0/0")
		Expect(has("a", db)()).To(BeTrue())
		Expect(has("b", db)()).To(BeFalse())

		writes := writesSince(fleet.Member("b"))
		fleet.Member("a").Link.Refuse()
		Eventually(layout("web")).Should(Equal("2/2/0"))
		Eventually(writes).Should(ContainElement("b: patch deployments web"))
		all := writes()
		Expect(all[:slices.Index(all, "b: patch deployments web")]).To(ContainElements("b: patch secrets db", "b: patch secrets registry",
			"b: patch configmaps settings", "b: patch services front", "b: patch serviceaccounts runner"))
		Expect(in("b", db)()).To(HaveField("Data", HaveKeyWithValue("key", []byte(password))))
		Expect(has("b", service("unrelated", ""))()).To(BeFalse())
		Expect(has("c", db)()).To(BeFalse())

		By("following the host in b while a is away, and in a once it is back")
		edit(settings, func() { settings.Data["key"] = "2" })
		Eventually(in("b", settings)).Should(hold("2"))
		fleet.Member("a").Link.Heal()
		Eventually(in("a", settings)).Should(hold("2"))

		told, err := fleet.Host.Kubectl("get", "shoal,events,controllerrevisions", "-n", namespace, "-o", "yaml")
		Expect(err).NotTo(HaveOccurred())
		Expect(told + fleet.Controller.Log()).To(And(ContainSubstring("Secret db"),
			Not(ContainSubstring(password)), Not(ContainSubstring(base64.StdEncoding.EncodeToString([]byte(password))))))
	})

	It("gives the replacements v1's ConfigMap when a is halted on a v2 that renamed it, and b is lost", func() {
		first, second := configMap("settings-1", "1"), configMap("settings-2", "2")
		web := deployment("web", 4, "a b c", first)
		web.Spec.Placement.Clusters[0].MaxReplicas, web.Spec.Placement.Clusters[2].Tier = new(int32(2)), 1
		web.Spec.Placement.FailoverAfter = duration(time.Second)
		web.Spec.Rollout.Stages, web.Spec.Rollout.Timeout = []v1.Stage{{Clusters: []string{"a"}}}, duration(time.Second)
		create(first, second, web)
		settle(web, "2/2/0")
		edit(web, func() {
			uses(web, second)
			web.Spec.Template.Spec.Containers[0].Image = sandbox.BrokenImage
		})
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, true, v1.StalledRolloutHalted))
		Eventually(in("a", second)).Should(hold("2"))

		fleet.Member("b").Link.Refuse()
		Eventually(layout("web")).Should(Equal("2/2/2"))
		Expect(copyIn("c", "web")()).To(HaveField("Spec.Template.Spec.Containers", HaveEach(HaveField("Image", framework.Image))))
		Expect(in("c", first)()).To(hold("1"))
		Expect(in("a", first)()).To(hold("1"))
		Expect(has("b", second)()).To(BeFalse())
		Expect(has("c", second)()).To(BeFalse())
	})

	It("undoes drift, leaves a member's own, settles rival overrides, and writes nothing after a restart", func() {
		settings, db, sealed, peers := configMap("settings", "host"), secret("db"), configMap("sealed", "1"), service("peers", "none")
		sealed.Immutable, peers.Spec.ClusterIP = new(true), corev1.ClusterIPNone
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: named("files"), Spec: framework.StatefulSet("", "", 0).Spec.VolumeClaimTemplates[0].Spec}
		createIn("b", configMap("settings", "own"))
		web := deployment("web", 2, "a b", settings, db, sealed, configMap("absent", ""))
		web.Spec.Overrides = []v1.Override{override("a", "ConfigMap", "settings", `{"data":{"key":"web"}}`)}
		web.Spec.Dependencies.Include = []v1.ObjectRef{{Kind: "PersistentVolumeClaim", Name: "files"},
			{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy", Name: "closed"}, {Kind: "PodDisruptionBudget", Name: "web"}}
		policy := &networkingv1.NetworkPolicy{ObjectMeta: named("closed"), Spec: networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{}}}}
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: named("web"), Spec: policyv1.PodDisruptionBudgetSpec{Selector: web.Spec.Selector}}
		create(settings, db, sealed, peers, claim, policy, budget, web)
		settle(web, "1/1/0")
		rival := framework.StatefulSet(namespace, "rival", 1)
		rival.Spec.ServiceName, rival.Spec.Placement.Clusters = "peers", framework.On("a")
		rival.Spec.Overrides = []v1.Override{override("a", "ConfigMap", "settings", `{"data":{"key":"rival"}}`)}
		uses(rival, settings)
		create(rival)
		settle(rival, "1/0/0")
		Eventually(statusOf(web)).Should(And(warn("ConfigMap absent is not on the host"), haveNote("b", "the member's own ConfigMap settings")))
		Eventually(statusOf(rival)).Should(warn("ConfigMap settings is shared with FleetDeployment/web"))
		Expect(in("a", peers)()).To(HaveField("Spec.ClusterIP", corev1.ClusterIPNone))
		for _, included := range []client.Object{claim, policy, budget} {
			Expect(in("a", included)()).To(beMarked)
		}

		By("putting back what a member changes, and keeping what it adds")
		drifted := configMap("settings", "")
		editIn(fleet.Member("a"), drifted, func() { drifted.Data = map[string]string{"key": "drift", "added": "kept"} })
		Expect(fleet.Member("a").Client.Delete(ctx, secret("db"))).To(Succeed())
		Eventually(in("a", settings)).Should(HaveField("Data", Equal(map[string]string{"key": "web", "added": "kept"})))
		Eventually(has("a", db)).Should(BeTrue())

		By("keeping what the host has deleted, and replacing it if it is immutable")
		Expect(fleet.Host.Client.Delete(ctx, sealed)).To(Succeed())
		Eventually(statusOf(web)).Should(warn("ConfigMap sealed is not on the host"))
		Expect(in("a", sealed)()).To(hold("1"))
		create(configMap("sealed", "2"))
		Eventually(in("a", sealed)).Should(hold("2"))
		Eventually(in("b", sealed)).Should(hold("2"))
		Eventually(statusOf(web)).Should(And(warn("absent"), Not(warn("sealed"))))

		writes := writesSince(fleet.Host, fleet.Member("a"), fleet.Member("b"))
		restartController()
		Consistently(writes).Should(BeEmpty())
		Expect(in("b", settings)()).To(And(hold("own"), Not(beMarked)))

		By("taking the member's own over when told to")
		edit(web, func() { web.Annotations = map[string]string{v1.AnnotationAdopt: "true"} })
		Eventually(in("b", settings)).Should(And(hold("host"), beMarked))
	})

	It("removes only what nothing needs, across a restart, and leaves an orphan what it uses", func() {
		gone, shared, kept, borrowed, extra := secret("gone"), configMap("shared", "1"), configMap("kept", "1"), configMap("borrowed", "1"), secret("extra")
		front, unknown := service("front", "orphan"), configMap("unknown", "1")
		web, orphan := deployment("web", 1, "a", gone, shared, borrowed), deployment("orphan", 1, "a", shared, kept)
		orphan.Annotations = map[string]string{v1.AnnotationOrphan: "true"}
		orphan.Spec.Dependencies.Include = []v1.ObjectRef{{Kind: "Secret", Name: "extra"}}
		// In b, a marked copy that this host knows nothing of may need anything.
		other, stranger := deployment("other", 1, "b", unknown), deployment("stranger", 1, "b")
		create(gone, shared, kept, borrowed, extra, front, unknown, web, orphan, other, stranger)
		settle(web, "1/0/0")
		settle(orphan, "1/0/0")
		settle(other, "0/1/0")
		settle(stranger, "0/1/0")
		borrower := &corev1.Pod{ObjectMeta: named("borrower"), Spec: deployment("", 0, "", borrowed).Spec.Template.Spec}
		foreign := configMap("foreign", "1")
		foreign.Labels, foreign.Annotations = map[string]string{v1.LabelManaged: "true"}, map[string]string{v1.AnnotationHostCluster: "another"}
		createIn("a", borrower, foreign)

		fleet.Controller.Kill()
		edit(stranger, func() { stranger.Finalizers = nil })
		for _, w := range []client.Object{web, orphan, other, stranger} {
			Expect(fleet.Host.Client.Delete(ctx, w)).To(Succeed())
		}
		Expect(fleet.StartController()).To(Succeed())
		Eventually(has("a", gone)).Should(BeFalse())
		for _, left := range []client.Object{shared, kept, extra, front} {
			Eventually(in("a", left)).ShouldNot(beMarked)
		}
		Consistently(func(g Gomega) {
			g.Expect(in("a", borrowed)()).To(beMarked)
			g.Expect(in("a", foreign)()).To(beMarked)
			g.Expect(in("b", unknown)()).To(beMarked)
		}).Should(Succeed())

		Expect(fleet.Member("a").Client.Delete(ctx, borrower, client.GracePeriodSeconds(0))).To(Succeed())
		Expect(fleet.Member("b").Kubectl("delete", "deployment", "stranger", "-n", namespace)).Error().NotTo(HaveOccurred())
		Eventually(has("a", borrowed)).Should(BeFalse())
		Eventually(has("b", unknown)).Should(BeFalse())
	})

	It("changes nothing for a host that another has replaced", func() {
		settings := configMap("settings", "old")
		web := deployment("web", 1, "a", settings)
		create(settings, web)
		settle(web, "1/0/0")

		fleet.Member("a").Link.Refuse()
		Eventually(memberStatus("a")).Should(haveCondition(v1.ConditionReady, false))
		taken, err := copyIn("a", "web")()
		Expect(err).NotTo(HaveOccurred())
		editIn(fleet.Member("a"), taken, func() { taken.Annotations[v1.AnnotationHostUID] = "new-host" })
		theirs := configMap("settings", "")
		editIn(fleet.Member("a"), theirs, func() { theirs.Data["key"] = "new" })
		writes := writesSince(fleet.Member("a"))
		fleet.Member("a").Link.Heal()
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, true, v1.StalledFrozen))
		Consistently(writes).Should(BeEmpty())
	})

	It("gives no replicas to a member that lacks a local object, and holds pods back for a refused Secret but not for a Service", func() {
		db, key := secret("db"), secret("key")
		quota := &corev1.ResourceQuota{ObjectMeta: named("few"),
			Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceSecrets: resource.MustParse("1")}}}
		createIn("a", secret("db"))
		createIn("b", quota)
		Expect(fleet.Member("b").Kubectl("patch", "quota", "few", "-n", namespace, "--subresource=status", "--type=merge",
			"-p", `{"status":{"hard":{"secrets":"1"},"used":{"secrets":"0"}}}`)).Error().NotTo(HaveOccurred())
		web := deployment("web", 2, "a b", db, key)
		web.Spec.Dependencies.Local = []v1.ObjectRef{{Kind: "Secret", Name: "db"}}
		web.Spec.Overrides = []v1.Override{override("a", "Service", "front", `{"spec":{"clusterIP":"nonsense"}}`)}
		create(db, key, service("front", "web"), web)
		settle(web, "2/0/0")
		Eventually(statusOf(web)).Should(haveNote("a", "Service front was refused"))
		Eventually(statusOf(web)).Should(haveShare("b", v1.ReasonMissingDependency, "Secret db"))
		Expect(has("b", db)()).To(BeFalse())
		Expect(shoal("plan", "web")).To(ContainSubstring("takes no replicas without Secret db"))

		createIn("b", secret("db"))
		Eventually(statusOf(web)).Should(haveNote("b", "Secret key was refused: 403 Forbidden: a ResourceQuota is used up"))
		Expect(has("b", &appsv1.Deployment{ObjectMeta: named("web")})()).To(BeFalse())
		Expect(layout("web")()).To(Equal("2/0/0"))
		Expect(fleet.Member("b").Client.Delete(ctx, quota)).To(Succeed())
		settle(web, "1/1/0")
	})

	It("places 4 in tier 1 while tier 0 refuses a Secret, also across a restart, and moves them when it accepts", func() {
		key := secret("web-key")
		allow := denyIn("a", "", "secrets", "no secrets here", secret("web-probe"))
		web := deployment("web", 4, "a b", key)
		web.Spec.Placement.Clusters[1].Tier = 1
		create(key, web)
		Eventually(layout("web")).Should(Equal("0/4/0"))
		Eventually(statusOf(web)).Should(And(HaveField("AvailableReplicas", int32(4)), haveCondition(v1.ConditionScaling, false),
			haveShare("a", v1.ReasonMissingDependency, "Secret web-key was refused"),
			haveCondition(v1.ConditionStalled, true, v1.StalledRejected, "a: Secret web-key was refused")))

		writes := writesSince(fleet.Host, fleet.Member("b"))
		restartController()
		Consistently(writes).ShouldNot(ContainElement(ContainSubstring("deployments")))
		allow()
		settle(web, "4/0/0")
	})

	It("includes a kind only once it is granted on both sides, and a Pod never", func() {
		template := &corev1.PodTemplate{ObjectMeta: named("job"), Template: framework.Spec("job", 0).Template}
		token := &corev1.Secret{ObjectMeta: named("token"), Type: corev1.SecretTypeServiceAccountToken}
		token.Annotations = map[string]string{corev1.ServiceAccountNameKey: "default"}
		web := deployment("web", 1, "a", token)
		web.Spec.Dependencies.Include = []v1.ObjectRef{{Kind: "PodTemplate", Name: "job"}, {Kind: "Pod", Name: "shell"}}
		// The host deletes a token whose account does not exist yet.
		Eventually(fleet.Host.Client.Get).WithArguments(ctx, client.ObjectKey{Namespace: namespace, Name: "default"}, &corev1.ServiceAccount{}).Should(Succeed())
		create(template, token, web)
		settle(web, "1/0/0")
		Eventually(statusOf(web)).Should(warn("PodTemplate job is not copied: its kind is not granted", "Secret token is not copied"))

		grant := func(cluster *sandbox.Cluster, label string) {
			role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{label: "true"}},
				Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"podtemplates", "pods"}, Verbs: []string{"*"}}}}
			Expect(cluster.Client.Create(ctx, role)).To(Succeed())
			DeferCleanup(func() { Expect(cluster.Client.Delete(ctx, role)).To(Succeed()) })
		}
		grant(fleet.Host, "shoal.dev/aggregate-to-controller")
		Eventually(statusOf(web)).Should(haveNote("a", "PodTemplate job cannot be copied: Shoal's account has no right"))
		grant(fleet.Member("a"), "shoal.dev/aggregate-to-member")
		Eventually(in("a", template)).Should(beMarked)
		Eventually(statusOf(web)).Should(And(warn("Pod shell is not copied: objects of this kind cannot be dependencies"), Not(haveNote("a", "PodTemplate"))))
		Expect(has("a", token)()).To(BeFalse())
	})
})
