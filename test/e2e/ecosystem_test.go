package e2e_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// verdicts returns what kstatus and the shipped health check of Argo CD make of an object: "Current Healthy".
func verdicts(object client.Object) string {
	GinkgoHelper()
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	Expect(err).NotTo(HaveOccurred())
	kind, err := fleet.Host.Client.GroupVersionKindFor(object)
	Expect(err).NotTo(HaveOccurred())
	u := &unstructured.Unstructured{Object: fields}
	u.SetGroupVersionKind(kind)
	result, err := kstatus.Compute(u)
	Expect(err).NotTo(HaveOccurred())

	var patch corev1.ConfigMap
	Expect(yaml.UnmarshalStrict(readFile("../../config/argocd/health.yaml"), &patch)).To(Succeed())
	// Argo CD leaves out most of the standard library.
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	vm.Push(vm.NewFunction(lua.OpenBase))
	vm.Call(0, 0)
	vm.SetGlobal("obj", toLua(vm, u.Object))
	Expect(vm.DoString(patch.Data["resource.customizations.health."+kind.Group+"_"+kind.Kind])).To(Succeed())
	Expect(vm.GetTop()).To(Equal(1), "the health check of %s must return one table", kind.Kind)
	return fmt.Sprint(result.Status, " ", vm.GetField(vm.Get(1), "status"))
}

func toLua(vm *lua.LState, value any) lua.LValue {
	table := vm.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(vm, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(vm, item))
		}
	default:
		return lua.LNil
	}
	return table
}

// verdictsOf polls the verdicts on a host object.
func verdictsOf(object client.Object) func() string {
	return func() string {
		live := object.DeepCopyObject().(client.Object)
		Expect(fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(object), live)).To(Succeed())
		return verdicts(live)
	}
}

// externalMetric stands in for a metrics adapter on the host, and serves one value under the name "jobs".
type externalMetric struct{ value, reads atomic.Int64 }

func serveExternalMetric(value int64) *externalMetric {
	GinkgoHelper()
	const api = "external.metrics.k8s.io/v1beta1"
	metric, mux := &externalMetric{}, http.NewServeMux()
	metric.value.Store(value)
	mux.HandleFunc("/apis/"+api, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": %q,
			"resources": [{"name": "jobs", "namespaced": true, "kind": "ExternalMetricValueList", "verbs": ["get"]}]}`, api)
	})
	mux.HandleFunc("/apis/"+api+"/namespaces/"+namespace+"/jobs", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"kind": "ExternalMetricValueList", "apiVersion": %q, "items": [{"metricName": "jobs", "timestamp": %q, "value": "%d"}]}`,
			api, time.Now().Format(time.RFC3339), metric.value.Load())
		metric.reads.Add(1)
	})
	server := httptest.NewTLSServer(mux)
	DeferCleanup(server.Close)

	applyUntilEnd(fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: adapter}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.external.metrics.k8s.io}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: %s, name: adapter, port: %d}
