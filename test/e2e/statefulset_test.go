package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// ordinals polls for the Ready pods of db, as "a0 a1 b2".
func ordinals() string {
	var names []string
	for _, pod := range podsOf("db") {
		if pod.Ready() {
			names = append(names, pod.Member+strings.TrimPrefix(pod.Name, "db-"))
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// claims lists the spec's volume claims that are not being deleted, as "member/name/UID".
func claims() (names []string) {
	for _, member := range fleet.Members {
		list := &corev1.PersistentVolumeClaimList{}
		Expect(member.Client.List(ctx, list, client.InNamespace(namespace))).To(Succeed())
		for _, claim := range list.Items {
			if claim.DeletionTimestamp == nil {
				names = append(names, fmt.Sprintf("%s/%s/%s", member.Name, claim.Name, claim.UID))
			}
		}
	}
	return names
}

var _ = Describe("StatefulSets", func() {
	It("runs the sample at 3:2, and scales 5, 7, 4 on the highest ordinals alone", func() {
		applySample("statefulset.yaml")
		db := framework.StatefulSet(namespace, "db", 5)
		Eventually(ordinals).Should(Equal("a0 a1 a2 b3 b4"))
		inA := podUIDs("db", "a")
		scale(db, 7)
		Eventually(ordinals).Should(Equal("a0 a1 a2 b3 b4 b5 b6"))
		scale(db, 4)
		settle(db, "3/1/0")
		Expect(ordinals()).To(Equal("a0 a1 a2 b3"))
		Expect(podUIDs("db", "a")).To(ConsistOf(inA))
	})

	It("never runs an ordinal twice nor deletes a claim, through scaling, a rollout, a partition, a fence and kills", func() {
		var fenced atomic.Bool
		var twice sync.Map
		watchPods().Each(func(all []framework.Pod) {
			where := map[string]string{}
			for _, pod := range all {
				if pod.Member == "a" && fenced.Load() {
					continue
				}
				if other, seen := where[pod.Name]; seen && other != pod.Member {
					twice.Store(pod.Name, other+" and "+pod.Member)
				}
				where[pod.Name] = pod.Member
			}
		})
		db := framework.StatefulSet(namespace, "db", 4)
		db.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
			WhenScaled: appsv1.DeletePersistentVolumeClaimRetentionPolicyType, WhenDeleted: appsv1.DeletePersistentVolumeClaimRetentionPolicyType}
		db.Spec.Placement = v1.Placement{FailoverAfter: duration(time.Second), Clusters: append(framework.On("a", "b"), v1.ClusterEntry{Name: "c", Tier: 1})}
		create(db)
		Eventually(ordinals).Should(ContainSubstring("a1"))
		Expect(fleet.RestartController()).To(Succeed())
		scale(db, 5)
		Eventually(ordinals).Should(Equal("a0 a1 b2 b3 b4"))
		kept, lowest := claims(), lowestReady()

		By("rolling down to a partition, and then the rest, one pod at a time")
		updated := func() (names []string) {
			for _, pod := range podsOf("db") {
				if pod.Spec.Containers[0].Image == nextImage && pod.Ready() {
					names = append(names, pod.Name)
				}
			}
			return names
		}
		edit(db, func() {
			db.Spec.Template.Spec.Containers[0].Image = nextImage
			db.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
		})
		Eventually(updated).Should(ContainElement("db-4"))
		Expect(fleet.RestartController()).To(Succeed())
		Eventually(statusOf(db)).Should(haveCondition(v1.ConditionRollingUpdate, false, "Partitioned"))
		Expect(updated()).To(ConsistOf("db-1", "db-2", "db-3", "db-4"))
		edit(db, func() { db.Spec.UpdateStrategy.RollingUpdate = nil })
		Eventually(statusOf(db)).Should(And(haveCondition(v1.ConditionReady, true), HaveField("UpdatedReplicas", int32(5))))
		Expect(lowest()).To(Equal(4))

		By("cutting a off, which starts its ordinals nowhere else")
		fleet.Member("a").Link.Refuse()
		Eventually(statusOf(db)).Should(haveShare("a", v1.ReasonUnknown, "wait for a fence"))
		Consistently(ordinals, "2s").Should(Equal("a0 a1 b2 b3 b4"))

		By("fencing a, which hands them to the member that adjoins")
		setNodesReady("a", false)
		fenced.Store(true)
		taint("a", v1.TaintFenced, corev1.TaintEffectNoExecute)
		Expect(fleet.RestartController()).To(Succeed())
		Eventually(ordinals).Should(Equal("b0 b1 b2 b3 b4"))

		By("letting a return, to be zeroed before its nodes come back")
		fleet.Member("a").Link.Heal()
		Eventually(func() (*appsv1.StatefulSet, error) {
			set := &appsv1.StatefulSet{}
			return set, fleet.Member("a").Client.Get(ctx, client.ObjectKeyFromObject(db), set)
		}).Should(HaveField("Spec.Replicas", HaveValue(BeZero())))
		setNodesReady("a", true)
		Eventually(func() []string { return podUIDs("db", "a") }).Should(BeEmpty())
		fenced.Store(false)
		untaint("a")
		settle(db, "0/5/0")

		Consistently(claims).Should(ContainElements(kept))
		twice.Range(func(pod, members any) bool {
			Fail(fmt.Sprintf("%s ran in %s", pod, members))
			return false
		})
	})

	It("halts at the first broken pod, and replaces it when the template is put back", func() {
		db := framework.StatefulSet(namespace, "db", 3)
		db.Spec.Rollout.Timeout = duration(2 * time.Second)
		create(db)
		settle(db, "1/1/1")
		setImage(db, sandbox.BrokenImage)
		Eventually(statusOf(db)).Should(haveCondition(v1.ConditionStalled, true, "c was not updated"))
		Eventually(ordinals).Should(Equal("a0 b1"))
		edit(db, func() {
			db.Spec.Template.Spec.Containers[0].Image, db.Spec.Rollout.Timeout = framework.Image, duration(time.Minute)
		})
		settle(db, "1/1/1")
	})

	It("scales down past two pods that are not Ready, where an OrderedReady set alone would wait for ever", func() {
		db := framework.StatefulSet(namespace, "db", 3)
		db.Spec.Placement.Clusters = framework.On("a")
		create(db)
		settle(db, "3/0/0")
		for _, name := range []string{"db-1", "db-2"} {
			Expect(fleet.Member("a").SetPodReady(ctx, namespace, name, false)).To(Succeed())
		}
		Eventually(statusOf(db)).Should(HaveField("ReadyReplicas", int32(1)))
		scale(db, 1)
		Eventually(func() []framework.Pod { return podsOf("db") }).Should(ConsistOf(HaveField("Name", "db-0")))
	})

	It("gives each member a block of its own with firstOrdinal", func() {
		db := framework.StatefulSet(namespace, "db", 6)
		db.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		db.Spec.Placement.Clusters = []v1.ClusterEntry{{Name: "a", FirstOrdinal: new(int32(0))}, {Name: "b", FirstOrdinal: new(int32(2))}}
		create(db)
		Eventually(ordinals).Should(Equal("a0 a1 b2 b3 b4 b5"))
		scale(db, 2)
		Eventually(ordinals).Should(Equal("a0 b2"))
	})
})
