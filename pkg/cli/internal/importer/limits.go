package importer

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"shoal.dev/shoal/internal/kinds"
)

var registryName = regexp.MustCompile(kinds.ImageRegistryPattern)

func checkedCount(at location, count int64) int32 {
	if count < 0 || count > kinds.MaxCount {
		at.fail("%d is not from 0 to %d", count, kinds.MaxCount)
		return 0
	}
	return int32(count)
}

func checkedName(at location, name string) string {
	if len(name) > kinds.MaxMemberNameLength || len(validation.IsDNS1123Subdomain(name)) > 0 {
		at.fail("%q is not the name of a cluster, which has up to %d lower-case letters, digits, dashes and dots", name, kinds.MaxMemberNameLength)
	}
	return name
}

// checkLimits refuses a workload that an API server would refuse later, when others have been applied already.
func (c *conversion) checkLimits(o *object, fleet fleetFields) {
	checkedCount(c.at(o.doc, o.field("spec.replicas")), int64(o.workload.replicas))
	switch {
	case len(validation.IsDNS1123Subdomain(o.id.name)) > 0:
		c.fail(o.doc, "metadata.name", "may have only lower-case letters, digits, dashes and dots")
	case o.workload.kind.HasOrdinals && (len(o.id.name) > kinds.MaxStatefulSetNameLength || strings.Contains(o.id.name, ".")):
		c.fail(o.doc, "metadata.name", "a StatefulSet's pods need a name of at most %d characters, without dots", kinds.MaxStatefulSetNameLength)
	case len(fleet.Placement.Clusters) > kinds.MaxEntries:
		c.fail(o.doc, "spec", "names more than %d members; choose them with a selector", kinds.MaxEntries)
	case len(fleet.Overrides) > kinds.MaxEntries:
		c.fail(o.doc, "spec", "needs more than %d overrides, with those of its dependencies; join some", kinds.MaxEntries)
	case len(fleet.Dependencies.Include) > kinds.MaxItems:
		c.fail(o.doc, "spec", "needs more than %d objects in dependencies.include; leave some out of the input", kinds.MaxItems)
	}
}
