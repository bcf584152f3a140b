// Package takeover_test loses a host, and takes its fleet back on another. It has a fleet of its own, for two hosts
// join the members.
package takeover_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

const namespace = "shop"

var ctx = context.Background()

func TestTakeover(t *testing.T) {
	RegisterFailHandler(Fail)
	log.SetLogger(GinkgoLogr)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Takeover")
}

func start(o framework.Options) *framework.Framework {
	GinkgoHelper()
	o.Progress, o.Host.APIOnly = GinkgoWriter, true
	s, err := framework.Start(ctx, o)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			objects, _ := s.Host.Kubectl("get", "shoal", "-A", "-o", `jsonpath={range .items[*]}{.metadata.name}: {.status}{"\n"}{end}`)
			GinkgoWriter.Println(objects, s.Controller.Tail())
		}
		s.Stop()
	})
	return s
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func create(cluster *sandbox.Cluster, objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(cluster.Client.Create(ctx, object.DeepCopyObject().(client.Object))).To(Succeed())
	}
}

func patch(host *framework.Framework, object client.Object, merge string) {
	GinkgoHelper()
	Expect(host.Host.Client.Patch(ctx, object.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, []byte(merge)))).To(Succeed())
}

// await waits until each workload has the condition for its present generation, with that reason.
func await(host *framework.Framework, condition, reason string, workloads ...v1.Workload) {
	GinkgoHelper()
	for _, w := range workloads {
		Eventually(func(g Gomega) {
			now := w.DeepCopyObject().(v1.Workload)
			g.Expect(host.Host.Client.Get(ctx, client.ObjectKeyFromObject(w), now)).To(Succeed())
			g.Expect(now.WorkloadStatus().ObservedGeneration).To(Equal(now.GetGeneration()))
			g.Expect(meta.FindStatusCondition(now.WorkloadStatus().Conditions, condition)).To(HaveField("Reason", reason))
		}).Should(Succeed(), w.GetName())
	}
}

