package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

const stepLimit = "example.com/steps"

// limitSteps makes the host refuse to record more steps of a Migration than its annotation allows, the end being one.
// That holds the controller at the worst moment for a kill: it has done a step, and has no record of it.
func limitSteps() {
	GinkgoHelper()
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			RuleWithOperations: admissionv1.RuleWithOperations{Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule: admissionv1.Rule{APIGroups: []string{"shoal.dev"}, APIVersions: []string{"v1"}, Resources: []string{"migrations", "migrations/status"}}},
		}}},
		Validations: []admissionv1.Validation{{Expression: `size(object.?status.?steps.orValue([])) + (object.?status.?completionTime.hasValue() ? 1 : 0) <=
			int(object.metadata.?annotations[?'` + stepLimit + `'].orValue('99'))`}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: namespace, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}}}
	create(policy, binding)
	DeferCleanup(func() {
		Expect(fleet.Host.Client.Delete(ctx, binding)).To(Succeed())
		Expect(fleet.Host.Client.Delete(ctx, policy)).To(Succeed())
	})
	Eventually(func() error {
		probe := replicaMigration(framework.Deployment(namespace, "probe", 1), "a", "b")
		probe.Annotations = map[string]string{stepLimit: "-1"}
		return fleet.Host.Client.Create(ctx, probe, client.DryRunAll)
	}).Should(MatchError(ContainSubstring("ValidatingAdmissionPolicy")))
}

