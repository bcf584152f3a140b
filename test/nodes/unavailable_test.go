package nodes_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

// unavailableAfter is longer than a good pod takes to start on a loaded machine.
const unavailableAfter = 15 * time.Second

func impatient(w *v1.FleetDeployment) *v1.FleetDeployment {
	w.Spec.Placement.UnavailableAfter = duration(unavailableAfter)
	return w
}

// runtimeClassMissingInA makes a RuntimeClass that works in b, while a's containerd lacks its handler.
func runtimeClassMissingInA() *string {
	GinkgoHelper()
	for member, handler := range map[string]string{"a": "missing", "b": "runc"} {
		Expect(fleet.Member(member).Client.Create(ctx, &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Handler: handler})).To(Succeed())
	}
	return new(namespace)
}

// recordPods records the names of all of a workload's pods that are not terminating.
func recordPods(w v1.Workload) func() []string {
	GinkgoHelper()
	return record(w, func(pods []framework.Pod) string { return strings.Join(names(notTerminating(pods)), " ") })
}

// awaitPods waits until a and b each have one pod of the workload, Ready or not.
func awaitPods(w v1.Workload) {
	GinkgoHelper()
	Eventually(func() string { return fmt.Sprintf("%d/%d", len(podsIn(w, "a")), len(podsIn(w, "b"))) }).Should(Equal("1/1"))
}

var _ = Describe("Replicas that stay unavailable", func() {
	It("leave the one member that cannot run them, replacements first, and return when it can", func() {
		image := serverImage("only-in-b", []string{"b"})
		pull, sandbox := deployment("pull", 2, inAB), deployment("sandbox", 2, inAB)
		container(pull).Image = image.Name
		podSpec(sandbox).RuntimeClassName = runtimeClassMissingInA()
		causes := map[*v1.FleetDeployment]string{
			pull: pullWords, sandbox: sandboxWords,
			deployment("crash", 2, inAB, "-only-on=a-", "-crash-after=1ms"): crashWords,
			deployment("probe", 2, inAB, "-only-on=a-", "-unready"):         probeWords,
		}
		early := map[*v1.FleetDeployment]func() []bool{}
		for w := range causes {
			create(impatient(w))
		}
		for w := range causes {
			awaitPods(w)
			early[w] = recordEarlyRemovals(w, 1)
		}
		calls := startTraffic(pull)

		for w, words := range causes {
			Eventually(statusOf(w)).Should(haveShare("a", "Unavailable: .*"+words), w.Name)
			settle(w, "0/2/0")
			Expect(early[w]()).To(Equal([]bool{false}), "%s left a before its replacement was Ready", w.Name)
		}
		Eventually(calls.answering).Should(Equal("0/2/0"))

		By("giving a the image")
		readyCounts := recordReady(pull)
		Expect(fleet.Member("a").Import(ctx, image)).To(Succeed())
		settle(pull, "1/1/0")
		Eventually(statusOf(pull)).Should(And(haveShare("a", "Weight: "), haveShare("b", "Weight: ")))
		Eventually(calls.answering).Should(Equal("1/1/0"))
		Expect(readyCounts()).To(Equal([]int{2, 3, 2}))
		Expect(calls.failed(inAB...)).To(BeEmpty())
	})

	It("stay where they are if the image is broken everywhere, or while a startup probe allows their slow start", func() {
		broken := impatient(deployment("broken", 2, inAB))
		container(broken).Image = serverImage("nowhere", nil).Name
		// b's pod is available all along, so only the startup probe keeps a's from being replaced.
		slow := impatient(deployment("slow", 2, inAB, "-only-on=a-", "-start-after="+(2*unavailableAfter).String()))
		container(slow).StartupProbe = probe(120)
		create(broken, slow)
		awaitPods(broken)
		awaitPods(slow)
		brokenPods, slowPods := recordPods(broken), recordPods(slow)

		Eventually(layout(slow)).Should(Equal("0/1/0"))
		Eventually(statusOf(broken)).Should(haveCondition(v1.ConditionStalled, "True Unavailable: .*"+pullWords))
		Expect(statusOf(slow)()).To(haveCondition(v1.ConditionStalled, "False"))
		settle(slow, "1/1/0")
		Expect(slowPods()).To(HaveLen(1), "the slow workload's pods changed")
		Expect(brokenPods()).To(HaveLen(1), "the broken workload's pods changed")
	})
})
