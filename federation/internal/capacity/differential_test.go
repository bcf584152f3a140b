package capacity

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/test/framework/sandbox"
)

var differentialSeed = flag.Uint64("differential.seed", 1, "seed of the nodes and pods that the real scheduler is given")

func TestAgainstKubernetes(t *testing.T) {
	RegisterFailHandler(ginkgo.Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	ginkgo.RunSpecs(t, "Predicted room")
}

// realMember is a cluster, and a cache that is brought up to date by full lists.
type realMember struct {
	*sandbox.Cluster
	cache *Cache
}

var _ = ginkgo.Describe("The real scheduler and admission", ginkgo.Ordered, ginkgo.ContinueOnFailure, func() {
	m := &realMember{cache: NewCache(Listener{})}
	trials := newTrials(*differentialSeed)

	ginkgo.BeforeAll(func(ctx context.Context) {
		fleet, err := sandbox.Start(ctx, sandbox.Options{Members: []sandbox.ClusterOptions{{Name: "east"}}, Progress: ginkgo.GinkgoWriter})
		Expect(err).NotTo(HaveOccurred())
		ginkgo.DeferCleanup(fleet.Stop)
		m.Cluster = fleet.Member("east")
		m.addRules(ctx, trials)
		m.addNodes(ctx, rand.New(rand.NewPCG(*differentialSeed, 1)))
	})

	for _, t := range trials {
		ginkgo.It("run as many pods as predicted with "+t.name, func(ctx context.Context) {
			namespace := t.pod.Namespace
			ginkgo.DeferCleanup(m.deletePods, namespace)
			for _, p := range t.neighbours {
				m.create(ctx, namespace, p)
			}
			for _, p := range t.victims {
				m.create(ctx, metav1.NamespacePublic, p)
			}
			if len(t.victims) > 0 {
				ginkgo.DeferCleanup(m.deletePods, metav1.NamespacePublic)
			}

			q := Query{WorkloadKey: WorkloadKey{kinds.ReplicaSet, namespace, "subject"}, Requirements: requirementsOf(t.pod)}
			m.readPods(ctx)
			predicted := m.cache.Room(q)
			ginkgo.GinkgoWriter.Printf("predicted: %+v\n", predicted)
			Expect(predicted.Known).To(BeTrue())

			var created int32
			for ; created <= predicted.Free; created++ {
				p := t.pod.DeepCopy()
				p.Name = fmt.Sprint("subject-", created)
				if err := m.Client.Create(ctx, p); err != nil {
					Expect(err).To(Or(Satisfy(apierrors.IsForbidden), Satisfy(apierrors.IsInvalid)))
					Expect(created).To(Equal(predicted.Free), "refused too soon: %v", err)
					Expect(predicted.Bound).To(MatchRegexp("^(quota|limit range) "), "refused: %v", err)
					break
				}
			}
			Eventually(m.outcome).WithArguments(ctx, namespace).Should(Equal(outcome{Bound: predicted.Free, Unschedulable: created - predicted.Free}))

			m.readPods(ctx)
			Expect(m.cache.Room(q)).To(And(HaveField("Held", predicted.Free), HaveField("Free", BeZero())))
		})
	}

	ginkgo.It("leave a Deployment's pods as the analysis tells", func(ctx context.Context) {
		owner := WorkloadKey{kinds.Deployment, metav1.NamespacePublic, "web"}
		p := newPod(WorkloadKey{Name: "web"}, "", "", "cpu=1", apartBy(corev1.LabelHostname))
		p.Namespace, p.Spec.Containers[0].Image = owner.Namespace, sandbox.BrokenImage
		m.readPods(ctx)
		free := m.cache.Room(Query{WorkloadKey: owner, Requirements: requirementsOf(p)}).Free
		m.create(ctx, owner.Namespace, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: owner.Name}, Spec: appsv1.DeploymentSpec{
			Replicas: new(free + 2), Selector: &metav1.LabelSelector{MatchLabels: p.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: p.Labels}, Spec: p.Spec},
		}})
		Eventually(func(g Gomega) {
			m.readPods(ctx)
			pods := m.cache.Pods(owner)
			g.Expect(pods.Bound).To(Equal(free))
			g.Expect(pods.Unschedulable).To(HaveLen(2))
			g.Expect(pods.UnschedulableMessage).To(ContainSubstring("anti-affinity"))
			g.Expect(pods.Failure).To(MatchRegexp("^web-.*: ImagePullBackOff: Back-off pulling image"))
		}).Should(Succeed())
	})
})

func (m *realMember) create(ctx context.Context, namespace string, object client.Object) {
	ginkgo.GinkgoHelper()
	object.SetNamespace(namespace)
	Expect(m.Client.Create(ctx, object)).To(Succeed())
}

func (m *realMember) deletePods(ctx context.Context, namespace string) error {
	return m.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace), client.GracePeriodSeconds(0))
}