var _ = It("takes a lost host's fleet back with no pod restarted, and the old host then changes nothing", func() {
	old := start(framework.Options{Members: []sandbox.ClusterOptions{{Name: "a", Nodes: 1}, {Name: "b", Nodes: 1}}})
	a, b := old.Member("a"), old.Member("b")
	watching, stop := context.WithCancel(ctx)
	defer stop()
	watch, err := framework.WatchPods(watching, old.Members, namespace)
	Expect(err).NotTo(HaveOccurred())
	pods := func() (all []string) {
		for _, pod := range watch.Pods() {
			if pod.Labels[v1.LabelStandbyFor] == "" {
				all = append(all, pod.Member+" "+pod.Name+" "+string(pod.UID))
			}
		}
		return all
	}

	shop := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	settings := &corev1.ConfigMap{ObjectMeta: named("web"), Data: map[string]string{"mode": "old"}}
	web := framework.Deployment(namespace, "web", 3)
	web.Spec.Placement.Clusters = []v1.ClusterEntry{framework.Weighted("a", 2), framework.Weighted("b", 1)}
	web.Spec.Placement.Clusters[1].Standby = &v1.Standby{Mode: v1.StandbyWarm, Replicas: new(intstr.FromInt32(2))}
	web.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "web"}}}}
	web.Spec.Dependencies.Include = []v1.ObjectRef{{APIVersion: "policy/v1", Kind: "PodDisruptionBudget", Name: "web"}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: named("web"), Spec: policyv1.PodDisruptionBudgetSpec{Selector: web.Spec.Selector}}
	db := framework.StatefulSet(namespace, "db", 2)
	db.Labels = map[string]string{v1.LabelApplication: "store"}
	store := &v1.FleetApplication{ObjectMeta: named("store"), Spec: v1.FleetApplicationSpec{Colocate: &v1.Colocation{Clusters: 1}}}
	api := framework.Deployment("default", "api", 2)
	create(old.Host, shop, settings, budget, store, web, db, api)
	await(old, v1.ConditionReady, "Available", web, db, api)
	spec := framework.Spec("foreign", 0)
	foreign := &appsv1.Deployment{ObjectMeta: named("foreign"), Spec: appsv1.DeploymentSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template}}
	create(a, foreign)
	Eventually(watch.Pods).Should(HaveLen(6), "five replicas and a placeholder")
	before := pods()

	By("losing the host, and building another that has one of the manifests")
	old.Controller.Kill()
	rebuilt := start(framework.Options{Binary: old.Binary})
	for _, member := range old.Members {
		Expect(rebuilt.Shoal(ctx, "join", member.Name, "--member-kubeconfig", member.LinkKubeconfig, "--allow-namespaces", "*")).Error().NotTo(HaveOccurred())
	}
	create(rebuilt.Host, api)
	await(rebuilt, v1.ConditionStalled, v1.StalledFrozen, api)

	out, err := rebuilt.Command(ctx, "adopt", "-A", "--timeout=1m").CombinedOutput()
	GinkgoWriter.Println(string(out))
	Expect(err).NotTo(HaveOccurred())
	Expect(string(out)).To(ContainSubstring("Warning: shop/fleetdeployment/web: it is rebuilt from its copies"))
	await(rebuilt, v1.ConditionReady, "Available", web, db, api)
	Expect(pods()).To(ConsistOf(before))
	Expect(rebuilt.Host.Kubectl("get", "fd,frs,fsts,pdb", "-A", "-o", "name")).To(WithTransform(strings.Fields, ConsistOf(
		"fleetdeployment.shoal.dev/api", "fleetdeployment.shoal.dev/web", "fleetstatefulset.shoal.dev/db", "poddisruptionbudget.policy/web")))
	Expect(rebuilt.Host.Kubectl("get", "fapp/store", "-n", namespace, "-o", "jsonpath={.spec.colocate.clusters} {.status.workloads[*].name}")).To(Equal("1 db"))
	Expect(rebuilt.Shoal(ctx, "adopt", "-A")).NotTo(ContainSubstring("take over"))

	By("scaling, and changing a dependency, from the new host")
	patch(rebuilt, web, `{"spec":{"replicas":6}}`)
	patch(rebuilt, db, `{"spec":{"replicas":3}}`)
	patch(rebuilt, settings, `{"data":{"mode":"new"}}`)
	await(rebuilt, v1.ConditionReady, "Available", web, db)
	Eventually(pods).Should(And(HaveLen(9), ContainElements(before)))
	for _, member := range old.Members {
		Eventually(func() (map[string]string, error) {
			copied := &corev1.ConfigMap{}
			err := member.Client.Get(ctx, client.ObjectKeyFromObject(settings), copied)
			return copied.Data, err
		}).Should(HaveKeyWithValue("mode", "new"))
	}
	before = pods()

	By("bringing the old host back, with edits of its own")
	rebuilt.Controller.Kill()
	returned := time.Now()
	patch(old, web, `{"spec":{"replicas":1}}`)
	patch(old, db, `{"spec":{"replicas":1}}`)
	patch(old, settings, `{"data":{"mode":"stale"}}`)
	Expect(old.StartController()).To(Succeed())
	await(old, v1.ConditionStalled, v1.StalledFrozen, web, db, api)
	Consistently(func(g Gomega) {
		for _, member := range []*sandbox.Cluster{a, b} {
			writes, err := member.Writes()
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(slices.DeleteFunc(writes, func(w sandbox.Write) bool {
				return w.Time.Before(returned) || w.Namespace != namespace && w.Namespace != api.Namespace ||
					!strings.HasPrefix(w.User, "system:serviceaccount:"+v1.SystemNamespace)
			})).To(BeEmpty())
		}
	}, 2*time.Second, 250*time.Millisecond).Should(Succeed())
	Expect(pods()).To(ConsistOf(before))
})