var _ = Describe("A Migration", func() {
	It("of any kind carries on, or back, after a kill at each of its steps", func() {
		skipIfShort()
		const (
			surged    = "Checked Created Available HandedOver"
			gated     = "Checked Held Evicted Stopped Created"
			recreated = "Checked Saved Evicted Stopped Created"
			requested = "Checked Requested Started"
		)
		type move struct {
			*v1.Migration
			before framework.Pod
			steps  string
			// cancelAt is the number of steps after which it is deleted, for its replacement is never Ready.
			cancelAt int
			seen     func() (fewestReady, mostPlaced int)
		}
		allowForeignMoves()
		between, ordinals := pinnedTo(framework.Deployment(namespace, "between", 2), "a", "b"), pinnedTo(framework.StatefulSet(namespace, "ordinals", 2), "a", "b")
		betweenBack := neverReady(pinnedTo(framework.Deployment(namespace, "between-back", 2), "a", "b"))
		create(between, ordinals, betweenBack,
			pinnedTo(framework.Deployment(namespace, "surge", 1), "a"), pinnedTo(framework.ReplicaSet(namespace, "surge-set", 1), "a"),
			pinnedTo(framework.Deployment(namespace, "gate", 1), "a"), pinnedTo(framework.ReplicaSet(namespace, "gate-set", 1), "a"),
			pinnedTo(framework.StatefulSet(namespace, "stateful", 1), "a"),
			neverReady(pinnedTo(framework.Deployment(namespace, "surge-back", 1), "a")),
			neverReady(pinnedTo(framework.Deployment(namespace, "gate-back", 1), "a")),
			neverReady(pinnedTo(framework.StatefulSet(namespace, "stateful-back", 1), "a")))
		createIn("a", barePod("surge-bare", framework.Image), barePod("bare", framework.Image), barePod("bare-back", sandbox.GatedImage),
			replicationController("surge-old"), replicationController("gate-old"))
		limitSteps()

		moves := map[string]*move{}
		for _, app := range []struct {
			name     string
			strategy v1.MigrationStrategy
			steps    string
			cancelAt int
		}{
			{"surge", v1.StartFirst, surged, 0},
			{"surge-set", v1.StartFirst, surged, 0},
			{"surge-old", v1.StartFirst, surged, 0},
			{"surge-bare", v1.StartFirst, "Checked Created Available Evicted", 0},
			{"surge-back", v1.StartFirst, "Checked Created Undoing", 2},
			{"gate", v1.StopFirst, gated + " Available", 0},
			{"gate-set", v1.StopFirst, gated + " Available", 0},
			{"gate-old", v1.StopFirst, gated + " Available", 0},
			{"gate-back", v1.StopFirst, gated + " Undoing Restarted", 5},
			{"stateful", v1.StopFirst, recreated + " Available", 0},
			{"stateful-back", v1.StopFirst, recreated + " Undoing Restarted", 5},
			{"bare", v1.StopFirst, recreated + " Available", 0},
			{"bare-back", v1.StopFirst, recreated + " Undoing Restarted", 5},
		} {
			pod := runningPods(app.name, 1)[0]
			moves[app.name] = &move{Migration: podMigration(pod, app.strategy), before: pod, steps: app.steps, cancelAt: app.cancelAt}
		}
		runningPods("between-back", 2)
		for _, w := range []v1.Workload{between, ordinals, betweenBack} {
			settle(w, "1/1/0")
			moves[w.GetName()] = &move{Migration: replicaMigration(w, "a", "b"), steps: requested + " Moved"}
		}
		moves["between-back"].steps, moves["between-back"].cancelAt = requested+" Undoing Undone", 3
		watch := watchPods()
		for app, m := range moves {
			m.seen = podRange(watch, app)
			m.Annotations, m.Finalizers = map[string]string{stepLimit: "0"}, []string{"example.com/keep"}
			create(m.Migration)
			DeferCleanup(func() {
				edit(m.Migration, func() {
					m.Annotations = nil
					m.Finalizers = slices.DeleteFunc(m.Finalizers, func(name string) bool { return name != v1.Finalizer })
				})
			})
		}

		for limit, since, underWay := 0, (time.Time{}), true; underWay; limit++ {
			By(fmt.Sprintf("killing the controller as it does step %d", limit+1))
			Eventually(func(g Gomega) {
				writes, err := fleet.Host.Writes(framework.ControllerUser)
				g.Expect(err).NotTo(HaveOccurred())
				underWay = false
				for _, m := range moves {
					status, err := migrationStatus(m.Migration)()
					g.Expect(err).NotTo(HaveOccurred())
					if status.CompletionTime != nil {
						continue
					}
					underWay = true
					g.Expect(status.Steps).To(HaveLen(limit), m.Name)
					if m.cancelAt > 0 && m.cancelAt == limit {
						g.Expect(fleet.Host.Client.Delete(ctx, m.Migration)).To(Succeed())
					}
					g.Expect(slices.ContainsFunc(writes, func(w sandbox.Write) bool {
						return w.Name == m.Name && w.Code == http.StatusUnprocessableEntity && w.Time.After(since)
					})).To(BeTrue(), "%s: %s", m.Name, status.Message)
				}
			}).WithPolling(200 * time.Millisecond).Should(Succeed())
			if !underWay {
				break
			}
			fleet.Controller.Kill()
			for _, m := range moves {
				edit(m.Migration, func() { m.Annotations[stepLimit] = strconv.Itoa(limit + 1) })
			}
			since = time.Now()
			Expect(fleet.StartController()).To(Succeed())
		}

		for app, m := range moves {
			phase, node := v1.MigrationSucceeded, m.Spec.To.Node
			if m.cancelAt > 0 {
				phase = v1.MigrationFailed
			}
			status := awaitEnd(m.Migration, phase)
			Expect(stepNames(status)).To(Equal(m.steps), app)
			Expect(fmt.Sprintf("%+v", status)).NotTo(ContainSubstring("hunter2"))
			fewestReady, mostPlaced := m.seen()
			if m.before.Pod == nil {
				continue
			}
			if m.cancelAt > 0 {
				node = m.before.Spec.NodeName
			}
			after := runningPods(app, 1)[0]
			Expect(after.Spec.NodeName).To(Equal(node), app)
			Expect(after.Labels).To(Equal(m.before.Labels), app)
			Expect(after.Spec.Containers[0].Env).To(Equal(m.before.Spec.Containers[0].Env), app)
			Eventually(func() []metav1.OwnerReference { return podsOf(app)[0].OwnerReferences }).Should(Equal(m.before.OwnerReferences), app)
			if m.Spec.Strategy == v1.StopFirst {
				Expect(mostPlaced).To(Equal(1), app)
			} else {
				Expect(fewestReady).To(Equal(1), app)
			}
		}
		settle(between, "0/2/0")
		settle(ordinals, "0/2/0")
		settle(betweenBack, "1/1/0")
		fewestReady, _ := moves["between"].seen()
		_, mostPlaced := moves["ordinals"].seen()
		Expect([]int{fewestReady, mostPlaced}).To(Equal([]int{2, 2}))
		Expect(strays()).To(BeEmpty())
	})
})
