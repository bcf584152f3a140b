package importer

import (
	"cmp"
	"fmt"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const needsHostPods = "needs the workload's pods, and the host has none, so it will not scale; " +
	"only External and Object metrics with an AverageValue target work"

// retargetAutoscalers points autoscalers at the Fleet kinds of their workloads.
func (c *conversion) retargetAutoscalers() {
	for _, o := range c.objects {
		switch (objectID{kind: o.id.kind, group: o.id.group}) {
		case objectID{kind: "HorizontalPodAutoscaler", group: "autoscaling"}:
			if c.retarget(o) {
				c.checkMetrics(o)
			}
		case objectID{kind: "ScaledObject", group: "keda.sh"}:
			if c.retarget(o) {
				c.checkTriggers(o)
			}
		case objectID{kind: "VerticalPodAutoscaler", group: "autoscaling.k8s.io"}:
			c.warn(o.doc, "spec.targetRef", "passed through, but it finds no pods on the host; apply it to the members instead")
		}
	}
}

// retarget is true if the autoscaler now has a Fleet kind for its target.
func (c *conversion) retarget(o *object) bool {
	ref := jsontree.Map(o.Object, "spec", "scaleTargetRef")
	kind := cmp.Or(jsontree.String(ref, "kind"), kinds.Deployment)
	target := newObjectID(cmp.Or(jsontree.String(ref, "apiVersion"), "apps/v1"), kind, o.id.namespace, jsontree.String(ref, "name"))
	if ref == nil || !target.isWorkload() {
		return false
	}
	if c.byID[target] == nil && c.byID[workloadID(target)] == nil {
		c.warn(o.doc, "spec.scaleTargetRef", "left as it is, because %s %s is not in the input; import the two together", kind, target.name)
		return false
	}
	ref["apiVersion"] = v1.GroupVersion.String()
	ref["kind"] = workloadID(target).kind
	return true
}

func (c *conversion) checkMetrics(o *object) {
	metrics := jsontree.List(o.Object, "spec", "metrics")
	if len(metrics) == 0 {
		c.warn(o.doc, "spec", "scaling on CPU %s", needsHostPods)
	}
	for i, metric := range metrics {
		kind := jsontree.String(metric, "type")
		source := jsontree.Map(metric, map[string]string{"External": "external", "Object": "object"}[kind])
		// The last two are how autoscaling/v2beta1 says it.
		if jsontree.Value(source, "target", "averageValue") == nil && source["targetAverageValue"] == nil && source["averageValue"] == nil {
			c.warn(o.doc, fmt.Sprintf("spec.metrics[%d]", i), "this %s metric %s", kind, needsHostPods)
		}
	}
}

func (c *conversion) checkTriggers(o *object) {
	for i, trigger := range jsontree.List(o.Object, "spec", "triggers") {
		kind := jsontree.String(trigger, "type")
		if kind == "cpu" || kind == "memory" || cmp.Or(jsontree.String(trigger, "metricType"), "AverageValue") != "AverageValue" {
			c.warn(o.doc, fmt.Sprintf("spec.triggers[%d]", i), "this %s trigger %s", kind, needsHostPods)
		}
	}
}
