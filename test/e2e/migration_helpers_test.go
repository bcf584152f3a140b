package e2e_test

import (
	"fmt"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// pinnedTo keeps a workload in the members given, and lets Migrations change its shares.
func pinnedTo[W v1.Workload](w W, members ...string) W {
	w.WorkloadSpec().Placement = v1.Placement{Clusters: framework.On(members...), Rebalance: new(false)}
	return w
}

func barePod(app, image string) *corev1.Pod {
	template := framework.Spec(app, 1).Template
	template.Spec.Containers[0].Image = image
	template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: app, Labels: template.Labels}, Spec: template.Spec}
}

func replicationController(app string) *corev1.ReplicationController {
	return &corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: app},
		Spec: corev1.ReplicationControllerSpec{Replicas: new(int32(1)), Template: new(framework.Spec(app, 1).Template)}}
}

// neverReady gives a workload pods that are Ready only when a spec says so.
func neverReady[W v1.Workload](w W) W {
	w.WorkloadSpec().Template.Spec.Containers[0].Image = sandbox.GatedImage
	return w
}

func disruptionBudget(app string, spec policyv1.PodDisruptionBudgetSpec) *policyv1.PodDisruptionBudget {
	spec.Selector = framework.Spec(app, 1).Selector
	return &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: app}, Spec: spec}
}

func podCount(n int32) *intstr.IntOrString { return new(intstr.FromInt32(n)) }

func allowForeignMoves() {
	GinkgoHelper()
	editMember("a", func(spec *v1.MemberClusterSpec) { spec.AllowForeignPodMoves = true })
}

// runningPods waits until an app has n pods, all Running, and makes them Ready.
func runningPods(app string, n int) (all []framework.Pod) {
	GinkgoHelper()
	Eventually(func() []framework.Pod {
		all = podsOf(app)
		return all
	}).Should(And(HaveLen(n), HaveEach(And(HaveField("Status.Phase", corev1.PodRunning), HaveField("DeletionTimestamp", BeNil())))))
	for _, pod := range all {
		if !pod.Ready() {
			Expect(fleet.Member(pod.Member).SetPodReady(ctx, namespace, pod.Name, true)).To(Succeed())
		}
	}
	return all
}

// nextNode names another node of the pod's member.
func nextNode(pod framework.Pod) string {
	return fmt.Sprintf("%s-%d", pod.Member, (pod.Spec.NodeName[len(pod.Spec.NodeName)-1]-'0'+1)%3)
}

func podMigration(pod framework.Pod, strategy v1.MigrationStrategy) *v1.Migration {
	return &v1.Migration{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: pod.Labels["app"] + "-"}, Spec: v1.MigrationSpec{
		From: v1.MigrationSource{Cluster: pod.Member, Pod: pod.Name}, To: v1.MigrationTarget{Node: nextNode(pod)}, Strategy: strategy}}
}

func replicaMigration(w v1.Workload, from, to string) *v1.Migration {
	return &v1.Migration{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: w.GetName() + "-"}, Spec: v1.MigrationSpec{
		Workload: &v1.WorkloadRef{Kind: w.WorkloadKind(), Name: w.GetName()},
		From:     v1.MigrationSource{Cluster: from}, To: v1.MigrationTarget{Cluster: to}}}
}

func migrationStatus(m *v1.Migration) func() (*v1.MigrationStatus, error) {
	return func() (*v1.MigrationStatus, error) {
		live := &v1.Migration{}
		return &live.Status, fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(m), live)
	}
}

func beInPhase(phase v1.MigrationPhase, words ...string) types.GomegaMatcher {
	want := []types.GomegaMatcher{HaveField("Phase", phase)}
	for _, word := range words {
		want = append(want, HaveField("Message", ContainSubstring(word)))
	}
	return And(want...)
}

// awaitEnd waits until a Migration has ended, which must be in that phase and with the words in its message.
func awaitEnd(m *v1.Migration, phase v1.MigrationPhase, words ...string) (status *v1.MigrationStatus) {
	GinkgoHelper()
	Eventually(func() (_ *v1.MigrationStatus, err error) {
		status, err = migrationStatus(m)()
		return status, err
	}).ShouldNot(HaveField("CompletionTime", BeNil()), m.Name)
	Expect(status).To(beInPhase(phase, words...), m.Name)
	return status
}

func stepNames(status *v1.MigrationStatus) string {
	var names []string
	for _, step := range status.Steps {
		names = append(names, step.Name)
	}
	return strings.Join(names, " ")
}

// strays lists all that a move may leave behind in member a, and on the host's workloads.
func strays() (found []string) {
	marks := func(what string, object any) {
		for _, mark := range []string{"shoal.dev/migration", corev1.PodDeletionCost, v1.AnnotationMove + ":"} {
			if strings.Contains(fmt.Sprint(object), mark) {
				found = append(found, what+" has "+mark)
			}
		}
	}
	a, in := fleet.Member("a").Client, client.InNamespace(namespace)
	for _, pod := range pods() {
		marks(pod.Name, []any{pod.Labels, pod.Annotations, pod.Finalizers, pod.Spec.SchedulingGates})
	}
	secrets, sets, controllers := &corev1.SecretList{}, &appsv1.ReplicaSetList{}, &corev1.ReplicationControllerList{}
	deployments, workloads, statefulSets := &appsv1.DeploymentList{}, &v1.FleetDeploymentList{}, &v1.FleetStatefulSetList{}
	for _, list := range []client.ObjectList{secrets, sets, controllers, deployments} {
		Expect(a.List(ctx, list, in)).To(Succeed())
	}
	Expect(fleet.Host.Client.List(ctx, workloads, in)).To(Succeed())
	Expect(fleet.Host.Client.List(ctx, statefulSets, in)).To(Succeed())
	for _, secret := range secrets.Items {
		found = append(found, "Secret "+secret.Name)
	}
	for _, set := range sets.Items {
		marks(set.Name, set.Spec.Template.Spec.SchedulingGates)
		if revision := set.Annotations["deployment.kubernetes.io/revision"]; revision != "" && revision != "1" {
			found = append(found, set.Name+" is a new revision")
		}
	}
	for _, controller := range controllers.Items {
		marks(controller.Name, controller.Spec.Template.Spec.SchedulingGates)
	}
	for _, d := range deployments.Items {
		if d.Spec.Paused {
			found = append(found, d.Name+" is paused")
		}
	}
	for _, w := range workloads.Items {
		marks(w.Name, w.Annotations)
	}
	for _, w := range statefulSets.Items {
		marks(w.Name, w.Annotations)
	}
	return found
}

// podRange follows an app from now on. It returns the fewest pods that were Ready, and the most that were on a node.
func podRange(watch *framework.PodWatch, app string) func() (fewestReady, mostPlaced int) {
	var mu sync.Mutex
	fewest, most := 1<<30, 0
	watch.Each(func(all []framework.Pod) {
		ready, placed := 0, 0
		for _, pod := range all {
			if pod.Labels["app"] == app && pod.Ready() {
				ready++
			}
			if pod.Labels["app"] == app && pod.Spec.NodeName != "" {
				placed++
			}
		}
		mu.Lock()
		defer mu.Unlock()
		fewest, most = min(fewest, ready), max(most, placed)
	})
	return func() (int, int) {
		mu.Lock()
		defer mu.Unlock()
		return fewest, most
	}
}
