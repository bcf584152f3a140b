// Package v1 holds the types and constants of the shoal.dev/v1 API.
//
// Limits and validation rules are markers on the types. Those that concern Kubernetes' own types, such as a duration or
// a label selector, or only one of the kinds that share a struct, are in hack/crdgen.
//
// +kubebuilder:object:generate=true
// +groupName=shoal.dev
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate ../../../hack/generate.sh

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "shoal.dev", Version: "v1"}

// The kinds of this API.
const (
	KindMemberCluster    = "MemberCluster"
	KindFleetDeployment  = "FleetDeployment"
	KindFleetReplicaSet  = "FleetReplicaSet"
	KindFleetStatefulSet = "FleetStatefulSet"
	KindFleetApplication = "FleetApplication"
	KindMigration        = "Migration"
)

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&MemberCluster{}, &MemberClusterList{},
		&FleetDeployment{}, &FleetDeploymentList{},
		&FleetReplicaSet{}, &FleetReplicaSetList{},
		&FleetStatefulSet{}, &FleetStatefulSetList{},
		&FleetApplication{}, &FleetApplicationList{},
		&Migration{}, &MigrationList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
