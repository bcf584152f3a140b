package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

const (
	helmHookAnnotation = "helm.sh/hook"
	// helmFileAnnotation holds the template that an object is from, such as shop/templates/web.yaml. Only Helm 4 sets it.
	helmFileAnnotation = "postrenderer.helm.sh/postrender-filename"
)

// hooksWithoutApplication are the hooks that can run while the release's other objects do not exist.
var hooksWithoutApplication = []string{"pre-install", "pre-upgrade", "pre-rollback", "post-delete"}

// ReleaseName works out a release's name from its objects, because Helm does not tell a post-renderer. A chart that does
// not label them with it gives its own name. The result is empty if that is not known either.
func ReleaseName(docs []*manifest.Document) string {
	return cmp.Or(
		commonest(docs, func(doc *manifest.Document) string { return doc.GetLabels()["app.kubernetes.io/instance"] }),
		commonest(docs, func(doc *manifest.Document) string { return doc.GetLabels()["release"] }),
		commonest(docs, func(doc *manifest.Document) string {
			chart, _, _ := strings.Cut(doc.GetAnnotations()[helmFileAnnotation], "/")
			return strings.ToLower(chart)
		}))
}

// ReleaseNamespace is the namespace that most objects name, if any does. Many charts name the release's in only some.
func ReleaseNamespace(docs []*manifest.Document) string {
	return commonest(docs, func(doc *manifest.Document) string {
		if strings.HasPrefix(doc.GetNamespace(), "kube-") {
			return ""
		}
		return doc.GetNamespace()
	})
}

// TemplateOf names the chart's template that a document is from. That means more to a user than its place in Helm's output.
func TemplateOf(doc *manifest.Document) manifest.Source {
	if file := doc.GetAnnotations()[helmFileAnnotation]; file != "" {
		return manifest.Source{File: file}
	}
	return doc.Source
}

func commonest(docs []*manifest.Document, valueOf func(*manifest.Document) string) (commonest string) {
	counts := map[string]int{}
	for _, doc := range docs {
		counts[valueOf(doc)]++
	}
	delete(counts, "")
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		if counts[value] > counts[commonest] {
			commonest = value
		}
	}
	return commonest
}

func (o *object) isHook(oneOf ...string) bool {
	hooks, isHook := o.GetAnnotations()[helmHookAnnotation]
	return isHook && (len(oneOf) == 0 ||
		slices.ContainsFunc(strings.Split(hooks, ","), func(hook string) bool { return slices.Contains(oneOf, strings.TrimSpace(hook)) }))
}

// wrapHookPods makes a Job of each hook that is a bare pod, as most tests are, so that it too runs beside the application.
func (c *conversion) wrapHookPods() {
	for _, o := range c.objects {
		if !c.helmRelease || o.id.kind != "Pod" || o.id.group != "" || !o.isHook() {
			continue
		}
		spec := jsontree.EnsureMap(o.Object, "spec")
		if spec["restartPolicy"] != "Never" {
			spec["restartPolicy"] = "OnFailure" // Helm waits for the pod to end, which with Always it never would.
		}
		template := map[string]any{"spec": spec, "metadata": jsontree.Map(o.DeepCopy().Object, "metadata")}
		maps.DeleteFunc(jsontree.Map(template, "metadata"), func(key string, _ any) bool { return key != "labels" && key != "annotations" })
		dropKeys(template, "annotations", func(key string) bool { return inDomain(key, "helm.sh") })
		o.Object["spec"] = map[string]any{"template": template}
		if spec["restartPolicy"] == "Never" {
			jsontree.Map(o.Object, "spec")["backoffLimit"] = int64(0)
		}
		o.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind(kinds.Job))
		o.id.kind, o.id.group = kinds.Job, batchv1.GroupName
	}
}

// exemptClaimsFromWait makes a hook of each volume claim, because Helm waits for no hook but a Job or a Pod. The claim is
// bound only in the members, so --wait would wait for ever for the one on the host. Helm 4 applies a hook on the server,
// and so also updates one that exists.
func (c *conversion) exemptClaimsFromWait() {
	for _, o := range c.objects {
		fromHelm4 := c.helmRelease && o.GetAnnotations()[helmFileAnnotation] != ""
		if fromHelm4 && o.id.isBuiltin(kinds.PersistentVolumeClaim) && !o.isHook() {
			o.annotate(helmHookAnnotation, "pre-install,pre-upgrade,pre-rollback")
			// Without a policy, Helm deletes a hook before each run. It takes one that it does not know to mean no deletion.
			o.annotate("helm.sh/hook-delete-policy", "never")
			// Helm would otherwise delete the claim of a release that was installed without the post-renderer.
			o.annotate("helm.sh/resource-policy", "keep")
		}
	}
}

// prepareHook deals with a part that Helm may create before its application.
func (c *conversion) prepareHook(o *object, application *v1.FleetApplication) {
	switch {
	case !c.helmRelease:
	case o.job != nil && o.isHook(hooksWithoutApplication...):
		o.job.setPlacement(cmp.Or(application.Spec.Placement, &v1.Placement{}))
	case o.workload != nil && o.isHook("pre-install"):
		c.warn(o.doc, "metadata.annotations", "is a pre-install hook, but starts only with the rest of its application, "+
			"so a hook that waits for it times out; install it first, as a release of its own")
	}
}
