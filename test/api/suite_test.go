// Package api_test checks what a real API server makes of Shoal's CRDs, with no controller running.
package api_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework/sandbox"
)

const (
	deployment  = v1.KindFleetDeployment
	replicaSet  = v1.KindFleetReplicaSet
	statefulSet = v1.KindFleetStatefulSet
	member      = v1.KindMemberCluster
	migration   = v1.KindMigration
	application = v1.KindFleetApplication

	workloadSpec = `
selector: {matchLabels: {app: web}}
template:
  metadata: {labels: {app: web}}
  spec: {containers: [{name: web, image: web}]}`
)

// leastSpec holds, for each kind, the spec that each case changes.
var leastSpec = map[string]string{
	deployment:  workloadSpec,
	replicaSet:  workloadSpec,
	statefulSet: workloadSpec,
	application: `{}`,
	member:      `{kubeconfigSecretRef: {name: east}, allowedNamespaces: [shop]}`,
	migration:   `{from: {cluster: east, pod: web-1}, to: {node: n1}}`,
}

var host *sandbox.Cluster

func TestAPI(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "API")
}

var _ = BeforeSuite(func(ctx context.Context) {
	fleet, err := sandbox.Start(ctx, sandbox.Options{Host: &sandbox.ClusterOptions{APIOnly: true}, Progress: GinkgoWriter})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(fleet.Stop)
	host = fleet.Host

	// A client-side apply, which fails for a CRD that is too large for its annotation.
	kubectl("apply", "-f", "../../config/crd")
	for kind := range leastSpec {
		Eventually(func() error { return try(ctx, object(kind, "{}")) }).Should(Succeed())
	}
})

func kubectl(args ...string) string {
	GinkgoHelper()
	out, err := host.Kubectl(args...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

func toJSON(text string) []byte {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	return data
}

// object returns the kind's least spec with a merge patch, in YAML, applied to it.
func object(kind, change string) *unstructured.Unstructured {
	GinkgoHelper()
	spec, err := jsonpatch.MergePatch(toJSON(leastSpec[kind]), toJSON(change))
	Expect(err).NotTo(HaveOccurred())
	obj := &unstructured.Unstructured{}
	Expect(obj.UnmarshalJSON(fmt.Appendf(nil,
		`{"apiVersion": "shoal.dev/v1", "kind": %q, "metadata": {"namespace": "default", "generateName": "web-"}, "spec": %s}`,
		kind, spec))).To(Succeed())
	return obj
}

func try(ctx context.Context, obj client.Object) error {
	return host.Client.Create(ctx, obj, client.DryRunAll, client.FieldValidation("Strict"))
}

func create(ctx context.Context, kind, change string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := object(kind, change)
	Expect(host.Client.Create(ctx, obj, client.FieldValidation("Strict"))).To(Succeed())
	return obj
}

func changeSpec(ctx context.Context, obj client.Object, change string) error {
	return host.Client.Patch(ctx, obj, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": %s}`, toJSON(change))))
}

// expectRefusal wants one cause that names the field and has the words.
func expectRefusal(err error, field, words string) {
	GinkgoHelper()
	Expect(err).To(MatchError(apierrors.IsInvalid, "IsInvalid"))
	var causes []string
	for _, cause := range err.(apierrors.APIStatus).Status().Details.Causes {
		causes = append(causes, cause.Field+": "+cause.Message)
	}
	Expect(causes).To(ContainElement(And(HavePrefix(field+": "), ContainSubstring(words))))
}

// list returns n items in YAML, with each # replaced by the item's number.
func list(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(1000+i))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func entries(items string) string { return `placement: {clusters: [` + items + `]}` }

func override(fields string) string { return `overrides: [{clusters: [east], ` + fields + `}]` }

func removal(path string) string { return override(`patch: [{op: remove, path: "` + path + `"}]`) }

func container(fields string) string {
	return `template: {spec: {containers: [{name: web, image: web, ` + fields + `}]}}`
}

func expression(fields string) string { return `selector: {matchExpressions: [{` + fields + `}]}` }
