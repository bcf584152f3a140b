package e2e_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// create puts objects on the host.
func create(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(fleet.Host.Client.Create(ctx, object)).To(Succeed())
	}
}

// createIn puts objects in a member, with the spec's namespace. Those outside it are deleted after the spec.
func createIn(member string, objects ...client.Object) {
	GinkgoHelper()
	c := fleet.Member(member).Client
	Expect(client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))).To(Succeed())
	Eventually(func() error {
		return c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "default"}, &corev1.ServiceAccount{})
	}).Should(Succeed())
	for _, object := range objects {
		Expect(c.Create(ctx, object)).To(Succeed())
		if object.GetNamespace() != namespace {
			DeferCleanup(func() { Expect(client.IgnoreNotFound(c.Delete(ctx, object))).To(Succeed()) })
		}
	}
}

// edit patches a host object with what change does to it.
func edit(object client.Object, change func()) {
	GinkgoHelper()
	editIn(fleet.Host, object, change)
}

func editIn(cluster *sandbox.Cluster, object client.Object, change func()) {
	GinkgoHelper()
	Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
	before := object.DeepCopyObject().(client.Object)
	change()
	Expect(cluster.Client.Patch(ctx, object, client.MergeFrom(before))).To(Succeed())
}

// editMember changes a MemberCluster's spec until the spec ends.
func editMember(name string, change func(*v1.MemberClusterSpec)) {
	GinkgoHelper()
	cluster := &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	var before *v1.MemberClusterSpec
	edit(cluster, func() {
		before = cluster.Spec.DeepCopy()
		change(&cluster.Spec)
	})
	DeferCleanup(func() { edit(cluster, func() { cluster.Spec = *before }) })
	Eventually(memberStatus(name)).Should(HaveField("ObservedGeneration", cluster.Generation))
}

func scale(w v1.Workload, replicas int32) {
	GinkgoHelper()
	edit(w, func() { w.WorkloadSpec().Replicas = &replicas })
}

func setImage(w v1.Workload, image string) {
	GinkgoHelper()
	edit(w, func() { w.WorkloadSpec().Template.Spec.Containers[0].Image = image })
}

func duration(d time.Duration) *metav1.Duration { return &metav1.Duration{Duration: d} }

// shoal runs a command in the spec's namespace.
func shoal(args ...string) (string, error) { return fleet.Shoal(ctx, append(args, "-n", namespace)...) }

// statusOf polls a workload's status, once that describes its generation.
func statusOf(w v1.Workload) func() (*v1.WorkloadStatus, error) {
	return func() (*v1.WorkloadStatus, error) {
		live := w.DeepCopyObject().(v1.Workload)
		if err := fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(w), live); err != nil {
			return nil, err
		}
		if seen := live.WorkloadStatus().ObservedGeneration; seen != live.GetGeneration() {
			return nil, fmt.Errorf("the status describes generation %d, not %d", seen, live.GetGeneration())
		}
		return live.WorkloadStatus(), nil
	}
}

func memberStatus(name string) func() (*v1.MemberClusterStatus, error) {
	return func() (*v1.MemberClusterStatus, error) {
		cluster := &v1.MemberCluster{}
		return &cluster.Status, fleet.Host.Client.Get(ctx, client.ObjectKey{Name: name}, cluster)
	}
}

// haveCondition matches a status with that condition, whose reason and message together hold all the words.
func haveCondition(kind string, holds bool, words ...string) types.GomegaMatcher {
	want := []types.GomegaMatcher{HavePrefix(map[bool]string{true: "True", false: "False"}[holds])}
	for _, word := range words {
		want = append(want, ContainSubstring(word))
	}
	return HaveField("Conditions", WithTransform(func(conditions []metav1.Condition) string {
		if c := meta.FindStatusCondition(conditions, kind); c != nil {
			return fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)
		}
		return "no condition " + kind
	}, And(want...)))
}

// haveShare matches a workload's status whose entry for the member has that reason, and the words in its message.
func haveShare(member string, reason v1.ShareReason, words ...string) types.GomegaMatcher {
	want := []types.GomegaMatcher{HaveField("Name", member), HaveField("Reason", reason)}
	for _, word := range words {
		want = append(want, HaveField("Message", ContainSubstring(word)))
	}
	return HaveField("Clusters", ContainElement(And(want...)))
}

