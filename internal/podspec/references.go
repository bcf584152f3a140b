package podspec

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

var (
	configMapKind      = schema.GroupKind{Kind: "ConfigMap"}
	secretKind         = schema.GroupKind{Kind: "Secret"}
	serviceAccountKind = schema.GroupKind{Kind: "ServiceAccount"}
	serviceKind        = schema.GroupKind{Kind: "Service"}
	volumeClaimKind    = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	deviceKind         = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}
	deviceTemplateKind = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaimTemplate"}
)

// Reference names an object in a pod's namespace.
type Reference struct {
	schema.GroupKind
	Name string
	// Optional is true if the pod starts without the object.
	Optional bool
}

func (r Reference) String() string { return r.Kind + " " + r.Name }

// References returns the objects that a pod names. An object appears once for each place that names it.
func References(spec *corev1.PodSpec) []Reference {
	var refs referenceList
	refs.add(serviceAccountKind, ServiceAccountName(spec), nil)
	refs.add(serviceKind, spec.Subdomain, new(true))
	for i := range spec.ImagePullSecrets {
		refs.addSecret(&spec.ImagePullSecrets[i])
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			refs.addEnvironment(containers[i].Env, containers[i].EnvFrom)
		}
	}
	for i := range spec.EphemeralContainers {
		refs.addEnvironment(spec.EphemeralContainers[i].Env, spec.EphemeralContainers[i].EnvFrom)
	}
	for i := range spec.Volumes {
		refs.addVolume(&spec.Volumes[i].VolumeSource)
	}
	for _, device := range spec.ResourceClaims {
		refs.add(deviceKind, ptr.Deref(device.ResourceClaimName, ""), nil)
		refs.add(deviceTemplateKind, ptr.Deref(device.ResourceClaimTemplateName, ""), nil)
	}
	return refs
}

// CreatedByKubernetes is true of the objects that Kubernetes creates in every namespace. They are never copied.
func CreatedByKubernetes(kind schema.GroupKind, name string) bool {
	return kind == serviceAccountKind && name == "default" || kind == configMapKind && name == "kube-root-ca.crt"
}

// ServiceAccountName returns the ServiceAccount that a pod names, or "" if it names none.
func ServiceAccountName(spec *corev1.PodSpec) string {
	return cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
}

type referenceList []Reference

func (refs *referenceList) add(kind schema.GroupKind, name string, optional *bool) {
	if name != "" {
		*refs = append(*refs, Reference{GroupKind: kind, Name: name, Optional: ptr.Deref(optional, false)})
	}
}

func (refs *referenceList) addSecret(reference *corev1.LocalObjectReference) {
	if reference != nil {
		refs.add(secretKind, reference.Name, nil)
	}
}

func (refs *referenceList) addEnvironment(variables []corev1.EnvVar, sources []corev1.EnvFromSource) {
	for _, variable := range variables {
		if variable.ValueFrom == nil {
			continue
		}
		if key := variable.ValueFrom.ConfigMapKeyRef; key != nil {
			refs.add(configMapKind, key.Name, key.Optional)
		}
		if key := variable.ValueFrom.SecretKeyRef; key != nil {
			refs.add(secretKind, key.Name, key.Optional)
		}
	}
	for _, source := range sources {
		if whole := source.ConfigMapRef; whole != nil {
			refs.add(configMapKind, whole.Name, whole.Optional)
		}
		if whole := source.SecretRef; whole != nil {
			refs.add(secretKind, whole.Name, whole.Optional)
		}
	}
}

func (refs *referenceList) addVolume(v *corev1.VolumeSource) {
	switch {
	case v.ConfigMap != nil:
		refs.add(configMapKind, v.ConfigMap.Name, v.ConfigMap.Optional)
	case v.Secret != nil:
		refs.add(secretKind, v.Secret.SecretName, v.Secret.Optional)
	case v.PersistentVolumeClaim != nil:
		refs.add(volumeClaimKind, v.PersistentVolumeClaim.ClaimName, nil)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if source.ConfigMap != nil {
				refs.add(configMapKind, source.ConfigMap.Name, source.ConfigMap.Optional)
			}
			if source.Secret != nil {
				refs.add(secretKind, source.Secret.Name, source.Secret.Optional)
			}
		}
	case v.CSI != nil:
		refs.addSecret(v.CSI.NodePublishSecretRef)
	case v.AzureFile != nil:
		refs.add(secretKind, v.AzureFile.SecretName, nil)
	case v.CephFS != nil:
		refs.addSecret(v.CephFS.SecretRef)
	case v.Cinder != nil:
		refs.addSecret(v.Cinder.SecretRef)
	case v.FlexVolume != nil:
		refs.addSecret(v.FlexVolume.SecretRef)
	case v.ISCSI != nil:
		refs.addSecret(v.ISCSI.SecretRef)
	case v.RBD != nil:
		refs.addSecret(v.RBD.SecretRef)
	case v.ScaleIO != nil:
		refs.addSecret(v.ScaleIO.SecretRef)
	case v.StorageOS != nil:
		refs.addSecret(v.StorageOS.SecretRef)
	}
}
