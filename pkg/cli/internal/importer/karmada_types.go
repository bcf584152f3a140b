package importer

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const karmadaPolicyGroup = "policy.karmada.io"

var karmadaPolicyKinds = []string{"PropagationPolicy", "ClusterPropagationPolicy", "OverridePolicy", "ClusterOverridePolicy"}

// The types below follow policy.karmada.io/v1alpha1. A field of type any has no equivalent in Shoal, and is only looked for.

type resourceSelector struct {
	APIVersion    string                `json:"apiVersion"`
	Kind          string                `json:"kind"`
	Namespace     string                `json:"namespace"`
	Name          string                `json:"name"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector"`
}

type clusterAffinity struct {
	ClusterNames  []string              `json:"clusterNames"`
	Exclude       []string              `json:"exclude"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector"`
	FieldSelector struct {
		MatchExpressions []metav1.LabelSelectorRequirement `json:"matchExpressions"`
	} `json:"fieldSelector"`
}

type affinityGroup struct {
	clusterAffinity
	AffinityName       string          `json:"affinityName"`
	OverflowAffinities []affinityGroup `json:"overflowAffinities"`
}

type propagationSpec struct {
	ResourceSelectors           []resourceSelector `json:"resourceSelectors"`
	Placement                   karmadaPlacement   `json:"placement"`
	Priority                    int32              `json:"priority"`
	PropagateDeps               bool               `json:"propagateDeps"`
	Association                 bool               `json:"association"`
	ConflictResolution          string             `json:"conflictResolution"`
	PreserveResourcesOnDeletion bool               `json:"preserveResourcesOnDeletion"`
	Suspension                  struct {
		Dispatching           bool `json:"dispatching"`
		DispatchingOnClusters any  `json:"dispatchingOnClusters"`
	} `json:"suspension"`
	Failover struct {
		Cluster     map[string]any `json:"cluster"`
		Application any            `json:"application"`
	} `json:"failover"`
	Preemption           string   `json:"preemption"`
	ActivationPreference string   `json:"activationPreference"`
	DependentOverrides   []string `json:"dependentOverrides"`
	SchedulerName        string   `json:"schedulerName"`
	SchedulePriority     any      `json:"schedulePriority"`
}

type karmadaPlacement struct {
	ClusterAffinity    *clusterAffinity    `json:"clusterAffinity"`
	ClusterAffinities  []affinityGroup     `json:"clusterAffinities"`
	ClusterTolerations []corev1.Toleration `json:"clusterTolerations"`
	SpreadConstraints  []any               `json:"spreadConstraints"`
	WorkloadAffinity   any                 `json:"workloadAffinity"`
	ReplicaScheduling  *struct {
		Type             string `json:"replicaSchedulingType"`
		Preference       string `json:"replicaDivisionPreference"`
		WeightPreference struct {
			DynamicWeight    string `json:"dynamicWeight"`
			StaticWeightList []struct {
				TargetCluster clusterAffinity `json:"targetCluster"`
				Weight        int64           `json:"weight"`
			} `json:"staticWeightList"`
		} `json:"weightPreference"`
	} `json:"replicaScheduling"`
}

type overrideSpec struct {
	ResourceSelectors []resourceSelector `json:"resourceSelectors"`
	OverrideRules     []overrideRule     `json:"overrideRules"`
	// The older form has its one rule at the top.
	overrideRule
}

type overrideRule struct {
	TargetCluster *clusterAffinity `json:"targetCluster"`
	Overriders    struct {
		Image       []imageOverrider     `json:"imageOverrider"`
		Command     []argumentsOverrider `json:"commandOverrider"`
		Args        []argumentsOverrider `json:"argsOverrider"`
		Labels      []keysOverrider      `json:"labelsOverrider"`
		Annotations []keysOverrider      `json:"annotationsOverrider"`
		Field       []fieldOverrider     `json:"fieldOverrider"`
		Plaintext   []struct {
			Path     string    `json:"path"`
			Operator string    `json:"operator"`
			Value    jsonValue `json:"value"`
		} `json:"plaintext"`
	} `json:"overriders"`
}

type imageOverrider struct {
	Predicate *struct {
		Path string `json:"path"`
	} `json:"predicate"`
	Component string `json:"component"`
	Operator  string `json:"operator"`
	Value     string `json:"value"`
}

type argumentsOverrider struct {
	ContainerName string   `json:"containerName"`
	Operator      string   `json:"operator"`
	Value         []string `json:"value"`
}

type keysOverrider struct {
	Operator string            `json:"operator"`
	Value    map[string]string `json:"value"`
}

type fieldOverrider struct {
	FieldPath string           `json:"fieldPath"`
	JSON      []fieldOperation `json:"json"`
	YAML      []fieldOperation `json:"yaml"`
}

type fieldOperation struct {
	SubPath  string    `json:"subPath"`
	Operator string    `json:"operator"`
	Value    jsonValue `json:"value"`
}