// settle waits until the workload is Ready, with that layout of Ready pods and no others.
func settle(w v1.Workload, want string) {
	GinkgoHelper()
	Eventually(layout(w.GetName())).Should(Equal(want))
	Eventually(statusOf(w)).Should(haveCondition(v1.ConditionReady, true))
	Eventually(func(g Gomega) {
		for _, pod := range podsOf(w.GetName()) {
			g.Expect(pod.Ready()).To(BeTrue(), "pod %s in %s", pod.Name, pod.Member)
		}
		g.Expect(layout(w.GetName())()).To(Equal(want))
	}).Should(Succeed())
}

// pods lists the spec's pods in all members.
func pods(options ...client.ListOption) (all []framework.Pod) {
	GinkgoHelper()
	for _, member := range fleet.Members {
		list := &corev1.PodList{}
		Expect(member.Client.List(ctx, list, append(options, client.InNamespace(namespace))...)).To(Succeed())
		for i := range list.Items {
			all = append(all, framework.Pod{Member: member.Name, Pod: &list.Items[i]})
		}
	}
	return all
}

func podsOf(app string) []framework.Pod { return pods(client.MatchingLabels{"app": app}) }

// podUIDs returns the UIDs of an app's pods in the members given, or in all.
func podUIDs(app string, members ...string) (uids []string) {
	for _, pod := range podsOf(app) {
		if len(members) == 0 || slices.Contains(members, pod.Member) {
			uids = append(uids, string(pod.UID))
		}
	}
	return uids
}

// layout polls the members for an app's Ready pods: "3/2/1" is 3 in a, 2 in b and 1 in c.
func layout(app string) func() string {
	return func() string {
		ready := map[string]int{}
		for _, pod := range podsOf(app) {
			if pod.Ready() {
				ready[pod.Member]++
			}
		}
		return fmt.Sprintf("%d/%d/%d", ready["a"], ready["b"], ready["c"])
	}
}

// copyIn polls a member for a Deployment.
func copyIn(member, name string) func() (*appsv1.Deployment, error) {
	return func() (*appsv1.Deployment, error) {
		d := &appsv1.Deployment{}
		return d, fleet.Member(member).Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, d)
	}
}

// watchPods follows the spec's pods until the spec ends.
func watchPods() *framework.PodWatch {
	GinkgoHelper()
	watching, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	watch, err := framework.WatchPods(watching, fleet.Members, namespace)
	Expect(err).NotTo(HaveOccurred())
	return watch
}

// lowestReady returns the lowest number of Ready pods from now on, in the members given or in all.
func lowestReady(members ...string) func() int {
	GinkgoHelper()
	var lowest atomic.Int64
	lowest.Store(1 << 30)
	watchPods().Each(func(all []framework.Pod) {
		var ready int64
		for _, pod := range all {
			if pod.Ready() && pod.Labels["app"] != "" && (len(members) == 0 || slices.Contains(members, pod.Member)) {
				ready++
			}
		}
		lowest.Store(min(lowest.Load(), ready))
	})
	return func() int { return int(lowest.Load()) }
}

// writesSince polls what Shoal has written in the spec's namespace after now, as "cluster: verb resource name".
func writesSince(clusters ...*sandbox.Cluster) func() []string {
	since := time.Now()
	return func() (lines []string) {
		for _, cluster := range clusters {
			writes, err := cluster.Writes()
			Expect(err).NotTo(HaveOccurred())
			for _, w := range writes {
				if w.Time.After(since) && !w.DryRun && w.Namespace == namespace && strings.HasPrefix(w.User, "system:serviceaccount:"+v1.SystemNamespace) {
					lines = append(lines, fmt.Sprintf("%s: %s %s %s", cluster.Name, w.Verb, strings.TrimSuffix(w.Resource+"/"+w.Subresource, "/"), w.Name))
				}
			}
		}
		return lines
	}
}

// eventsOf polls a workload's events, as "reason: message".
func eventsOf(object client.Object) func() ([]string, error) {
	return func() (lines []string, err error) {
		events := &corev1.EventList{}
		err = fleet.Host.Client.List(ctx, events, client.InNamespace(namespace), client.MatchingFields{"involvedObject.uid": string(object.GetUID())})
		for _, e := range events.Items {
			lines = append(lines, e.Reason+": "+e.Message)
		}
		return lines, err
	}
}

// restartController kills the controller, and returns once another has read every member.
func restartController() {
	GinkgoHelper()
	Expect(fleet.RestartController()).To(Succeed())
	awaitController()
}

