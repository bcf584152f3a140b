package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

// restoreSet imitates a restore of the member's etcd. The managed fields go back too, or Shoal would see drift.
func restoreSet(member string, backup *appsv1.StatefulSet) {
	GinkgoHelper()
	c := fleet.Member(member).Client
	change := func(edit func(*appsv1.StatefulSet)) {
		GinkgoHelper()
		Expect(retry.RetryOnConflict(retry.DefaultRetry, func() error {
			set := &appsv1.StatefulSet{}
			if err := c.Get(ctx, client.ObjectKeyFromObject(backup), set); err != nil {
				return err
			}
			edit(set)
			return c.Update(ctx, set)
		})).To(Succeed())
	}
	change(func(set *appsv1.StatefulSet) { set.Spec, set.Annotations = backup.Spec, backup.Annotations })
	// An update takes over the fields that it changes, so their owners are put back by one that changes none.
	change(func(set *appsv1.StatefulSet) { set.ManagedFields = backup.ManagedFields })
}

var _ = Describe("A member restored from a backup", func() {
	It("stops the ordinals that have moved since, and leaves the host's record as it is", func() {
		db := framework.StatefulSet(namespace, "db", 4)
		db.Spec.Placement = v1.Placement{Clusters: framework.On("a", "b")}
		db.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
			WhenScaled: appsv1.DeletePersistentVolumeClaimRetentionPolicyType}
		create(db)
		settle(db, "2/2/0")
		backup := &appsv1.StatefulSet{}
		Expect(fleet.Member("b").Client.Get(ctx, client.ObjectKeyFromObject(db), backup)).To(Succeed())

		By("moving b's ordinals to a")
		Expect(shoal("move", "db", "--from", "b", "--to", "a", "--replicas", "2")).Error().NotTo(HaveOccurred())
		settle(db, "4/0/0")
		inA, kept := podUIDs("db", "a"), claims()

		By("restoring b while it is cut off")
		fleet.Member("b").Link.Refuse()
		Eventually(statusOf(db)).Should(haveShare("b", v1.ReasonUnknown))
		restoreSet("b", backup)
		Eventually(ordinals).Should(Equal("a0 a1 a2 a3 b2 b3"))

		By("letting b return")
		fleet.Member("b").Link.Heal()
		settle(db, "4/0/0")
		Expect(podUIDs("db", "a")).To(ConsistOf(inA))
		Expect(statusOf(db)()).To(HaveField("Clusters", ConsistOf(
			And(HaveField("Name", "a"), HaveField("Ordinals", Equal(&v1.OrdinalRange{Count: 4}))),
			And(HaveField("Name", "b"), HaveField("Ordinals", BeNil()), HaveField("Drift", BeNil())),
		)))
		Consistently(claims).Should(ContainElements(kept))
	})
})
