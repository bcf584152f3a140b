package render

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// Marks say from what a copy was written.
type Marks struct {
	HostUID        types.UID
	HostGeneration int64
	Fingerprint    string
}

// Intent is a digest of what Copy returns for the step, less the marks and the serial.
func (b *Base) Intent(step scheduler.Step) string {
	return Digest(b.digest, step.Revision, step.Replicas, step.MaxUnavailable, step.FirstOrdinal, step.Partition, step.KeepClaims)
}

// Copy returns what to apply in the member for a step.
func (b *Base) Copy(step scheduler.Step, marks Marks) Manifest {
	m := Manifest(document(b.object))
	m.at("metadata", "labels")[v1.LabelManaged] = "true"
	annotations := m.at("metadata", "annotations")
	annotations[v1.AnnotationHostUID] = string(marks.HostUID)
	annotations[v1.AnnotationHostGeneration] = strconv.FormatInt(marks.HostGeneration, 10)
	annotations[v1.AnnotationFingerprint] = marks.Fingerprint
	annotations[v1.AnnotationSerial] = strconv.FormatInt(step.Serial, 10)
	annotations[v1.AnnotationRevision] = step.Revision
	annotations[v1.AnnotationIntent] = b.Intent(step)

	m.at("spec")["replicas"] = int64(step.Replicas)
	switch object := b.object.(type) {
	case *appsv1.Deployment:
		setStrategy(m, object.Spec.Strategy.Type, step)
	case *appsv1.StatefulSet:
		setOrdinals(m, object.Spec.UpdateStrategy.Type, step)
	}
	return m
}

// Object returns the copy for comparison: its counts and ordinals are zero, and the values of its marks mean nothing.
func (b *Base) Object() *unstructured.Unstructured { return b.Copy(scheduler.Step{}, Marks{}).Object() }

// setStrategy spells out Kubernetes' defaults. An apply clears only what it owned, and a member refuses a change to
// Recreate while a defaulted rollingUpdate remains.
func setStrategy(m Manifest, strategy appsv1.DeploymentStrategyType, step scheduler.Step) {
	if strategy == appsv1.RecreateDeploymentStrategyType {
		delete(m.at("spec", "strategy"), "rollingUpdate")
		return
	}
	if strategy == "" {
		m.at("spec", "strategy")["type"] = string(appsv1.RollingUpdateDeploymentStrategyType)
	}
	rolling := m.at("spec", "strategy", "rollingUpdate")
	for _, bound := range []string{"maxSurge", "maxUnavailable"} {
		if rolling[bound] == nil {
			rolling[bound] = "25%"
		}
	}
	if step.MaxUnavailable > 0 {
		rolling["maxUnavailable"] = int64(step.MaxUnavailable)
	}
}

func setOrdinals(m Manifest, strategy appsv1.StatefulSetUpdateStrategyType, step scheduler.Step) {
	m.at("spec", "ordinals")["start"] = int64(step.FirstOrdinal)
	if strategy != appsv1.OnDeleteStatefulSetStrategyType {
		m.at("spec", "updateStrategy")["type"] = string(appsv1.RollingUpdateStatefulSetStrategyType)
		m.at("spec", "updateStrategy", "rollingUpdate")["partition"] = int64(step.Partition)
	}
	if step.KeepClaims {
		retention := m.at("spec", "persistentVolumeClaimRetentionPolicy")
		retention["whenScaled"] = string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
		retention["whenDeleted"] = string(appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	}
}