// addRules makes every trial's rules at the start, so that admission's caches have them in good time.
func (m *realMember) addRules(ctx context.Context, trials []*trial) {
	const preempt = corev1.PreemptLowerPriority
	for _, class := range []client.Object{
		newSandboxedRuntime(), newClass("usual", 0, true, preempt), newClass("meek", 0, false, corev1.PreemptNever),
		newClass("low", -1, false, preempt), newClass("lowest", -9, false, preempt),
	} {
		m.create(ctx, "", class)
	}
	for _, t := range trials {
		m.create(ctx, "", &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.pod.Namespace}})
		for _, rule := range t.policyVersion {
			m.create(ctx, t.pod.Namespace, rule)
		}
	}
	Eventually(func(g Gomega) {
		var quotas corev1.ResourceQuotaList
		g.Expect(m.Client.List(ctx, &quotas)).To(Succeed())
		g.Expect(quotas.Items).To(HaveEach(HaveField("Status.Used", Not(BeEmpty()))))
	}).Should(Succeed())
	for _, t := range trials {
		Eventually(m.Client.Get).WithArguments(ctx, client.ObjectKey{Namespace: t.pod.Namespace, Name: "default"}, &corev1.ServiceAccount{}).Should(Succeed())
	}
	read(ctx, m, &corev1.ResourceQuotaList{}, m.cache.QuotaSink())
	read(ctx, m, &corev1.LimitRangeList{}, m.cache.LimitRangeSink())
	read(ctx, m, &schedulingv1.PriorityClassList{}, m.cache.PriorityClassSink())
	read(ctx, m, &nodev1.RuntimeClassList{}, m.cache.RuntimeClassSink())
}

// addNodes makes five open nodes, three tainted in different ways, one cordoned and one down, each with some pods.
func (m *realMember) addNodes(ctx context.Context, rng *rand.Rand) {
	t := &trial{rng: rng}
	effects := map[int]corev1.TaintEffect{5: corev1.TaintEffectPreferNoSchedule, 6: corev1.TaintEffectNoSchedule, 7: corev1.TaintEffectNoExecute}
	residents := [][]podChange{
		{port80}, {listening(corev1.ContainerPort{HostPort: 80, HostIP: "10.0.0.1"})}, {withInit("proxy", "cpu=400m", true)},
		{podLevel("cpu=1", "")}, {withInit("setup", "cpu=1", false)},
	}
	for i := range 10 {
		node := sandbox.Node{Name: fmt.Sprint("n", i), CPU: t.between(3, 6), Labels: map[string]string{"rank": fmt.Sprint(i)}}
		node.Resources = resources(fmt.Sprintf("pods=%d memory=%dGi ephemeral-storage=%dG example.com/gpu=%d hugepages-2Mi=%dMi",
			t.between(6, 8), t.between(8, 20), t.between(40, 100), t.between(0, 3), 50*t.between(0, 3)))
		if i != 2 {
			node.Labels["zone"] = []string{"a", "b", "c"}[i%3]
		}
		if effect, found := effects[i]; found {
			node.Taints = []corev1.Taint{{Key: "dedicated", Effect: effect}}
		}
		Expect(m.AddNode(ctx, node)).To(Succeed())
		m.create(ctx, metav1.NamespaceDefault, newPod(WorkloadKey{}, "resident-"+node.Name, node.Name,
			fmt.Sprintf("%s memory=%dMi", t.cpu(100, 700), t.between(100, 3000)), residents[i%len(residents)]...))
	}
	Expect(m.Client.Patch(ctx, newNode("n8", ""), client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"unschedulable":true}}`)))).To(Succeed())
	Expect(m.SetNodeReady(ctx, "n9", false)).To(Succeed())

	// The scheduler hears of nodes in order, so once it knows this one it knows all of the above.
	Expect(m.AddNode(ctx, sandbox.Node{Name: "last", Resources: resources("pods=1")})).To(Succeed())
	m.create(ctx, metav1.NamespaceSystem, newPod(WorkloadKey{Name: "subject"}, "probe", "", "", requiring(nameTerm("last"))))
	Eventually(m.outcome).WithArguments(ctx, metav1.NamespaceSystem).Should(Equal(outcome{Bound: 1}))
	read(ctx, m, &corev1.NodeList{}, m.cache.NodeSink())
}

func read[T any](ctx context.Context, m *realMember, list client.ObjectList, sink Sink[T]) {
	ginkgo.GinkgoHelper()
	Expect(m.Client.List(ctx, list)).To(Succeed())
	defer sink.Relist()()
	Expect(meta.EachListItem(list, func(item runtime.Object) error {
		if p, isPod := item.(*corev1.Pod); isPod && p.Labels["app"] == "subject" {
			// The trials make their own pods, to see each refusal, and a real owner would interfere.
			ownBy(p, WorkloadKey{kinds.ReplicaSet, p.Namespace, "subject"})
		}
		sink.Put(item.(T))
		return nil
	})).To(Succeed())
}

func (m *realMember) readPods(ctx context.Context) {
	read(ctx, m, &corev1.PodList{}, m.cache.PodSink())
}

type outcome struct{ Bound, Unschedulable, Undecided int32 }

func (m *realMember) outcome(ctx context.Context, namespace string) (outcome, error) {
	var pods corev1.PodList
	var o outcome
	err := m.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{"app": "subject"})
	for _, p := range pods.Items {
		rejected := slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
		switch {
		case p.Spec.NodeName != "":
			o.Bound++
		case rejected && p.Status.NominatedNodeName == "":
			o.Unschedulable++
		default:
			o.Undecided++
		}
	}
	return o, err
}
