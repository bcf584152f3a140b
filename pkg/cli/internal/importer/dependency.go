package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const rbacGroup = "rbac.authorization.k8s.io"

// podKinds run pods in the cluster to which they are applied.
var podKinds = []objectID{{kind: "Pod"}, {kind: "ReplicationController"}, {kind: "DaemonSet", group: "apps"},
	{kind: "DaemonSet", group: "extensions"}}

func (a objectID) runsPods() bool {
	return slices.Contains(podKinds, objectID{kind: a.kind, group: a.group})
}

// destination is a namespace in a set of members.
type destination struct{ namespace, memberSet string }

// linkDependencies ties other objects to workloads, because Shoal copies them only along with one.
func (c *conversion) linkDependencies() {
	references := c.indexReferences()
	used := map[*object]bool{}
	accounts := map[objectID]bool{}
	podLabels := map[podLabel]bool{}
	// firstWorkloads holds the first workload with each destination.
	firstWorkloads := map[destination]*object{}
	for _, w := range c.workloads() {
		found := references.of(w.id.namespace, w.workload.pods)
		for _, o := range slices.SortedFunc(maps.Keys(found), func(a, b *object) int { return a.id.compare(b.id) }) {
			used[o] = true
			c.link(w, o, found[o])
			c.warnOfOtherMembers(w, o, found[o])
		}
		accounts[accountOf(w.id.namespace, w.workload.template)] = true
		for key, value := range w.workload.template.Labels {
			podLabels[podLabel{w.id.namespace, key, value}] = true
		}
		for _, where := range []*memberSet{w.placed, {}} {
			if where != nil && firstWorkloads[destination{w.id.namespace, where.String()}] == nil {
				firstWorkloads[destination{w.id.namespace, where.String()}] = w
			}
		}
	}
	c.linkJobs(references, used, accounts)
	for _, o := range c.objects {
		warnings := len(c.warnings)
		var w *object
		if o.placed != nil && o.id.isBuiltin() {
			w = firstWorkloads[destination{o.id.namespace, o.placed.String()}]
		}
		switch {
		case used[o] || o.workload != nil || o.id.isJob() || o.id.isBuiltin(kinds.Namespace) && len(o.overrides) == 0:
			continue
		case kinds.ApplicationOf(o) != "" && len(o.overrides) == 0 && canAccompany(o):
			c.warnOfGrant(o)
			continue
		case w != nil && len(w.workload.fleet.Dependencies.Include) < kinds.MaxItems:
			c.link(w, o, false)
			c.warn(o.doc, "metadata.name", "no workload uses it, and Shoal copies objects only along with one; "+
				"it is now in dependencies.include of %s, and goes where that runs", w.title())
		case o.placed != nil && o.id.isBuiltin() || len(o.overrides) > 0:
			c.warn(o.doc, "metadata.name", "no workload in the input uses it, so it stays on the host, and its placement and overrides are left out; "+
				"import it with its workload, or list it in one's dependencies.include")
		case o.placed != nil:
			c.warn(o.doc, "kind", "went to %s, but now stays on the host; apply it to the members by other means", o.placed)
		case o.id.runsPods():
			c.warn(o.doc, "kind", "passed through, so it runs on the host and not in the members; if they need it, apply it to each of them")
		case o.id.isBuiltin(kinds.Service):
			c.warnOfPartialMatch(o, podLabels)
		case o.id.group == rbacGroup:
			c.warnOfBinding(o, accounts)
		case o.id.group == "admissionregistration.k8s.io", o.id.group == "apiregistration.k8s.io", o.id.group == "apiextensions.k8s.io":
			c.warnOfCallbacks(o, used)
		}
		if len(c.warnings) == warnings {
			c.warnOfHostOnly(o, len(accounts) > 0)
		}
	}
}

func accountOf(namespace string, template *corev1.PodTemplateSpec) objectID {
	return builtinID(kinds.ServiceAccount, namespace, cmp.Or(podspec.ServiceAccountName(&template.Spec), "default"))
}

// link makes sure that an object goes along with a workload, and moves its overrides there.
func (c *conversion) link(w, o *object, automatic bool) {
	ref := v1.ObjectRef{Kind: o.id.kind, Name: o.id.name}
	if o.id.group != "" {
		ref.APIVersion = kinds.APIVersions[o.id.kind]
	}
	fleet := &w.workload.fleet
	if !automatic {
		fleet.Dependencies.Include = append(fleet.Dependencies.Include, ref)
	}
	for _, override := range o.overrides {
		override.Target = &ref
		fleet.Overrides = append(fleet.Overrides, override)
	}
	if o.id.kind == kinds.Secret && len(o.overrides) > 0 {
		c.warn(o.doc, "metadata.name", "its overrides are now in spec.overrides of %s, where all who may read that can see their values; "+
			"or keep a Secret in each member, and list it in dependencies.local", w.title())
	}
}

func (c *conversion) warnOfOtherMembers(w, o *object, automatic bool) {
	switch {
	case w.placed == nil:
	case o.placed == nil && (!automatic || !w.workload.copiesDependencies) && (w.federated != nil || w.workload.fromKarmada):
		c.warn(o.doc, "metadata.name", "was not sent to members, but is now copied along with %s; "+
			"to prevent that, list it in that workload's dependencies.local", w.title())
	case o.placed != nil && o.placed.String() != w.placed.String():
		c.warn(o.doc, "metadata.name", "went to %s, but now goes along with %s, to %s", o.placed, w.title(), w.placed)
	}
}

type podLabel struct{ namespace, key, value string }

// warnOfPartialMatch finds a Service that selects pods partly by labels that they get only once they run, as a leader does.
func (c *conversion) warnOfPartialMatch(o *object, podLabels map[podLabel]bool) {
	for key, value := range jsontree.Map(o.Object, "spec", "selector") {
		if podLabels[podLabel{o.id.namespace, key, jsontree.String(value)}] {
			c.warn(o.doc, "spec.selector", "matches a workload's template only in part, so the Service stays on the host; "+
				"if the pods get the other labels later, list it in that workload's dependencies.include")
		}
	}
}

func (c *conversion) warnOfBinding(o *object, accounts map[objectID]bool) {
	for _, subject := range jsontree.List(o.Object, "subjects") {
		account := builtinID(kinds.ServiceAccount, cmp.Or(jsontree.String(subject, "namespace"), o.id.namespace), jsontree.String(subject, "name"))
		if jsontree.String(subject, "kind") == kinds.ServiceAccount && accounts[account] {
			c.warn(o.doc, "subjects", "stays on the host, so the pods of ServiceAccount %s lack these rights in the members; apply it and its role there", account.name)
		}
	}
}

// warnOfCallbacks looks for the Services that a webhook or an APIService makes the host's API server call.
func (c *conversion) warnOfCallbacks(o *object, used map[*object]bool) {
	refs := map[string]any{
		"spec.service":            jsontree.Value(o.Object, "spec", "service"),
		"spec.conversion.webhook": jsontree.Value(o.Object, "spec", "conversion", "webhook", "clientConfig", "service"),
	}
	for i, webhook := range jsontree.List(o.Object, "webhooks") {
		refs[fmt.Sprintf("webhooks[%d].clientConfig", i)] = jsontree.Value(webhook, "clientConfig", "service")
	}
	for _, field := range sortedKeys(refs) {
		if service := c.byID[builtinID(kinds.Service, jsontree.String(refs[field], "namespace"), jsontree.String(refs[field], "name"))]; used[service] {
			c.warn(o.doc, field, "the host would call %s, whose pods run only in the members, and fail; apply this to the members instead", service.title())
		}
	}
}