`, namespace, server.Listener.Addr().(*net.TCPAddr).Port))
	return metric
}

func applyUntilEnd(manifests string) {
	GinkgoHelper()
	kubectl := func(verb string) {
		Expect(fleet.Host.KubectlWithInput(manifests, verb, "-n", namespace, "-f", "-")).Error().NotTo(HaveOccurred())
	}
	kubectl("create")
	DeferCleanup(kubectl, "delete")
}

var _ = Describe("The ecosystem", func() {
	const (
		underWay = "InProgress Progressing"
		done     = "Current Healthy"
		failed   = "Failed Degraded"
	)
	kubectl := func(args ...string) (string, error) { return fleet.Host.Kubectl(append(args, "-n", namespace)...) }

	It("reads the three kinds rightly, with kubectl, kstatus and Argo CD's health checks", func() {
		all := []v1.Workload{framework.Deployment(namespace, "web", 1), framework.ReplicaSet(namespace, "set", 1), framework.StatefulSet(namespace, "db", 1)}
		const names = "fleetdeployment/web fleetreplicaset/set fleetstatefulset/db"
		onAll := func(verb string, flags ...string) (string, error) {
			return kubectl(append(strings.Fields(verb+" "+names), flags...)...)
		}

		By("creating them with pods that do not turn Ready")
		for _, w := range all {
			w.WorkloadSpec().Template.Spec.Containers[0].Image = sandbox.GatedImage
			w.WorkloadSpec().Placement.Clusters = framework.On("a")
			create(w)
			Expect(verdicts(w)).To(Equal(underWay), "a new %s", w.WorkloadKind())
		}
		for _, w := range all {
			Eventually(statusOf(w)).Should(HaveField("Replicas", int32(1)))
			Expect(verdictsOf(w)()).To(Equal(underWay), w.WorkloadKind())
		}
		Expect(onAll("wait", "--for=condition=Ready", "--timeout=0")).Error().To(MatchError(ContainSubstring("condition not met")))

		By("letting the pods turn Ready")
		for _, pod := range pods() {
			Eventually(func() error { return fleet.Member("a").SetPodReady(ctx, namespace, pod.Name, true) }).Should(Succeed())
		}
		Expect(onAll("wait", "--for=condition=Ready", "--timeout=1m")).Error().NotTo(HaveOccurred())
		for _, w := range all {
			Eventually(verdictsOf(w)).Should(Equal(done), w.WorkloadKind())
		}

		By("scaling them, after which the old Ready must not count")
		Expect(onAll("scale", "--current-replicas=1", "--replicas=2")).Error().NotTo(HaveOccurred())
		for _, w := range all {
			Expect(verdictsOf(w)()).To(Equal(underWay), w.WorkloadKind())
		}
		Expect(onAll("wait", "--for=condition=Ready", "--timeout=0")).Error().To(MatchError(ContainSubstring("condition not met")))
		Eventually(pods).Should(HaveLen(6))

		By("suspending one, and asking the others for what no member may take")
		edit(all[0], func() { all[0].WorkloadSpec().Suspend, all[0].WorkloadSpec().Replicas = true, new(int32(5)) })
		Eventually(verdictsOf(all[0])).Should(Equal("InProgress Suspended"))
		for _, w := range all {
			edit(w, func() {
				w.WorkloadSpec().Suspend, w.WorkloadSpec().Replicas = false, new(int32(3))
				w.WorkloadSpec().Placement.Clusters[0].MaxReplicas = new(int32(2))
			})
			Eventually(verdictsOf(w)).Should(Equal(failed), w.WorkloadKind())
		}
		Expect(onAll("wait", "--for=condition=Stalled", "--timeout=1m")).Error().NotTo(HaveOccurred())
	})

	It("reads members and Migrations rightly", func() {
		Expect(verdictsOf(&v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: "a"}})()).To(Equal(done))
		spare := &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: "spare"},
			Spec: v1.MemberClusterSpec{KubeconfigSecretRef: v1.SecretKeyRef{Name: "absent"}, AllowedNamespaces: []string{"absent"}}}
		create(spare)
		DeferCleanup(func() { Expect(fleet.Host.Client.Delete(ctx, spare)).To(Succeed()) })
		Expect(verdicts(spare)).To(Equal(underWay))
		Eventually(verdictsOf(spare)).Should(Equal("InProgress Degraded"))

		move := &v1.Migration{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "move"}}
		Expect(yaml.UnmarshalStrict([]byte(`{from: {cluster: a, pod: absent}, to: {node: a-0}}`), &move.Spec)).To(Succeed())
		create(move)
		Expect(verdicts(move)).To(Equal(underWay))
		Eventually(verdictsOf(move)).Should(Equal(failed))
	})

	It("scales a FleetDeployment by an HPA on an External metric, which spread's extras do not drive upward", func() {
		web := framework.Deployment(namespace, "web", 3)
		web.Spec.Placement.Spread = &v1.Spread{MinSurviving: new(intstr.FromString("69%"))}
		create(web)
		jobs := serveExternalMetric(130)
		applyUntilEnd(`
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: shoal.dev/v1, kind: FleetDeployment, name: web}
  maxReplicas: 30
  metrics:
  - type: External
    external: {metric: {name: jobs}, target: {type: AverageValue, averageValue: 10}}
  behavior:
    scaleUp: {policies: [{type: Pods, value: 30, periodSeconds: 1}]}
    scaleDown: {stabilizationWindowSeconds: 0}
`)
		running := func(desired int32) OmegaMatcher {
			return And(HaveField("DesiredReplicas", desired), HaveField("Replicas", desired), haveCondition(v1.ConditionReady, true))
		}
		// 13 replicas need one extra. 14 is within the HPA's tolerance, so it would adopt that count if /scale gave it.
		Eventually(statusOf(web)).Should(running(14))
		Eventually(jobs.reads.Load).Should(BeNumerically(">=", jobs.reads.Load()+5))
		Expect(fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(web), web)).To(Succeed())
		Expect(web).To(And(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(13))), HaveField("Generation", int64(2))))

		jobs.value.Store(20)
		Eventually(statusOf(web)).Should(And(running(3), HaveField("ScaleReplicas", int32(2))))
	})
})
