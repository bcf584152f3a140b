package dashboard

import (
	"net/http"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// kind is one of the five kinds of the API.
type kind struct {
	name    string
	section section
	object  func() client.Object
	list    func() client.ObjectList
}

var (
	memberKind    = kindOf[v1.MemberCluster, v1.MemberClusterList](v1.KindMemberCluster, sectionMembers)
	migrationKind = kindOf[v1.Migration, v1.MigrationList](v1.KindMigration, sectionMigrations)
	workloadKinds = []kind{
		kindOf[v1.FleetDeployment, v1.FleetDeploymentList](v1.KindFleetDeployment, sectionWorkloads),
		kindOf[v1.FleetReplicaSet, v1.FleetReplicaSetList](v1.KindFleetReplicaSet, sectionWorkloads),
		kindOf[v1.FleetStatefulSet, v1.FleetStatefulSetList](v1.KindFleetStatefulSet, sectionWorkloads),
	}
	allKinds = append([]kind{memberKind, migrationKind}, workloadKinds...)
)

func kindOf[Object, List any](name string, section section) kind {
	return kind{
		name:    name,
		section: section,
		object:  func() client.Object { return any(new(Object)).(client.Object) },
		list:    func() client.ObjectList { return any(new(List)).(client.ObjectList) },
	}
}

func (k kind) resource() string { return strings.ToLower(k.name) + "s" }

// in names the kind's objects in a namespace, for a message.
func (k kind) in(namespace string) string {
	if namespace == "" {
		return k.name + "s"
	}
	return k.name + "s in " + namespace
}

func workloadKindNamed(name string) (kind, error) {
	for _, kind := range workloadKinds {
		if strings.EqualFold(name, kind.name) {
			return kind, nil
		}
	}
	return kind{}, problemf(http.StatusBadRequest,
		"%q is no kind of workload; give FleetDeployment, FleetReplicaSet or FleetStatefulSet", name)
}
