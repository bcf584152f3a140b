package dependency

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"shoal.dev/shoal/internal/render"
)

func object(t *testing.T, kind, metadata, rest string) *unstructured.Unstructured {
	t.Helper()
	return decode[unstructured.Unstructured](t, "{apiVersion: v1, kind: "+kind+", metadata: {name: web, namespace: shop, "+metadata+"}, "+rest+"}")
}

func TestIntent(t *testing.T) {
	intent := func(kind, version, value string) string {
		source := object(t, kind, `uid: u, resourceVersion: "`+version+`"`, "data: {k: "+value+"}")
		return intentOf(source, render.Portable(source), "")
	}
	for claim, holds := range map[string]bool{
		"a Secret's does not depend on its values":     intent("Secret", "1", "a") == intent("Secret", "1", "b"),
		"a Secret's follows its version":               intent("Secret", "1", "a") != intent("Secret", "2", "a"),
		"a ConfigMap's follows its values":             intent("ConfigMap", "1", "a") != intent("ConfigMap", "1", "b"),
		"a ConfigMap's does not depend on its version": intent("ConfigMap", "1", "a") == intent("ConfigMap", "2", "a"),
	} {
		if !holds {
			t.Errorf("not true: %s", claim)
		}
	}
}

func TestExplainQuotesNoSecret(t *testing.T) {
	secrets := builtIn[secretKind].GroupResource()
	for want, err := range map[string]error{
		"422 Unprocessable Entity: its data is not valid": apierrors.NewInvalid(secretKind, "db", field.ErrorList{field.Invalid(field.NewPath("data").Key("hunter2"), "hunter2", "bad")}),
		"403 Forbidden: an admission webhook denied it":   apierrors.NewForbidden(secrets, "db", errors.New(`admission webhook "x" denied: hunter2 is weak`)),
		"403 Forbidden: a ResourceQuota is used up":       apierrors.NewForbidden(secrets, "db", errors.New("exceeded quota: few")),
		"500 Internal Server Error (the message is":       apierrors.NewInternalError(errors.New("hunter2")),
		"no answer": errors.New("cannot decode hunter2"),
	} {
		if got := explain(ref{secretKind, "db"}, err); !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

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

func TestRepairsArePaced(t *testing.T) {
	var h history
	start, allowed := time.Now(), 0
	for second := range 120 {
		if h.mayRepair(start.Add(time.Duration(second) * time.Second)) {
			allowed++
		}
	}
	if allowed != 2*mostRepairs {
		t.Errorf("%d repairs in two minutes, want %d", allowed, 2*mostRepairs)
	}
}
