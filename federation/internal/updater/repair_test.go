package updater_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var _ = Describe("An update of a copy that was edited", func() {
	const container = "/spec/template/spec/containers/0"
	var original *appsv1.Deployment

	write := func(operation protocol.Operation, from *protocol.Object, replicas int32) *protocol.Write {
		w := writeOf(operation, "web", from, replicas)
		w.Workload.(*v1.FleetDeployment).Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		pod := &w.Workload.WorkloadSpec().Template.Spec
		pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
		c := &pod.Containers[0]
		c.Ports, c.Env = []corev1.ContainerPort{{Name: "http", ContainerPort: 80}}, []corev1.EnvVar{{Name: "A", Value: "a"}}
		c.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(80)}}}
		return w
	}
	edit := func(operations string) *protocol.Object {
		GinkgoHelper()
		Expect(member.Kubectl("patch", "deployment/web", "-n", namespace, "--type=json", "-p", "["+operations+"]")).Error().NotTo(HaveOccurred())
		edited, err := live("web")
		Expect(err).NotTo(HaveOccurred())
		return cluster.Summarize(kinds.OfNative(kinds.Deployment), edited)
	}
	const addPort = `{"op": "add", "path": "` + container + `/ports/-", "value": {"name": "metrics", "containerPort": 9090}}`

	BeforeEach(func() {
		Expect(run(write(protocol.Create, nil, 2))).To(HaveField("Outcome", protocol.Succeeded))
		edit(addPort)
		var err error
		original, err = live("web")
		Expect(err).NotTo(HaveOccurred())
	})

	DescribeTable("undoes the edit although both together are invalid, and keeps an addition", func(path, value string) {
		edited := edit(`{"op": "replace", "path": "` + path + `", "value": ` + value + `}`)
		Expect(run(write(protocol.Update, edited, 2))).To(HaveField("Outcome", protocol.Succeeded))
		repaired, err := live("web")
		Expect(err).NotTo(HaveOccurred())
		ports := &repaired.Spec.Template.Spec.Containers[0].Ports
		Expect(*ports).To(ConsistOf(original.Spec.Template.Spec.Containers[0].Ports))
		*ports = original.Spec.Template.Spec.Containers[0].Ports
		Expect(repaired.Spec).To(BeComparableTo(original.Spec))
	},
		Entry("a renumbered port", container+"/ports/0/containerPort", "81"),
		Entry("a value from elsewhere", container+"/env/0", `{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}`),
		Entry("another kind of probe", container+"/readinessProbe", `{"exec": {"command": ["true"]}}`),
		Entry("another kind of volume", "/spec/template/spec/volumes/0", `{"name": "data", "secret": {"secretName": "a"}}`),
		Entry("another strategy", "/spec/strategy", `{"type": "RollingUpdate"}`),
	)

	It("only scales if the manifest itself is invalid, and takes nothing from the member", func() {
		w := write(protocol.Update, edit(""), 3)
		w.Workload.WorkloadSpec().Template.Spec.RestartPolicy = corev1.RestartPolicyNever
		Expect(run(w)).To(HaveField("Outcome", protocol.Succeeded))
		Expect(live("web")).To(And(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(3))), HaveField("Spec.Template", original.Spec.Template)))

		Expect(run(write(protocol.Update, edit(""), 3))).To(HaveField("Outcome", protocol.Succeeded))
		Expect(live("web")).To(HaveField("Spec.Template", original.Spec.Template))
	})
})
