package main

import (
	"math"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var constraintsOf = map[string]constraints{
	v1.KindMemberCluster:    memberCluster,
	v1.KindFleetDeployment:  workload.with(interchangeable).with(deployment),
	v1.KindFleetReplicaSet:  workload.with(interchangeable),
	v1.KindFleetStatefulSet: workload.with(statefulSet).with(ordinalBlocks),
	v1.KindMigration:        migration,
}

var memberCluster = constraints{
	"metadata":                      {named(length(0, kinds.MaxMemberNameLength))},
	"spec.kubeconfigSecretRef.name": {length(1, maxObjectName), matches(`^`+subdomain+`$`, "must be the name of a Secret in shoal-system, without a namespace")},
	"spec.kubeconfigSecretRef.key":  objectName,
	"spec.allowedNamespaces":        {items(1, maxListed)},
	"spec.allowedNamespaces[]": {length(1, 63), matches(`^[a-z0-9*]([-a-z0-9*]*[a-z0-9*])?$`,
		`must be one namespace's name, in which "*" stands for any run of characters, such as team-*`)},
	"spec.taints":                  {items(0, kinds.MaxItems), unique("key", "effect")},
	"spec.taints[].key":            {length(1, maxLabelKey), matches(labelKey, "must be like a label's key, such as example.com/maintenance")},
	"spec.taints[].value":          {length(0, maxLabelValue)},
	"spec.taints[].effect":         {oneOf("NoSchedule", "NoExecute")},
	"spec.nodeAutoscaling.timeout": duration,
	"spec.nodeAutoscaling.limits{}": {func(s *schema) {
		s.Minimum = new(0.0)
		s.Pattern = "^[+]?" + s.Pattern[len("^[-+]?"):]
	}},
}

var interchangeable = constraints{
	"spec.placement.clusters[].firstOrdinal": {rule(`false`, "only a FleetStatefulSet has ordinals; remove firstOrdinal")},
}

var deployment = constraints{
	"spec.progressDeadlineSeconds": {between(1, math.MaxInt32)},
	"spec.strategy": {ruleFor(".rollingUpdate", `!has(self.rollingUpdate) || self.?type.orValue('') != 'Recreate'`,
		"does not go with the type Recreate; remove one of the two")},
	"spec.strategy.type": {oneOf("RollingUpdate", "Recreate")},
	"spec.strategy.rollingUpdate": {ruleFor(".maxUnavailable",
		`!has(self.maxSurge) || !has(self.maxUnavailable) || !(self.maxSurge in [dyn(0), dyn('0%')] && self.maxUnavailable in [dyn(0), dyn('0%')])`,
		"cannot be 0 when maxSurge is 0; raise one of the two")},
	"spec.strategy.rollingUpdate.maxSurge":       countOrPercent,
	"spec.strategy.rollingUpdate.maxUnavailable": countOrShare,
}

const recreate = "cannot be changed; put it back, or create a workload with another name"

var statefulSet = constraints{
	"metadata": {named(length(0, kinds.MaxStatefulSetNameLength), pattern(`^[^.]*$`))},
	"spec": {
		ruleFor(".serviceName", unchanged("serviceName"), recreate),
		ruleFor(".podManagementPolicy",
			`(self.?podManagementPolicy.orValue('') == 'Parallel') == (oldSelf.?podManagementPolicy.orValue('') == 'Parallel')`, recreate),
		ruleFor(".ordinals", `self.?ordinals.?start.orValue(0) == oldSelf.?ordinals.?start.orValue(0)`, recreate),
		ruleFor(".volumeClaimTemplates", unchanged("volumeClaimTemplates"), recreate),
	},
	"spec.serviceName":          {length(0, 63)},
	"spec.podManagementPolicy":  {oneOf("OrderedReady", "Parallel")},
	"spec.ordinals.start":       {between(0, maxOrdinal)},
	"spec.volumeClaimTemplates": {items(0, kinds.MaxItems)},
	// Go clients send these even when empty, which must not count as a change.
	"spec.volumeClaimTemplates[].status":         {emptyByDefault},
	"spec.volumeClaimTemplates[].spec.resources": {emptyByDefault},

	"spec.persistentVolumeClaimRetentionPolicy.whenDeleted": {oneOf("Retain", "Delete")},
	"spec.persistentVolumeClaimRetentionPolicy.whenScaled":  {oneOf("Retain", "Delete")},

	"spec.updateStrategy": {ruleFor(".rollingUpdate", `!has(self.rollingUpdate) || self.?type.orValue('') != 'OnDelete'`,
		"does not go with the type OnDelete; remove one of the two")},
	"spec.updateStrategy.type":                    {oneOf("RollingUpdate", "OnDelete")},
	"spec.updateStrategy.rollingUpdate.partition": {between(0, math.MaxInt32)},
	"spec.updateStrategy.rollingUpdate.maxUnavailable": {rule(`type(self) == int && self == 1`,
		"must be 1, for the fleet replaces one ordinal at a time; remove it")},

	"spec.placement.policy": {rule(`self != 'Duplicated'`,
		"Duplicated would run each ordinal in several members; choose another policy")},
	"spec.placement.clusters[].standby.mode": {rule(`self != 'Hot'`,
		"Hot would run ordinals beyond replicas; choose Cold or Warm")},
	"spec.placement.spread": {ruleFor(".minSurviving", `type(self.minSurviving) == int || self.minSurviving != '100%'`,
		"100%, the default, needs extra replicas, which a FleetStatefulSet cannot have; give a count or a lower percentage")},
}

var ordinalBlocks = constraints{
	"spec": {ruleFor(".ordinals",
		`!has(self.ordinals) || !has(self.placement.clusters) || self.placement.clusters.all(c, !has(c.firstOrdinal))`,
		"does not go with firstOrdinal in placement.clusters; remove one of the two")},
	"spec.placement.clusters": {
		rule(`self.all(c, has(c.firstOrdinal) == has(self[0].firstOrdinal))`, "give firstOrdinal on every entry, or on none"),
		costlyRule(`self.all(a, !has(a.firstOrdinal) || self.exists_one(b, has(b.firstOrdinal) && b.firstOrdinal == a.firstOrdinal))`,
			"two entries have the same firstOrdinal; give each member a block of its own"),
		rule(`self == oldSelf || oldSelf.all(a, !has(a.firstOrdinal) || !has(a.name) ||
			self.filter(b, has(b.name) && b.name == a.name).all(b, has(b.firstOrdinal) && b.firstOrdinal == a.firstOrdinal))`,
			"a member's firstOrdinal cannot be changed or removed, for its ordinals never move; put it back"),
	},
	"spec.placement.clusters[]": {ruleFor(".firstOrdinal", `!has(self.firstOrdinal) || has(self.name) && self.name != '*'`,
		`is for one member, so not for "*" or a selector; list the members by name`)},
	"spec.placement.clusters[].firstOrdinal": {between(0, maxOrdinal)},
}

// unchanged compares a string or a list with its old value. Absent equals empty, for Go clients drop what is empty.
func unchanged(name string) string {
	return strings.ReplaceAll(`has(self.F) && has(oldSelf.F) ? self.F == oldSelf.F :
		(!has(self.F) || size(self.F) == 0) && (!has(oldSelf.F) || size(oldSelf.F) == 0)`, "F", name)
}

func emptyByDefault(s *schema) { s.Default = &apiextensionsv1.JSON{Raw: []byte("{}")} }

var migration = constraints{
	"spec": {
		// Field by field, for a Go client sends 5m back as 5m0s, and drops a false.
		rule(`self.from == oldSelf.from && self.to == oldSelf.to && self.strategy == oldSelf.strategy &&
			has(self.workload) == has(oldSelf.workload) && (!has(self.workload) || self.workload == oldSelf.workload) &&
			self.?replicas.orValue(1) == oldSelf.?replicas.orValue(1) && duration(self.timeout) == duration(oldSelf.timeout) &&
			self.?checkpoint.orValue(false) == oldSelf.?checkpoint.orValue(false) && (`+unchanged("restoreFrom")+`)`,
			"cannot be changed; delete this Migration, and create another"),
		rule(`has(self.from.pod) != has(self.workload)`, "give either from.pod or workload, and not both"),
		ruleFor(".to.node", `has(self.workload) || !has(self.from.pod) || has(self.to.node)`, "name the node that takes the pod"),
		ruleFor(".to.cluster", `has(self.workload) || !has(self.from.pod) || !has(self.to.cluster) || self.to.cluster == self.from.cluster`,
			"a pod stays in its member; remove to.cluster, or move replicas of its workload"),
		ruleFor(".to.cluster", `!has(self.workload) || has(self.to.cluster) && self.to.cluster != self.from.cluster`,
			"name the member that takes the replicas, other than from.cluster"),
		ruleFor(".to.node", `!has(self.workload) || !has(self.to.node)`, "is only for from.pod; remove it"),
		ruleFor(".checkpoint", `!has(self.workload) || !self.?checkpoint.orValue(false)`, "is only for from.pod; remove it"),
		ruleFor(".restoreFrom", `!has(self.workload) || !has(self.restoreFrom)`, "is only for from.pod; remove it"),
		ruleFor(".replicas", `has(self.workload) || !has(self.replicas)`, "is only for a workload; remove it"),
	},
	"spec.from.cluster":  memberName,
	"spec.from.pod":      objectName,
	"spec.to.cluster":    memberName,
	"spec.to.node":       objectName,
	"spec.workload.name": objectName,
	"spec.replicas":      {between(1, kinds.MaxCount)},
	"spec.timeout":       timeout,
	"spec.restoreFrom":   {length(1, 4096)},
}
