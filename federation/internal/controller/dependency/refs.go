package dependency

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ref names an object within a namespace.
type ref struct {
	kind schema.GroupKind
	name string
}

func (r ref) String() string { return r.kind.Kind + " " + r.name }

func (r ref) compare(other ref) int {
	return cmp.Or(cmp.Compare(r.kind.Kind, other.kind.Kind), cmp.Compare(r.name, other.name), cmp.Compare(r.kind.Group, other.kind.Group))
}

// refOf lets the kinds that are granted out of the box go without an apiVersion.
func refOf(object v1.ObjectRef) ref {
	if object.APIVersion == "" {
		for kind := range builtIn {
			if kind.Kind == object.Kind {
				return ref{kind, object.Name}
			}
		}
	}
	return ref{schema.FromAPIVersionAndKind(object.APIVersion, object.Kind).GroupKind(), object.Name}
}

// everyClustersOwn is true of what Kubernetes makes in each namespace by itself.
func (r ref) everyClustersOwn() bool {
	return r == ref{accountKind, "default"} || r == ref{configMapKind, "kube-root-ca.crt"}
}

// address names an object within a cluster.
type address struct {
	namespace string
	ref
}

// refFinder is told of each reference that its methods find. The pods start without an optional one.
type refFinder func(r ref, optional bool)

func (found refFinder) object(kind schema.GroupKind, name string, optional *bool) {
	if name != "" {
		found(ref{kind, name}, ptr.Deref(optional, false))
	}
}

func (found refFinder) secret(reference *corev1.LocalObjectReference) {
	if reference != nil {
		found.object(secretKind, reference.Name, nil)
	}
}

// pod finds all that a pod names in its namespace, some of it more than once.
func (found refFinder) pod(spec *corev1.PodSpec) {
	found.object(accountKind, cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount), nil)
	found.object(serviceKind, spec.Subdomain, new(true))
	for i := range spec.ImagePullSecrets {
		found.secret(&spec.ImagePullSecrets[i])
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			found.environment(containers[i].Env, containers[i].EnvFrom)
		}
	}
	for i := range spec.EphemeralContainers {
		found.environment(spec.EphemeralContainers[i].Env, spec.EphemeralContainers[i].EnvFrom)
	}
	for i := range spec.Volumes {
		found.volume(&spec.Volumes[i].VolumeSource)
	}
	for _, claim := range spec.ResourceClaims {
		found.object(deviceClaimKind, ptr.Deref(claim.ResourceClaimName, ""), nil)
		found.object(deviceTemplateKind, ptr.Deref(claim.ResourceClaimTemplateName, ""), nil)
	}
}

func (found refFinder) environment(variables []corev1.EnvVar, sources []corev1.EnvFromSource) {
	for _, variable := range variables {
		if variable.ValueFrom == nil {
			continue
		}
		if key := variable.ValueFrom.ConfigMapKeyRef; key != nil {
			found.object(configMapKind, key.Name, key.Optional)
		}
		if key := variable.ValueFrom.SecretKeyRef; key != nil {
			found.object(secretKind, key.Name, key.Optional)
		}
	}
	for _, source := range sources {
		if whole := source.ConfigMapRef; whole != nil {
			found.object(configMapKind, whole.Name, whole.Optional)
		}
		if whole := source.SecretRef; whole != nil {
			found.object(secretKind, whole.Name, whole.Optional)
		}
	}
}

func (found refFinder) volume(v *corev1.VolumeSource) {
	switch {
	case v.ConfigMap != nil:
		found.object(configMapKind, v.ConfigMap.Name, v.ConfigMap.Optional)
	case v.Secret != nil:
		found.object(secretKind, v.Secret.SecretName, v.Secret.Optional)
	case v.PersistentVolumeClaim != nil:
		found.object(claimKind, v.PersistentVolumeClaim.ClaimName, nil)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if source.ConfigMap != nil {
				found.object(configMapKind, source.ConfigMap.Name, source.ConfigMap.Optional)
			}
			if source.Secret != nil {
				found.object(secretKind, source.Secret.Name, source.Secret.Optional)
			}
		}
	case v.CSI != nil:
		found.secret(v.CSI.NodePublishSecretRef)
	case v.AzureFile != nil:
		found.object(secretKind, v.AzureFile.SecretName, nil)
	case v.CephFS != nil:
		found.secret(v.CephFS.SecretRef)
	case v.Cinder != nil:
		found.secret(v.Cinder.SecretRef)
	case v.FlexVolume != nil:
		found.secret(v.FlexVolume.SecretRef)
	case v.ISCSI != nil:
		found.secret(v.ISCSI.SecretRef)
	case v.RBD != nil:
		found.secret(v.RBD.SecretRef)
	case v.ScaleIO != nil:
		found.secret(v.ScaleIO.SecretRef)
	case v.StorageOS != nil:
		found.secret(v.StorageOS.SecretRef)
	}
}
