package status

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func TestPick(t *testing.T) {
	in := func(namespace, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Name: name}
	}
	workloads := []v1.Workload{
		&v1.FleetDeployment{ObjectMeta: in("shop", "checkout")},
		&v1.FleetDeployment{ObjectMeta: in("shop", "db")},
		&v1.FleetStatefulSet{ObjectMeta: in("shop", "db")},
		&v1.FleetReplicaSet{ObjectMeta: in("shop", "web")},
		&v1.FleetReplicaSet{ObjectMeta: in("blog", "web")},
	}
	for ref, want := range map[string]string{
		"checkout":                       "shop/fleetdeployment/checkout",
		"fd/db":                          "shop/fleetdeployment/db",
		"deployment/db":                  "shop/fleetdeployment/db",
		"FleetStatefulSet/db":            "shop/fleetstatefulset/db",
		"fleetstatefulsets.shoal.dev/db": "shop/fleetstatefulset/db",
		"db":                             `"db" is ambiguous; write fleetdeployment/db or fleetstatefulset/db`,
		"web":                            `"web" is ambiguous; write one of fleetreplicaset/web -n shop, fleetreplicaset/web -n blog`,
		"chekout":                        `there is no workload "chekout" here; did you mean checkout?`,
		"fsts/checkout":                  `there is no workload "fsts/checkout" here; did you mean fleetdeployment/checkout?`,
		"mailer":                         `there is no workload "mailer" here; the workloads are checkout, fleetdeployment/db, fleetstatefulset/db, web, web`,
		"fd/":                            `"fd/" is not a workload; write NAME or KIND/NAME`,
		"shop/web": `"shop" is not a kind of workload; the kinds are fleetdeployment (fd), fleetreplicaset (frs) ` +
			"and fleetstatefulset (fsts)\nA namespace is given with -n",
	} {
		var got string
		if w, err := Pick(workloads, "here", ref); err != nil {
			got = err.Error()
		} else {
			got = Key(w)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", ref, got, want)
		}
	}
}
