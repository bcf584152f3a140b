package importer

import (
	"encoding/json"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// job is what is known of a Job or a CronJob that Shoal is to run.
type job struct {
	// fields are the Job's own, or those of a CronJob's jobTemplate.
	fields   map[string]any
	template *corev1.PodTemplateSpec
}

func (a objectID) isJob() bool {
	return a.group == batchv1.GroupName && (a.kind == kinds.Job || a.kind == kinds.CronJob)
}

func (c *conversion) jobs() []*object {
	return slices.DeleteFunc(slices.Clone(c.objects), func(o *object) bool { return o.job == nil })
}

// convertJobs has Shoal run each Job, and those of each CronJob. They stay native objects.
func (c *conversion) convertJobs() {
	for _, o := range c.objects {
		if o.id.isJob() {
			c.convertJob(o)
		}
	}
}

func (c *conversion) convertJob(o *object) {
	fields, path := o.Object, "spec"
	if o.id.kind == kinds.CronJob {
		fields, path = jsontree.Map(o.Object, "spec", "jobTemplate"), "spec.jobTemplate.spec"
	}
	spec, typed := jsontree.Map(fields, "spec"), &batchv1.JobSpec{}
	if spec != nil && !c.decode(o.doc, path, spec, typed) {
		return
	}
	switch manager := jsontree.String(spec, "managedBy"); {
	case len(typed.Template.Spec.Containers) == 0:
		c.fail(o.doc, path+".template.spec.containers", "missing; give the whole %s, not a patch", o.id.kind)
		return
	case typed.Template.Spec.RestartPolicy != corev1.RestartPolicyNever && typed.Template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure:
		c.fail(o.doc, path+".template.spec.restartPolicy", "must be Never or OnFailure in a %s", o.id.kind)
		return
	case manager != "" && manager != v1.JobManagedBy:
		c.warn(o.doc, path+".managedBy", "left to %s, so Shoal does not run it in a member; remove the field to change that", manager)
		return
	}

	o.job, spec["managedBy"] = &job{fields: fields, template: &typed.Template}, v1.JobManagedBy
	if pod := jsontree.Map(spec, "template", "spec"); pod["nodeName"] == nil && // The API server refuses a gate beside a node's name.
		!slices.Contains(typed.Template.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: v1.JobSchedulingGate}) {
		pod["schedulingGates"] = append(jsontree.List(pod, "schedulingGates"), map[string]any{"name": v1.JobSchedulingGate})
	}
	// An exported Job has a selector and labels that hold its UID in the cluster that it came from.
	if typed.Selector != nil && spec["manualSelector"] != true {
		delete(spec, "selector")
		for _, labelled := range []map[string]any{fields, jsontree.Map(spec, "template")} {
			dropKeys(labelled, "labels", func(key string) bool { return slices.Contains(render.GeneratedJobLabels, key) })
		}
	}
}

// placeJobs keeps a Job within the members to which the old controller sent it.
func (c *conversion) placeJobs() {
	for _, o := range c.jobs() {
		if len(o.overrides) > 0 {
			c.warn(o.doc, "spec", "its overrides are left out, because a Job takes none")
		}
		if o.placed == nil {
			continue
		}
		placement := v1.Placement{ClusterSelector: o.placed.selector}
		for _, name := range o.placed.names {
			placement.Clusters = append(placement.Clusters, v1.ClusterEntry{Name: name})
		}
		if o.placed.isEmpty() || len(o.placed.except) > 0 {
			placement.Clusters = []v1.ClusterEntry{{Name: v1.AnyCluster, Weight: new(int32(min(1, len(o.placed.except))))}}
		}
		for _, name := range o.placed.except {
			placement.Clusters = append(placement.Clusters, v1.ClusterEntry{Name: name, Weight: new(int32(0))})
		}
		o.job.setPlacement(&placement)
		c.warn(o.doc, "kind", "went to %s, but now runs whole in only one member; create a Job for each member in which it must run", o.placed)
	}
}

// setPlacement says where the Job may run while it has no application.
func (j *job) setPlacement(placement *v1.Placement) {
	text, _ := json.Marshal(v1.Placement{Clusters: placement.Clusters, ClusterSelector: placement.ClusterSelector, Tolerations: placement.Tolerations})
	jsontree.EnsureMap(j.fields, "metadata", "annotations")[v1.AnnotationPlacement] = string(text)
}

// linkJobs marks what Shoal copies along with each Job. A Job has no dependencies.include.
func (c *conversion) linkJobs(references *references, used map[*object]bool, accounts map[objectID]bool) {
	for _, o := range c.jobs() {
		for found, automatic := range references.of(o.id.namespace, podspec.PodsOf(o, o.job.template)) {
			used[found] = used[found] || automatic
		}
		accounts[accountOf(o.id.namespace, o.job.template)] = true
		if kinds.ApplicationOf(o) == "" && o.placed == nil && c.hasServiceIn(o.id.namespace) {
			c.warn(o.doc, "metadata.name", "runs in any member with room, which may lack the Services of the workloads; "+
				"if it calls them, pass --application NAME to run it beside them")
		}
	}
}
