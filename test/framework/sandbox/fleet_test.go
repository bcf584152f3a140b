package sandbox_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/test/framework/sandbox"
)

const goodImage = "example.com/web:1"

func TestSandbox(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Sandbox")
}

var _ = Describe("A fleet", Ordered, ContinueOnFailure, func() {
	var (
		fleet *sandbox.Fleet
		east  *sandbox.Cluster
	)

	BeforeAll(func(ctx context.Context) {
		var err error
		fleet, err = sandbox.Start(ctx, sandbox.Options{
			Host:     &sandbox.ClusterOptions{},
			Members:  []sandbox.ClusterOptions{{Name: "east", Nodes: 1, NodeCPU: 4}},
			Progress: GinkgoWriter,
		})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(fleet.Stop)
		east = fleet.Member("east")
	})

	createPod := func(ctx context.Context, name, image, node string) *corev1.Pod {
		GinkgoHelper()
		pod := &corev1.Pod{ObjectMeta: named(name), Spec: podSpec(image)}
		pod.Spec.NodeName = node
		Expect(east.Client.Create(ctx, pod)).To(Succeed())
		return pod
	}
	// state reads a pod into its argument, and sums it up.
	state := func(ctx context.Context, pod *corev1.Pod) (string, error) {
		if err := east.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return "Gone", client.IgnoreNotFound(err)
		}
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady {
				return string(pod.Status.Phase) + ", Ready=" + string(condition.Status), nil
			}
		}
		return "Not started", nil
	}
	reaches := func(ctx context.Context, pod *corev1.Pod, want string) {
		GinkgoHelper()
		Eventually(func() (string, error) { return state(ctx, pod) }).Should(Equal(want))
	}

	It("keeps its clusters apart", func() {
		Expect(east.Kubectl("get", "nodes", "-o=jsonpath={.items[*].status.allocatable.cpu}")).To(Equal("4"))
		_, err := fleet.Host.Kubectl("get", "node", "east-0")
		Expect(err).To(MatchError(ContainSubstring(`"east-0" not found`)))
	})

	It("runs pods as their images' tags say", func(ctx context.Context) {
		broken, gated := createPod(ctx, "broken", sandbox.BrokenImage, ""), createPod(ctx, "gated", sandbox.GatedImage, "")
		good := createPod(ctx, "good", goodImage, "")
		reaches(ctx, good, "Running, Ready=True")
		Expect(good.Status.ContainerStatuses).To(ConsistOf(HaveField("Ready", true)))

		reaches(ctx, broken, "Pending, Ready=False")
		Expect(broken.Status.ContainerStatuses).To(ConsistOf(HaveField("State.Waiting", Equal(&corev1.ContainerStateWaiting{
			Reason: "ImagePullBackOff", Message: `Back-off pulling image "example.com/web:broken"`,
		}))))
		Expect(east.SetPodReady(ctx, "default", "broken", true)).To(MatchError(ContainSubstring("not Running")))

		reaches(ctx, gated, "Running, Ready=False")
		Expect(east.SetPodReady(ctx, "default", "gated", true)).To(Succeed())
		Expect(state(ctx, gated)).To(Equal("Running, Ready=True"))
	})

	It("runs a StatefulSet with claims", func(ctx context.Context) {
		labels := map[string]string{"app": "db"}
		set := &appsv1.StatefulSet{ObjectMeta: named("db"), Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(2)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec(goodImage)},
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
				ObjectMeta: metav1.ObjectMeta{Name: "data"},
				Spec: corev1.PersistentVolumeClaimSpec{
					AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
					Resources: corev1.VolumeResourceRequirements{
						Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
					},
				},
			}},
		}}
		Expect(east.Client.Create(ctx, set)).To(Succeed())
		reaches(ctx, &corev1.Pod{ObjectMeta: named("db-1")}, "Running, Ready=True")
		Expect(east.Kubectl("get", "pvc", "-o=jsonpath={.items[*].status.phase}")).To(Equal("Bound Bound"))
	})

	It("freezes the pods of a failed node until it returns", func(ctx context.Context) {
		Expect(east.AddNode(ctx, sandbox.Node{Name: "frail"})).To(Succeed())
		staying, leaving := createPod(ctx, "staying", goodImage, "frail"), createPod(ctx, "leaving", goodImage, "frail")
		reaches(ctx, staying, "Running, Ready=True")
		reaches(ctx, leaving, "Running, Ready=True")

		Expect(east.SetNodeReady(ctx, "frail", false)).To(Succeed())
		reaches(ctx, createPod(ctx, "before", goodImage, ""), "Running, Ready=True")
		Expect(east.Client.Delete(ctx, leaving)).To(Succeed())
		late := createPod(ctx, "late", goodImage, "frail")
		// Kwok has passed over those two by the time that it starts a later pod.
		reaches(ctx, createPod(ctx, "after", goodImage, ""), "Running, Ready=True")
		Expect(state(ctx, staying)).To(Equal("Running, Ready=False"))
		Expect(state(ctx, leaving)).To(Equal("Running, Ready=False"))
		Expect(state(ctx, late)).To(Equal("Not started"))
		Expect(east.Kubectl("get", "node", "frail")).To(ContainSubstring("NotReady"))

		Expect(east.SetNodeReady(ctx, "frail", true)).To(Succeed())
		reaches(ctx, staying, "Running, Ready=True")
		reaches(ctx, leaving, "Gone")
		reaches(ctx, late, "Running, Ready=True")

		Expect(east.RemoveNode(ctx, "frail")).To(Succeed())
		Expect(state(ctx, staying)).To(Equal("Gone"))
	})

	It("records the writes that come through the link, and no others", func(ctx context.Context) {
		maps := kubernetes.NewForConfigOrDie(east.LinkConfig).CoreV1().ConfigMaps("default")
		settings := &corev1.ConfigMap{ObjectMeta: named("settings")}
		Expect(maps.Create(ctx, settings, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
		_, err := maps.Create(ctx, settings, metav1.CreateOptions{DryRun: []string{"All"}})
		Expect(err).To(HaveOccurred())
		Expect(maps.Delete(ctx, "settings", metav1.DeleteOptions{DryRun: []string{"All"}})).To(Succeed())
		Expect(east.Client.Delete(ctx, settings)).To(Succeed())

		Eventually(east.Writes).Should(ConsistOf(
			HaveField("String()", "create configmaps default/settings by operator: 201"),
			HaveField("String()", "create configmaps default/settings by operator: 409 (dry run)"),
			HaveField("String()", "delete configmaps default/settings by operator: 200 (dry run)"),
		))
		Expect(east.Writes("someone-else")).To(BeEmpty())
	})

	It("holds a service account to RBAC", func(ctx context.Context) {
		path, err := east.ServiceAccountKubeconfig(ctx, "kube-system", "default")
		Expect(err).NotTo(HaveOccurred())
		config, err := clientcmd.BuildConfigFromFlags("", path)
		Expect(err).NotTo(HaveOccurred())
		Expect(config.Host).To(Equal(east.Link.URL()))
		err = kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().Delete(ctx, "east-0", metav1.DeleteOptions{})
		Expect(err).To(MatchError(apierrors.IsForbidden, "IsForbidden"))
		Eventually(east.Writes).WithArguments("system:serviceaccount:kube-system:default").Should(ConsistOf(HaveField("Code", 403)))
	})

	It("delivers a held write after its client gave up", func(ctx context.Context) {
		maps := kubernetes.NewForConfigOrDie(east.LinkConfig).CoreV1().ConfigMaps("default")
		Expect(maps.List(ctx, metav1.ListOptions{})).Error().NotTo(HaveOccurred())
		release := east.Link.Hold()
		defer release()
		delayed := &corev1.ConfigMap{ObjectMeta: named("delayed")}
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, err := maps.Create(brief, delayed, metav1.CreateOptions{})
		Expect(err).To(MatchError(context.DeadlineExceeded))
		read := func() error { return east.Client.Get(ctx, client.ObjectKeyFromObject(delayed), delayed) }
		Expect(read()).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		release()
		Eventually(read).Should(Succeed())
	})

	It("carries on after its programs restart", func(ctx context.Context) {
		east.StopControllers()
		pod := createPod(ctx, "patient", goodImage, "")
		Expect(east.RestartAPIServer(ctx)).To(Succeed())
		Expect(state(ctx, pod)).To(Equal("Not started"))
		Expect(east.StartControllers()).To(Succeed())
		reaches(ctx, pod, "Running, Ready=True")
	})
})

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name}
}

func podSpec(image string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: image}}}
}

var _ = DescribeTable("A fleet that cannot start says why",
	func(ctx context.Context, members []sandbox.ClusterOptions, want string) {
		Expect(sandbox.Start(ctx, sandbox.Options{Members: members})).Error().To(MatchError(MatchRegexp(want)))
	},
	Entry("no cluster", nil, "needs a host or a member"),
	Entry("a bad name", []sandbox.ClusterOptions{{Name: "../east"}}, `"../east" is not a DNS label`),
	Entry("a name used twice", []sandbox.ClusterOptions{{Name: "east"}, {Name: "east"}}, `two clusters are named "east"`),
	Entry("a program that exits", []sandbox.ClusterOptions{{Name: "east", APIServerFlags: []string{"--nonsense"}}},
		`(?s)east-apiserver ended \(exit status 1\).*unknown flag: --nonsense`),
)