// awaitController returns once the controller has planned a workload in all members that answer.
func awaitController() {
	GinkgoHelper()
	canary := framework.Deployment(metav1.NamespaceDefault, "canary", 0)
	canary.Name, canary.GenerateName = "", "canary-"
	create(canary)
	Eventually(statusOf(canary)).Should(HaveField("Clusters", HaveEach(HaveField("Message", Not(ContainSubstring("cannot be read"))))))
	Expect(fleet.Host.Client.Delete(ctx, canary)).To(Succeed())
}

// applySample applies a file of config/samples, with a, b and c for its members east, west and north.
func applySample(name string) {
	GinkgoHelper()
	sample, err := os.ReadFile("../../config/samples/" + name)
	Expect(err).NotTo(HaveOccurred())
	renamed := strings.NewReplacer("[east]", "[a]", "[west]", "[b]", "[north]", "[c]",
		"name: east", "name: a", "name: west", "name: b", "name: north", "name: c").Replace(string(sample))
	Expect(fleet.Host.KubectlWithInput(renamed, "apply", "-n", namespace, "-f", "-")).Error().NotTo(HaveOccurred())
}

func haveCPU(amount string) types.GomegaMatcher {
	return WithTransform(func(list corev1.ResourceList) string { return list.Cpu().String() }, Equal(amount))
}

func requestCPU(w v1.Workload, cpu string) {
	w.WorkloadSpec().Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
}

// limitIn gives the spec's namespace a quota in a member, and waits until the member enforces it.
func limitIn(member string, name corev1.ResourceName, amount string) *corev1.ResourceQuota {
	GinkgoHelper()
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "compute"},
		Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: resource.MustParse(amount)}}}
	createIn(member, quota)
	Eventually(func() (corev1.ResourceList, error) {
		err := fleet.Member(member).Client.Get(ctx, client.ObjectKeyFromObject(quota), quota)
		return quota.Status.Used, err
	}).ShouldNot(BeEmpty())
	return quota
}

// denyIn has an admission policy refuse a resource in the spec's namespace of a member, and waits until it does.
func denyIn(member, group, resource, message string, probe client.Object) (allow func()) {
	GinkgoHelper()
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: []string{resource}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "!object.metadata.name.startsWith('web')", Message: message}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: namespace, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}}}
	createIn(member, policy, binding)
	c := fleet.Member(member).Client
	Eventually(func() error { return c.Create(ctx, probe.DeepCopyObject().(client.Object), client.DryRunAll) }).Should(MatchError(ContainSubstring(message)))
	return func() { Expect(c.Delete(ctx, binding)).To(Succeed()) }
}

// plainDeployment is a Deployment that is not Shoal's.
func plainDeployment(name string, replicas int32) *appsv1.Deployment {
	spec := framework.Spec(name, replicas)
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: spec.Template.Labels},
		Spec: appsv1.DeploymentSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template}}
}

// setNodesReady fails all nodes of a member, or brings them back. They come back after the spec at the latest.
func setNodesReady(member string, ready bool) {
	GinkgoHelper()
	for i := range 3 {
		Expect(fleet.Member(member).SetNodeReady(ctx, fmt.Sprintf("%s-%d", member, i), ready)).To(Succeed())
	}
	if !ready {
		DeferCleanup(setNodesReady, member, true)
	}
}

// openGates lets up to n running pods of web in a member become Ready, once that many wait.
func openGates(member string, n int) {
	GinkgoHelper()
	var waiting []framework.Pod
	Eventually(func() int {
		waiting = slices.DeleteFunc(podsOf("web"), func(p framework.Pod) bool {
			return p.Member != member || p.Ready() || p.Status.Phase != corev1.PodRunning || p.DeletionTimestamp != nil
		})
		return len(waiting)
	}).Should(BeNumerically(">=", n))
	for _, pod := range waiting[:n] {
		Expect(fleet.Member(member).SetPodReady(ctx, namespace, pod.Name, true)).To(Succeed())
	}
}

func taint(member, key string, effect corev1.TaintEffect) {
	GinkgoHelper()
	editMember(member, func(spec *v1.MemberClusterSpec) {
		spec.Taints = append(spec.Taints, corev1.Taint{Key: key, Effect: effect})
	})
}

func untaint(member string) {
	GinkgoHelper()
	editMember(member, func(spec *v1.MemberClusterSpec) { spec.Taints = nil })
}
