package cluster

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"shoal.dev/shoal/internal/kinds"
)

func TestSummarizeTellsWhetherClaimsAreKept(t *testing.T) {
	for policy, want := range map[*appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy]bool{
		nil: true,
		{WhenScaled: "Retain", WhenDeleted: "Retain"}: true,
		{WhenScaled: "Delete", WhenDeleted: "Retain"}: false,
		{WhenScaled: "Retain", WhenDeleted: "Delete"}: false,
	} {
		set := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{PersistentVolumeClaimRetentionPolicy: policy}}
		if got := Summarize(kinds.OfNative(kinds.StatefulSet), set).KeepsClaims; got != want {
			t.Errorf("%v keeps claims: %t, want %t", policy, got, want)
		}
	}
}
