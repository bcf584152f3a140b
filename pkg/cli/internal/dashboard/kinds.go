package dashboard

import (
	"net/http"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/kinds/reader"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// kind is one of the kinds that the API serves.
type kind struct {
	name    string
	section section
	// object and list are empty, and are only ever copied.
	object client.Object
	list   client.ObjectList
}

var (
	memberKind      = kind{v1.KindMemberCluster, sectionMembers, &v1.MemberCluster{}, &v1.MemberClusterList{}}
	migrationKind   = kind{v1.KindMigration, sectionMigrations, &v1.Migration{}, &v1.MigrationList{}}
	applicationKind = kind{v1.KindFleetApplication, sectionApplications, &v1.FleetApplication{}, &v1.FleetApplicationList{}}
	workloadKinds   = func() (all []kind) {
		for _, k := range kinds.All {
			all = append(all, kind{k.Name, sectionWorkloads, k.New(), k.NewList()})
		}
		return all
	}()
	allKinds = append([]kind{memberKind, migrationKind, applicationKind}, workloadKinds...)
)

func (k kind) newObject() client.Object { return k.object.DeepCopyObject().(client.Object) }

func (k kind) newList() client.ObjectList { return k.list.DeepCopyObject().(client.ObjectList) }

func (k kind) resource() string { return reader.ResourceOf(k.object) }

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
	return kind{}, problemf(http.StatusBadRequest, "%q is no kind of workload; give %s", name, status.KindNames())
}
