package importer

import (
	"strings"
	"testing"
)

func TestNothingPassesInSilence(t *testing.T) {
	const (
		oldRules = "rules: [{http: {paths: [{backend: {serviceName: web, servicePort: 80}}]}}]"
		newRules = "- backend:\n          service:\n            name: web\n            port:\n              number: 80\n        pathType: ImplementationSpecific"
		ingress  = "apiVersion: types.kubefed.io/v1beta1\nkind: FederatedIngress\nmetadata: {name: web}\nspec:\n  template: {spec: {" + oldRules + "}}\n"
	)
	object := func(apiVersion, kind, rest string) string {
		return "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: web}\n" + rest
	}
	for name, tc := range map[string]struct{ text, want, unwanted string }{
		"a policy that its workload owns": {`apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: web, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true, uid: a}]}
spec: {resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}], placement: {clusterAffinity: {clusterNames: [a, b]}}}`,
			"policy: Duplicated", "makes it"},
		"KubeFed's Ingress": {ingress, newRules, "serviceName"},
		"an override of its old fields": {ingress + "  overrides: [{clusterName: a, clusterOverrides: [{path: /spec/rules/0/http/paths/0/backend/servicePort, value: 81}]}]",
			"an override uses servicePort", "v1beta1"},
		"an Ingress of extensions": {object("extensions/v1beta1", "Ingress", "spec: {backend: {serviceName: web, servicePort: http}}"),
			"defaultBackend:\n    service:\n      name: web\n      port:\n        name: http", "extensions"},
		"an old budget":              {object("policy/v1beta1", "PodDisruptionBudget", "spec: {selector: {matchLabels: {app: web}}}"), "include:", "v1beta1"},
		"one that selects nothing":   {object("policy/v1beta1", "PodDisruptionBudget", "spec: {selector: {}}"), "apiVersion: policy/v1\n", "include:"},
		"a kind that was removed":    {object("policy/v1beta1", "PodSecurityPolicy", ""), "no longer serves this policy/v1beta1", "policy/v1\n"},
		"a field that is refused":    {object("v1", "Service", "spec: {selecter: {app: web}}"), `did you mean "selector"`, "selecter:\n"},
		"a route":                    {object("gateway.networking.k8s.io/v1", "HTTPRoute", ""), "--allow-kinds HTTPRoute", "include:\n"},
		"a ConfigMap that is unused": {object("v1", "ConfigMap", ""), "no workload in the input uses it", "--allow-kinds"},
		"a cluster-scoped kind":      {object("scheduling.k8s.io/v1", "PriorityClass", ""), "apply it to the members", "--allow-kinds"},
		"an early KubeFed":           {object("types.federation.k8s.io/v1alpha1", "FederatedDeployment", ""), "belongs to KubeFed before 0.1", "--allow-kinds"},
		"another fleet controller":   {object("cluster.open-cluster-management.io/v1beta1", "Placement", ""), "belongs to Open Cluster Management", "--allow-kinds"},
	} {
		t.Run(name, func(t *testing.T) {
			got := converted(t, parse(t, plainWeb+"\n---\n"+tc.text))
			if !strings.Contains(got, tc.want) || strings.Contains(got, tc.unwanted) {
				t.Errorf("want %q and no %q in\n%s", tc.want, tc.unwanted, got)
			}
		})
	}
}
