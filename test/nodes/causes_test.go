package nodes_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Patterns for what kubelet and containerd say, which Shoal's status must pass on.
const (
	pullWords    = `(ErrImagePull|ImagePullBackOff).*registry\.test/`
	crashWords   = `code 3`
	oomWords     = `OOMKilled`
	probeWords   = `HTTP probe failed with statuscode: 503`
	sandboxWords = `no runtime for .*missing.* is configured`
	sysctlWords  = `SysctlForbidden.*net\.core\.somaxconn`
)

var _ = Describe("The status", func() {
	It("gives the real cause for a pull error, a crash, an OOM kill, a failing probe and a sandbox that cannot be created", func() {
		pull, sandbox := deployment("pull", 1, inA), deployment("sandbox", 1, inA)
		container(pull).Image = serverImage("nowhere", nil).Name
		podSpec(sandbox).RuntimeClassName = runtimeClassMissingInA()
		oom := deployment("oom", 1, inA, "-allocate")
		container(oom).Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("32Mi")}
		causes := map[*v1.FleetDeployment]string{
			pull: pullWords, sandbox: sandboxWords, oom: oomWords,
			deployment("crash", 1, inA, "-crash-after=1ms"): crashWords,
			deployment("probe", 1, inA, "-unready"):         probeWords,
		}
		for w := range causes {
			create(impatient(w))
		}
		for w, words := range causes {
			Eventually(statusOf(w)).Should(And(haveShare("a", ".*"+words), haveCondition(v1.ConditionStalled, "True Unavailable: .*"+words)), w.Name)
		}
		Expect(podsIn(sandbox, "a")).To(ConsistOf(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("State.Waiting.Reason", "ContainerCreating")))))
	})

	// This is apart from the others because its ReplicaSet makes pods as fast as the kubelet rejects them.
	It("gives the kubelet's reason for rejecting a pod", func() {
		web := deployment("web", 1, inA)
		web.Spec.Placement.UnavailableAfter = duration(5 * time.Second)
		podSpec(web).SecurityContext = &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{{Name: "net.core.somaxconn", Value: "1024"}}}
		create(web)
		Eventually(statusOf(web)).Should(And(haveShare("a", ".*"+sysctlWords), haveCondition(v1.ConditionStalled, "True Unavailable: .*"+sysctlWords)))
	})
})
