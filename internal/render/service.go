package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/render/jsontree"
)

// dropClusterIP also drops an address that a user pinned. It lies in one cluster's range, and cannot be changed later.
func dropClusterIP(service map[string]any) {
	if service["clusterIP"] != corev1.ClusterIPNone {
		delete(service, "clusterIP")
	}
	delete(service, "clusterIPs")
	if service["ipFamilyPolicy"] == string(corev1.IPFamilyPolicySingleStack) {
		delete(service, "ipFamilyPolicy")
	}
}

// keepPinnedPorts gives back to the whole spec what users wrote of the fields that a cluster otherwise allocates.
func keepPinnedPorts(whole, written map[string]any) {
	for name, value := range runtime.DeepCopyJSON(written) {
		if whole[name] == nil {
			whole[name] = value
		}
	}
	ports := jsontree.List(whole, "ports")
	for _, port := range jsontree.List(written, "ports") {
		key := map[string]any{"port": jsontree.Value(port, "port"), "protocol": jsontree.Value(port, "protocol")}
		i := slices.IndexFunc(ports, func(other any) bool { return hasKey(other, key, true) })
		if pinned := jsontree.Value(port, "nodePort"); pinned != nil && i >= 0 {
			jsontree.Map(ports[i])["nodePort"] = pinned
		}
	}
}

// DropServiceAllocations removes from a Service's spec the addresses, address families and ports that its cluster
// allocated. Another cluster may not have them free.
func DropServiceAllocations(service map[string]any) {
	dropClusterIP(service)
	delete(service, "ipFamilies")
	delete(service, "healthCheckNodePort")
	ports, _ := service["ports"].([]any)
	for _, port := range ports {
		if fields, ok := port.(map[string]any); ok {
			delete(fields, "nodePort")
		}
	}
}

// dropFieldsOfOtherTypes is for a Service whose type an override has changed. It removes the fields that only the
// earlier type has, many of which the host filled in as its defaults. It leaves those that the override has set.
func dropFieldsOfOtherTypes(before, after map[string]any) {
	if before["type"] == after["type"] {
		return
	}
	drop := func(names ...string) {
		for _, name := range names {
			if before[name] == after[name] {
				delete(after, name)
			}
		}
	}
	switch corev1.ServiceType(jsontree.String(after, "type")) {
	case corev1.ServiceTypeLoadBalancer:
		return
	case corev1.ServiceTypeExternalName:
		drop("ipFamilyPolicy", "internalTrafficPolicy")
		fallthrough
	case corev1.ServiceTypeClusterIP, "":
		if after["externalIPs"] == nil {
			drop("externalTrafficPolicy")
		}
		for _, port := range jsontree.List(after, "ports") {
			delete(jsontree.Map(port), "nodePort")
		}
	}
	drop("allocateLoadBalancerNodePorts", "loadBalancerClass", "healthCheckNodePort")
	delete(after, "loadBalancerSourceRanges")
}

// dropDependentFields removes what no longer goes with the fields that an override has changed. The member then works
// out its own defaults.
func dropDependentFields(before, after map[string]any) {
	dropFieldsOfOtherTypes(before, after)
	changedFrom := func(name string, value any) bool { return before[name] == value && after[name] != value }
	if changedFrom("sessionAffinity", string(corev1.ServiceAffinityClientIP)) {
		delete(after, "sessionAffinityConfig")
	}
	if changedFrom("externalTrafficPolicy", string(corev1.ServiceExternalTrafficPolicyLocal)) {
		delete(after, "healthCheckNodePort")
	}
}
