package main

import (
	"fmt"
	"math"
	"strings"

	"shoal.dev/shoal/internal/kinds"
)

var workload = constraints{
	"spec": {ruleFor(".template.metadata.labels", `
		(!has(self.selector.matchLabels) || self.selector.matchLabels.all(k,
			self.template.?metadata.?labels[?k].hasValue() && self.template.metadata.labels[k] == self.selector.matchLabels[k])) &&
		(!has(self.selector.matchExpressions) || self.selector.matchExpressions.all(e,
			(e.operator in ['In', 'Exists']) == (self.template.?metadata.?labels[?e.key].hasValue() &&
				(e.operator in ['Exists', 'DoesNotExist'] || has(e.values) && self.template.metadata.labels[e.key] in e.values))))`,
		"must match spec.selector; give the template the labels that the selector asks for")},
	"spec.replicas":             count,
	"spec.minReadySeconds":      {between(0, math.MaxInt32)},
	"spec.revisionHistoryLimit": {between(0, math.MaxInt32)},
	"spec.selector": {
		rule(`has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0`,
			"must not be empty, for it would select every pod; give matchLabels or matchExpressions"),
		rule(`self == oldSelf`, "cannot be changed; create a workload with another name"),
	},
	"spec.template.metadata.labels{}": {length(0, maxLabelValue)},
}.
	with(labelSelector.under("spec.selector")).
	with(placement.under("spec.placement")).
	with(rollout.under("spec.rollout")).
	with(overrides.under("spec.overrides")).
	with(dependencies.under("spec.dependencies"))

var placement = constraints{
	"": {
		ruleFor(".spread", `self.policy != 'Duplicated' || !has(self.spread)`,
			"the policy Duplicated already runs all replicas in each member; remove spread, or choose another policy"),
		ruleFor(".clusters", `self.policy != 'Duplicated' || !has(self.clusters) || self.clusters.all(c, !has(c.standby))`,
			"the policy Duplicated already runs all replicas in each member; remove standby, or choose another policy"),
	},
	".maxSurge":            countOrPercent,
	".unschedulableAfter":  duration,
	".unavailableAfter":    timeout,
	".failoverAfter":       duration,
	".spread.topologyKey":  {length(0, maxLabelKey), matches(labelKey, "must be a label's key, such as topology.kubernetes.io/region")},
	".spread.minSurviving": countOrShare,

	".tolerations": {items(0, kinds.MaxItems)},
	".tolerations[]": {
		ruleFor(".tolerationSeconds", `!has(self.tolerationSeconds)`,
			"is not supported; remove it, and use failoverAfter to time a failover"),
		ruleFor(".operator", `self.?operator.orValue('') == 'Exists' ? self.?value.orValue('') == '' : self.?key.orValue('') != ''`,
			"Exists takes no value, and Equal needs a key"),
	},
	".tolerations[].key":      {length(0, maxLabelKey)},
	".tolerations[].value":    {length(0, maxLabelValue)},
	".tolerations[].operator": {oneOf("Equal", "Exists", "")},
	".tolerations[].effect":   {oneOf("NoSchedule", "NoExecute", "")},

	".clusters": {items(0, kinds.MaxEntries), costlyRule(
		`self.all(a, !has(a.name) || self.exists_one(b, has(b.name) && b.name == a.name))`,
		"a member is listed twice; keep one entry for each name")},
	".clusters[]": {
		eitherOr("name", "selector"),
		ruleFor(".minReplicas", `!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas`,
			"must not be above maxReplicas; lower it, or raise maxReplicas"),
	},
	".clusters[].name": {length(1, kinds.MaxMemberNameLength), matches(`^([*]|[a-z0-9]([-a-z0-9.]*[a-z0-9])?)$`,
		`must be a MemberCluster's name or "*"; use a selector for a group of members`)},
	".clusters[].weight":      count,
	".clusters[].tier":        count,
	".clusters[].minReplicas": count,
	".clusters[].maxReplicas": count,
	// CEL takes an int-or-string to be of any length, so a rule for each entry would be over its budget.
	".clusters[].standby.replicas": {between(0, kinds.MaxCount), pattern(`^[0-9]{1,4}%$`)},
}.
	with(labelSelector.under(".clusterSelector")).
	with(labelSelector.under(".clusters[].selector"))

