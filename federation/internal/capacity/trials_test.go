package capacity

import (
	"fmt"
	"math/rand/v2"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// trial is one template in a namespace of its own.
type trial struct {
	rng  *rand.Rand
	name string
	pod  *corev1.Pod
	// policyVersion are the namespace's quotas and limit ranges, and neighbours its other pods.
	policyVersion []client.Object
	neighbours    []*corev1.Pod
	// victims run in another namespace for the length of the trial.
	victims []*corev1.Pod
}

func (t *trial) between(low, high int) int { return low + t.rng.IntN(high-low+1) }

func (t *trial) cpu(low, high int) string { return fmt.Sprintf("cpu=%dm", t.between(low, high)) }

func (t *trial) change(changes ...podChange) {
	for _, change := range changes {
		change(t.pod)
	}
}

func (t *trial) requests(requests, limits string) {
	t.pod.Spec.Containers[0].Resources = newContainer("", requests, limits).Resources
}

func (t *trial) rule(policyVersion ...client.Object) {
	t.policyVersion = append(t.policyVersion, policyVersion...)
}

func (t *trial) neighbour(requests string, changes ...podChange) {
	t.neighbours = append(t.neighbours, newPod(WorkloadKey{}, fmt.Sprint("neighbour-", len(t.neighbours)), "n0", requests, changes...))
}

func (t *trial) fewPods() string { return fmt.Sprint("pods=", t.between(2, 3)) }

// addVictims makes each victim larger than the template, so that each changes the count.
func (t *trial) addVictims() {
	t.requests(t.cpu(1000, 1200), "")
	for i, class := range []string{"low", "lowest", "low", "lowest"} {
		t.victims = append(t.victims, newPod(WorkloadKey{}, fmt.Sprint("victim-", i), fmt.Sprint("n", i), t.cpu(1200, 1900), ofClass(class)))
	}
}

type feature struct {
	name  string
	apply func(*trial)
}

var sizeFeatures = []feature{
	{"cpu", func(*trial) {}},
	{"memory", func(t *trial) { t.requests(fmt.Sprintf("cpu=100m memory=%dMi", t.between(3000, 7000)), "") }},
	{"ephemeral storage", func(t *trial) { t.requests(fmt.Sprintf("cpu=100m ephemeral-storage=%dG", t.between(20, 50)), "") }},
	{"limits only", func(t *trial) { t.requests("", t.cpu(1100, 2500)) }},
	{"GPUs", func(t *trial) { t.requests("cpu=100m", fmt.Sprint("example.com/gpu=", t.between(1, 2))) }},
	{"huge pages", func(t *trial) { t.requests("cpu=100m", "hugepages-2Mi=64Mi") }},
	{"pod slots", func(t *trial) { t.requests("cpu=1m", "") }},
	{"two containers", func(t *trial) {
		t.pod.Spec.Containers = append(t.pod.Spec.Containers, newContainer("second", "", t.cpu(500, 900)))
	}},
	{"init and sidecar containers", func(t *trial) {
		t.requests("cpu=200m", "")
		t.change(withInit("proxy", t.cpu(500, 900), true), withInit("setup", t.cpu(900, 1500), false), withInit("logs", "cpu=100m", true))
	}},
}

// A limit range's defaults may contradict pod-level resources, so these are not mixed with others.
var podLevelFeatures = []feature{
	{"pod-level requests", func(t *trial) { t.requests("cpu=100m", ""); t.change(podLevel(t.cpu(1100, 2500), "")) }},
	{"pod-level limits", func(t *trial) { t.requests("cpu=700m", ""); t.change(podLevel("", "cpu=4 memory=3Gi")) }},
	{"pod-level limits in a quota", func(t *trial) {
		t.requests("", "")
		t.change(podLevel("", "cpu=1"))
		t.rule(newResourceQuota("limits.cpu=4 requests.memory=1Gi"))
	}},
}

var placeFeatures = []feature{
	{"a node selector", func(t *trial) { t.change(selecting("a")) }},
	{"node affinity", func(t *trial) {
		t.change(requiring(labelTerm("zone", corev1.NodeSelectorOpNotIn, "a", "b"), nameTerm("n1")))
	}},
	{"numeric node affinity", func(t *trial) {
		t.change(requiring(labelTerm("rank", corev1.NodeSelectorOpGt, fmt.Sprint(t.between(1, 4)))))
	}},
	{"a toleration", func(t *trial) {
		t.pod.Spec.Tolerations = []corev1.Toleration{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	}},
	{"a tolerated cordon", func(t *trial) {
		t.pod.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists}}
	}},
	{"a host port", func(t *trial) { t.change(port80) }},
	{"a host port on one address", func(t *trial) { t.change(listening(corev1.ContainerPort{HostPort: 80, HostIP: "10.0.0.2"})) }},
	{"a UDP host port", func(t *trial) { t.change(listening(corev1.ContainerPort{HostPort: 80, Protocol: corev1.ProtocolUDP})) }},
	{"the host's network", func(t *trial) {
		t.change(listening(corev1.ContainerPort{ContainerPort: 80}))
		t.pod.Spec.HostNetwork = true
	}},
	{"one per node", func(t *trial) { t.change(apartBy(corev1.LabelHostname)) }},
	{"one per zone", func(t *trial) { t.change(apartBy("zone")) }},
	{"a runtime class", func(t *trial) { t.change(runtimeOf("sandboxed")) }},
}

