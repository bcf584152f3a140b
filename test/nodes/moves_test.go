package nodes_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

var _ = Describe("Moves", func() {
	It("drains a member with no dip, and says so only once its slow pods have stopped", func() {
		web := deployment("web", 4, inAB, "-stop-after=10s")
		create(web)
		settle(web, "2/2/0")
		calls, old, readyCounts := startTraffic(web), podsIn(web, "a"), recordReady(web)
		Expect(routesTo(old)).To(HaveLen(2))

		DeferCleanup(func() { run("undrain", "a") })
		Expect(run("drain", "a", "--timeout=2m")).To(ContainSubstring("drained"))
		// The kubelet marks a pod Succeeded once it has stopped, and deletes the object a moment later.
		Expect(names(where(podsIn(web, "a"), func(pod framework.Pod) bool { return pod.Status.Phase != corev1.PodSucceeded }))).To(BeEmpty())
		Expect(routesTo(old)).To(BeEmpty())
		Eventually(calls.answering).Should(Equal("0/4/0"))
		Expect(slices.Min(readyCounts())).To(Equal(4))
		Expect(calls.failed(inAB...)).To(BeEmpty())
	})

	It("lets kubectl drain a node under a budget that was written for the whole workload", func() {
		web := deployment("web", 6, inABC)
		web.Spec.Dependencies.Include = []v1.ObjectRef{{Kind: "PodDisruptionBudget", Name: "web"}}
		create(&policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"},
			Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(4)), Selector: web.Spec.Selector}}, web)
		settle(web, "2/2/2")
		calls, readyCounts, c := startTraffic(web), recordReady(web), fleet.Member("c")
		node := podsIn(web, "c")[0].Spec.NodeName

		DeferCleanup(func() { Expect(c.Kubectl(ctx, "uncordon", node)).Error().NotTo(HaveOccurred()) })
		Expect(c.Kubectl(ctx, "drain", node, "--pod-selector=app=web", "--timeout=2m")).To(ContainSubstring("drained"))
		settle(web, "2/2/2")
		Expect(podsIn(web, "c")).To(HaveEach(HaveField("Spec.NodeName", Not(Equal(node)))))
		Expect(slices.Min(readyCounts())).To(BeNumerically(">=", 5))
		Expect(calls.failed(inAB...)).To(BeEmpty())
	})

	It("moves a pod to another node, starting the new one first", func() {
		web := deployment("web", 1, []string{"c"}, "-start-after=2s")
		create(web)
		settle(web, "0/0/1")
		calls, old, readyCounts := startTraffic(web), podsIn(web, "c")[0], recordReady(web)
		target := map[string]string{"c-0": "c-1", "c-1": "c-0"}[old.Spec.NodeName]

		Expect(run("move", "pod/"+old.Name, "--from=c", "--to-node="+target, "--timeout=2m")).To(ContainSubstring("Succeeded"))
		settle(web, "0/0/1")
		moved := podsIn(web, "c")[0]
		Expect(moved.Spec.NodeName).To(Equal(target))
		Expect(get(moved.Status.PodIP)).To(Equal(moved.Name + " 1"))
		Expect(slices.Min(readyCounts())).To(Equal(1))
		Expect(calls.failed("c")).To(BeEmpty())
	})

	It("hands an ordinal over only after its slow shutdown, and finds its volume again on the way back", func() {
		const shutdown = 6 * time.Second
		db := runServer(framework.StatefulSet(namespace, "db", 3), nil, "-stop-after="+shutdown.String(), "-journal=/data/journal")
		db.Spec.Placement.Clusters = append(db.Spec.Placement.Clusters, framework.Weighted("a", 2), framework.Weighted("b", 1))
		container(db).VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
		addVolume("a", "db-0")
		addVolume("b", "db-2")
		volumeInA, volumeInB := addVolume("a", "db-1"), addVolume("b", "db-1")
		create(db)
		settle(db, "2/1/0")
		calls := startTraffic(db)
		homes := record(db, func(pods []framework.Pod) string {
			return strings.Join(names(where(pods, func(pod framework.Pod) bool { return pod.Name == "db-1" })), " ")
		})

		began := time.Now()
		run("move", "db", "--from=a", "--to=b", "--strategy=StopFirst", "--timeout=2m")
		settle(db, "1/2/0")
		run("move", "db", "--from=b", "--to=a", "--strategy=StopFirst", "--timeout=2m")
		settle(db, "2/1/0")
		Expect(homes()).To(Equal([]string{"a/db-1", "", "b/db-1", "", "a/db-1"}))

		// The processes' own words, by one clock.
		journal := append(readJournal("a", volumeInA), readJournal("b", volumeInB)...)
		slices.SortFunc(journal, func(x, y journalEntry) int { return x.Time.Compare(y.Time) })
		Expect(journal).To(HaveExactElements(
			HaveField("Event", "started in a"),
			And(HaveField("Event", "stopped in a"), HaveField("Time", BeTemporally(">", began.Add(shutdown)))),
			HaveField("Event", "started in b"), HaveField("Event", "stopped in b"), HaveField("Event", "started in a")))
		Expect(calls.failed(inAB...)).To(BeEmpty())
	})
})

// routesTo asks the pods' nodes for their routes to them. A node has one for as long as the pod has a network.
func routesTo(pods []framework.Pod) (routes []string) {
	GinkgoHelper()
	for _, pod := range pods {
		out, err := fleet.Member(pod.Member).Node(pod.Spec.NodeName).Command(ctx, "ip", "route", "show", pod.Status.PodIP).Output()
		Expect(err).NotTo(HaveOccurred())
		routes = slices.AppendSeq(routes, strings.Lines(string(out)))
	}
	return routes
}

// addVolume makes a local volume in a member for a pod's claim "data", and returns its folder.
func addVolume(member, pod string) string {
	GinkgoHelper()
	dir, err := fleet.Member(member).Nodes[0].AddVolume(ctx, namespace, "data-"+pod)
	Expect(err).NotTo(HaveOccurred())
	return dir
}

type journalEntry struct {
	Event string
	Time  time.Time
}

func readJournal(member, volume string) (entries []journalEntry) {
	GinkgoHelper()
	content, err := os.ReadFile(filepath.Join(volume, "journal"))
	Expect(err).NotTo(HaveOccurred())
	for line := range strings.Lines(string(content)) {
		event, stamp, _ := strings.Cut(strings.TrimSpace(line), " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		Expect(err).NotTo(HaveOccurred())
		entries = append(entries, journalEntry{Event: event + " in " + member, Time: at})
	}
	return entries
}