// someMembers is for a stage or an override.
var someMembers = constraints{
	"": {eitherOr("clusters", "clusterSelector")},
	".clusters": {items(1, maxListed), unique(),
		rule(`!('*' in self)`, `takes names only; for all members, give clusterSelector: {}`)},
	".clusters[]": memberName,
}.with(labelSelector.under(".clusterSelector"))

var rollout = constraints{
	".maxClusters":          {between(1, kinds.MaxCount)},
	".soak":                 duration,
	".timeout":              timeout,
	".stages":               {items(0, kinds.MaxItems)},
	".stages[].maxClusters": {between(1, kinds.MaxCount)},
	".stages[].soak":        duration,
}.with(someMembers.under(".stages[]"))

var objectRef = constraints{
	".apiVersion": {length(0, maxLabelKey), matches(`^([a-z0-9.-]+/)?v[a-z0-9]+$`, "must be a version or group/version, such as networking.k8s.io/v1")},
	".kind":       {length(1, 63)},
	".name":       objectName,
}

var dependencies = constraints{
	"": {ruleFor(".local",
		`!has(self.include) || !has(self.local) || self.local.all(a, !self.include.exists(b, a.name == b.name && a.kind == b.kind))`,
		"an object is both included and local; remove it from one list")},
	".include": {items(0, kinds.MaxItems)},
	".local":   {items(0, kinds.MaxItems)},
}.
	with(objectRef.under(".include[]")).
	with(objectRef.under(".local[]"))

var overrides = constraints{
	"": {items(0, kinds.MaxEntries)},
	"[]": {
		rule(`[has(self.merge), has(self.patch), has(self.imageRegistry)].exists_one(given, given)`,
			"give exactly one of merge, patch and imageRegistry; use several overrides for more"),
		ruleFor(".target", `!has(self.imageRegistry) || !has(self.target)`, "imageRegistry changes only the copy; remove target"),
		ruleFor(".patch", fmt.Sprintf(`has(self.target) || !has(self.patch) || self.patch.all(o, %s && (!has(o.from) || %s))`,
			avoidsCounts("o.path"), avoidsCounts("o.from")),
			"cannot touch the copy's selector, replicas or ordinals, or all of /spec; use placement for counts, and a narrower path"),
	},
	"[].imageRegistry": {length(1, 255), matches(kinds.ImageRegistryPattern,
		"must be a host with an optional port and path, such as registry.example.com:5000/mirror, without https://")},
	"[].patch": {items(1, kinds.MaxItems)},
	"[].patch[]": {ruleFor(".from", `(self.op in ['move', 'copy']) == has(self.from)`,
		"give from with move and copy, and with no other op")},
	"[].patch[].path": pointer,
	"[].patch[].from": pointer,
}.
	with(someMembers.under("[]")).
	with(objectRef.under("[].target"))

var pointer = []constraint{
	length(0, 1024),
	rule(`self.startsWith('/')`, "must be a JSON pointer to a field, such as /spec/template/spec/containers/0/image"),
	rule(`!(self in ['/apiVersion', '/kind', '/metadata']) && (!self.startsWith('/metadata/') ||
		self.startsWith('/metadata/labels/') && !self.startsWith('/metadata/labels/shoal.dev~1') ||
		self.startsWith('/metadata/annotations/') && !self.startsWith('/metadata/annotations/shoal.dev~1'))`,
		"cannot touch the name, namespace, kind, apiVersion or shoal.dev/ marks; in metadata, name one label or annotation, as in /metadata/labels/team"),
}

func avoidsCounts(pointer string) string {
	return strings.ReplaceAll(`!(P in ['/spec', '/spec/selector', '/spec/replicas', '/spec/ordinals']) &&
		!P.startsWith('/spec/selector/') && !P.startsWith('/spec/ordinals/')`, "P", pointer)
}