var preemptionFeatures = []feature{
	{"no right to preempt", func(t *trial) { t.addVictims(); t.change(ofClass("meek")) }},
	{"preemption", func(t *trial) { t.addVictims() }},
	{"preemption by a low priority", func(t *trial) { t.addVictims(); t.change(ofClass("low")) }},
}

var namespaceFeatures = []feature{
	{"a quota on requests", func(t *trial) { t.rule(newResourceQuota("requests." + t.cpu(4000, 7000))); t.neighbour("cpu=300m") }},
	{"a quota on pods", func(t *trial) { t.rule(newResourceQuota("count/" + t.fewPods())); t.neighbour("") }},
	{"a quota on GPUs and storage", func(t *trial) {
		t.rule(newResourceQuota("requests.example.com/gpu=3 requests.ephemeral-storage=120G hugepages-2Mi=130Mi"))
	}},
	{"a quota that demands a request", func(t *trial) { t.rule(newResourceQuota("memory=20Gi")) }},
	{"a quota on default limits", func(t *trial) {
		t.rule(newResourceQuota("limits."+t.cpu(9000, 20000)), newLimitRange(corev1.LimitRangeItem{Default: resources("cpu=3")}))
	}},
	{"default requests", func(t *trial) { t.rule(newLimitRange(corev1.LimitRangeItem{DefaultRequest: resources("memory=7Gi")})) }},
	{"a default limit below the request", func(t *trial) { t.rule(newLimitRange(corev1.LimitRangeItem{Default: resources("cpu=1")})) }},
	{"a minimum", func(t *trial) { t.rule(newLimitRange(corev1.LimitRangeItem{Min: resources("cpu=2600m")})) }},
	{"a maximum", func(t *trial) { t.rule(newLimitRange(corev1.LimitRangeItem{Max: resources("memory=5Gi")})) }},
	{"a maximum per pod", func(t *trial) {
		t.rule(newLimitRange(corev1.LimitRangeItem{Type: corev1.LimitTypePod, Max: resources("cpu=2")}))
	}},
	{"a ratio", func(t *trial) {
		t.rule(newLimitRange(corev1.LimitRangeItem{Default: resources("cpu=5"), MaxLimitRequestRatio: resources("cpu=1900m"), DefaultRequest: resources("cpu=3")}))
	}},
	{"scope BestEffort", func(t *trial) { t.rule(newResourceQuota(t.fewPods(), corev1.ResourceQuotaScopeBestEffort)) }},
	{"scope NotBestEffort", func(t *trial) {
		t.rule(newResourceQuota(t.fewPods(), corev1.ResourceQuotaScopeNotBestEffort))
		t.neighbour("")
		t.neighbour("memory=1Mi")
	}},
	{"scope Terminating", func(t *trial) { t.rule(newResourceQuota(t.fewPods(), corev1.ResourceQuotaScopeTerminating)) }},
	{"scope NotTerminating", func(t *trial) {
		t.rule(newResourceQuota(t.fewPods(), corev1.ResourceQuotaScopeNotTerminating))
		t.neighbour("", func(p *corev1.Pod) { p.Spec.ActiveDeadlineSeconds = new(int64(3600)) })
	}},
	{"scope PriorityClass In", func(t *trial) {
		t.rule(newClassQuota(t.fewPods(), corev1.ScopeSelectorOpIn, "usual"))
		t.neighbour("", ofClass("meek"))
	}},
	{"scope PriorityClass NotIn", func(t *trial) { t.rule(newClassQuota(t.fewPods(), corev1.ScopeSelectorOpNotIn, "usual")) }},
	{"scope CrossNamespacePodAffinity", func(t *trial) {
		t.rule(newResourceQuota("pods=1", corev1.ResourceQuotaScopeCrossNamespacePodAffinity))
		t.change(apartBy(corev1.LabelHostname, "elsewhere"))
	}},
}

// newTrials tries each feature alone, and then each size with some placement and some rule.
func newTrials(seed uint64) (trials []*trial) {
	rng := rand.New(rand.NewPCG(seed, 0))
	add := func(features ...feature) {
		t := &trial{rng: rng}
		t.pod = newPod(WorkloadKey{Name: "subject"}, "", "", t.cpu(1100, 2500))
		t.pod.Namespace = fmt.Sprint("trial-", len(trials))
		var names []string
		for _, f := range features {
			f.apply(t)
			names = append(names, f.name)
		}
		t.name = strings.Join(names, ", ")
		trials = append(trials, t)
	}
	for _, features := range [][]feature{sizeFeatures, podLevelFeatures, placeFeatures, preemptionFeatures, namespaceFeatures} {
		for _, f := range features {
			add(f)
		}
	}
	add(sizeFeatures[4], namespaceFeatures[2])
	for _, size := range sizeFeatures {
		add(size, placeFeatures[rng.IntN(len(placeFeatures))], namespaceFeatures[rng.IntN(len(namespaceFeatures))])
	}
	return trials
}
