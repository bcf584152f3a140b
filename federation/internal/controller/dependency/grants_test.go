package dependency

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestGrantedKinds(t *testing.T) {
	served := *decode[[]*metav1.APIResourceList](t, `[
		{groupVersion: v1, resources: [{name: pods, kind: Pod, namespaced: true, verbs: [watch]}]},
		{groupVersion: apps/v1, resources: [{name: daemonsets, kind: DaemonSet, namespaced: true, verbs: [watch]}]},
		{groupVersion: shoal.dev/v1, resources: [{name: migrations, kind: Migration, namespaced: true, verbs: [watch]}]},
		{groupVersion: example.com/v1, resources: [{name: routes, kind: Route, namespaced: true, verbs: [watch]}, {name: classes, kind: Class, verbs: [watch]}]},
		{groupVersion: rbac.authorization.k8s.io/v1, resources: [{name: roles, kind: Role, namespaced: true, verbs: [watch]}]}]`)
	for rules, want := range map[string][]string{
		`[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`:                                          {"Route"},
		`[{apiGroups: [example.com], resources: [routes], verbs: [get, list, watch]}]`:                  {"Route"},
		`[{apiGroups: [example.com], resources: [routes], verbs: [get]}]`:                               {},
		`[{apiGroups: [example.com], resources: [routes], resourceNames: [one], verbs: ["*"]}]`:         {},
		`[{apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: ["*"]}]`:                    {},
		`[{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [get, list, watch]}]`:     {"Role"},
		`[{apiGroups: ["", apps, shoal.dev], resources: [pods, daemonsets, migrations], verbs: ["*"]}]`: {},
	} {
		further := sets.New[string]()
		for kind := range sets.KeySet(grantedOf(served, *decode[[]rbacv1.PolicyRule](t, rules))).Difference(sets.KeySet(builtIn)) {
			further.Insert(kind.Kind)
		}
		if diff := cmp.Diff(want, sets.List(further)); diff != "" {
			t.Errorf("%s: %s", rules, diff)
		}
	}
}
