package nodes_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/nodes"
)

// deployment runs the test server with those flags, in members of equal weight.
func deployment(name string, replicas int32, members []string, flags ...string) *v1.FleetDeployment {
	return runServer(framework.Deployment(namespace, name, replicas), members, flags...)
}

var inA, inAB, inABC = []string{"a"}, []string{"a", "b"}, []string{"a", "b", "c"}

func runServer[W v1.Workload](w W, members []string, flags ...string) W {
	w.WorkloadSpec().Placement.Clusters = framework.On(members...)
	*container(w) = corev1.Container{
		Name: "server", Image: nodes.ServerImage, Args: flags, ReadinessProbe: probe(3),
		Env:       []corev1.EnvVar{{Name: "NODE_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}}}},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m")}},
	}
	return w
}

// probe asks for /ready each second. Its timeout is long because a loaded machine is slow.
func probe(failureThreshold int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(nodes.ServerPort)}},
		PeriodSeconds: 1, TimeoutSeconds: 10, FailureThreshold: failureThreshold,
	}
}

func podSpec(w v1.Workload) *corev1.PodSpec { return &w.WorkloadSpec().Template.Spec }

func container(w v1.Workload) *corev1.Container { return &podSpec(w).Containers[0] }

func duration(d time.Duration) *metav1.Duration { return &metav1.Duration{Duration: d} }

// serverImage builds a variant of the test server's image, for this spec alone, and gives it to those members.
func serverImage(tag string, members []string, flags ...string) nodes.Image {
	GinkgoHelper()
	image, err := fleet.BuildServerImage("registry.test/"+namespace+":"+tag, flags...)
	Expect(err).NotTo(HaveOccurred())
	for _, member := range members {
		Expect(fleet.Member(member).Import(ctx, image)).To(Succeed())
	}
	return image
}

// create puts objects on the host.
func create(objects ...client.Object) {
	GinkgoHelper()
	for _, object := range objects {
		Expect(fleet.Host.Client.Create(ctx, object)).To(Succeed())
	}
}

// run runs a shoal command in the spec's namespace, and returns its output. The command must succeed.
func run(args ...string) string {
	GinkgoHelper()
	out, err := shoal.Run(ctx, append(args, "-n", namespace)...)
	Expect(err).NotTo(HaveOccurred(), out)
	return out
}

func scale(w v1.Workload, replicas int) {
	GinkgoHelper()
	Expect(fleet.Host.Kubectl(ctx, "scale", w.WorkloadKind(), w.GetName(), "-n", namespace, fmt.Sprint("--replicas=", replicas))).Error().NotTo(HaveOccurred())
}

func setImage(w v1.Workload, image string) {
	GinkgoHelper()
	run("set", "image", w.GetName(), "server="+image)
}

// statusOf polls a workload's status, once that describes its generation.
func statusOf(w v1.Workload) func() (*v1.WorkloadStatus, error) {
	return func() (*v1.WorkloadStatus, error) {
		live := w.DeepCopyObject().(v1.Workload)
		err := fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(w), live)
		if seen := live.WorkloadStatus().ObservedGeneration; err == nil && seen != live.GetGeneration() {
			err = fmt.Errorf("the status describes generation %d, not %d", seen, live.GetGeneration())
		}
		return live.WorkloadStatus(), err
	}
}

func memberStatus(name string) func() (*v1.MemberClusterStatus, error) {
	return func() (*v1.MemberClusterStatus, error) {
		cluster := &v1.MemberCluster{}
		return &cluster.Status, fleet.Host.Client.Get(ctx, client.ObjectKey{Name: name}, cluster)
	}
}

// haveCondition matches a status whose condition, written as "True Reason: message", matches the pattern.
func haveCondition(kind, pattern string) types.GomegaMatcher {
	return HaveField("Conditions", WithTransform(func(conditions []metav1.Condition) string {
		if c := meta.FindStatusCondition(conditions, kind); c != nil {
			return fmt.Sprintf("%s %s: %s", c.Status, c.Reason, c.Message)
		}
		return "no condition " + kind
	}, MatchRegexp("(?s)^"+pattern)))
}

// haveShare matches a workload's status whose entry for a member, written as "Reason: message", matches the pattern.
func haveShare(member, pattern string) types.GomegaMatcher {
	return HaveField("Clusters", WithTransform(func(clusters []v1.ClusterStatus) string {
		for _, c := range clusters {
			if c.Name == member {
				return fmt.Sprintf("%s: %s", c.Reason, c.Message)
			}
		}
		return "no entry for " + member
	}, MatchRegexp("(?s)^"+pattern)))
}

// layout polls for a workload's Ready pods: "3/2/1" is 3 in a, 2 in b and 1 in c. A member that does not answer is "-".
func layout(w v1.Workload) func() string {
	return func() string {
		var counts []string
		for _, member := range fleet.Members {
			if pods, err := listPods(member, w); err != nil {
				counts = append(counts, "-")
			} else {
				counts = append(counts, fmt.Sprint(len(ready(pods))))
			}
		}
		return strings.Join(counts, "/")
	}
}

// settle waits until the workload is Ready, with that layout of Ready pods and no other pod.
func settle(w v1.Workload, want string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		g.Expect(layout(w)()).To(Equal(want), "the layout of %s", w.GetName())
		g.Expect(statusOf(w)()).To(haveCondition(v1.ConditionReady, "True"))
		for _, member := range fleet.Members {
			pods, err := listPods(member, w)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(names(pods)).To(Equal(names(ready(pods))), "all pods in %s should be Ready", member.Name)
		}
	}).Should(Succeed())
}
