package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// newJob returns a Job for Shoal. With members, it may run only in those, and prefers the first.
func newJob(name string, members ...string) *batchv1.Job {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: batchv1.JobSpec{ManagedBy: new(v1.JobManagedBy), BackoffLimit: new(int32(0)), Template: framework.Spec(name, 1).Template}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	var entries []string
	for tier, member := range members {
		entries = append(entries, fmt.Sprintf(`{"name": %q, "tier": %d}`, member, tier))
	}
	if len(members) > 0 {
		job.Annotations = map[string]string{v1.AnnotationPlacement: `{"clusters": [` + strings.Join(entries, ",") + `]}`}
	}
	return job
}

// conditionsOfJob polls the conditions of a Job on the host, each as "Type=Status Reason: message".
func conditionsOfJob(name string) func() ([]string, error) {
	return func() (lines []string, err error) {
		job := &batchv1.Job{}
		err = fleet.Host.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, job)
		for _, c := range job.Status.Conditions {
			lines = append(lines, fmt.Sprintf("%s=%s %s: %s", c.Type, c.Status, c.Reason, c.Message))
		}
		return lines, err
	}
}

func haveLine(pattern string) types.GomegaMatcher { return ContainElement(MatchRegexp(pattern)) }

// podsEverOf polls the members of all the pods that an app has had since the call, one for each pod.
func podsEverOf(app string) func() []string {
	var mu sync.Mutex
	var members []string
	seen := sets.New[string]()
	watchPods().Each(func(all []framework.Pod) {
		mu.Lock()
		defer mu.Unlock()
		for _, pod := range all {
			if pod.Labels["app"] == app && !seen.Has(string(pod.UID)) {
				seen.Insert(string(pod.UID))
				members = append(members, pod.Member)
			}
		}
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(members)
	}
}

func jobsInMembers() (names []string) {
	GinkgoHelper()
	for _, member := range fleet.Members {
		var jobs batchv1.JobList
		Expect(member.Client.List(ctx, &jobs, client.InNamespace(namespace))).To(Succeed())
		for _, job := range jobs.Items {
			names = append(names, member.Name+"/"+job.Name)
		}
	}
	return names
}

var _ = Describe("A Job", func() {
	inBackground := client.PropagationPolicy(metav1.DeletePropagationBackground)
	// startGated returns a Job, named as openGates expects, once its pod runs in the first member.
	startGated := func(members ...string) *batchv1.Job {
		GinkgoHelper()
		job := newJob("web", members...)
		job.Spec.Template.Spec.Containers[0].Image = sandbox.GatedImage
		create(job)
		Eventually(podsOf).WithArguments("web").Should(ConsistOf(And(HaveField("Member", members[0]), HaveField("Status.Phase", corev1.PodRunning))))
		return job
	}
	exists := func(job *batchv1.Job) func() bool {
		return func() bool {
			return !apierrors.IsNotFound(fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(job), &batchv1.Job{}))
		}
	}

	It("runs once beside its application, after its dependencies, and leaves nothing when it expires", func() {
		job, web := newJob("migrate"), framework.Deployment(namespace, "web", 1)
		job.Labels = map[string]string{v1.LabelApplication: "shop"}
		web.Labels = job.Labels
		job.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
			{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "schema"}}}}
		ranIn, writes := podsEverOf("migrate"), writesSince(fleet.Member("c"))
		create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "schema"}}, job)
		Eventually(conditionsOfJob("migrate")).Should(haveLine("Scheduled=False MissingApplication: there is no FleetApplication shop; create it"))

		create(&v1.FleetApplication{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "shop"}, Spec: v1.FleetApplicationSpec{Colocate: &v1.Colocation{Clusters: 1},
			Placement: &v1.Placement{Clusters: []v1.ClusterEntry{{Name: "c"}, {Name: "a", Tier: 1}}}}}, web)
		kubectlIn(fleet.Host, "wait", "--for=condition=Complete", "--timeout=1m", "job/migrate")
		Expect(kubectlIn(fleet.Host, "get", "job/migrate")).To(MatchRegexp(`migrate +Complete +1/1`))
		Eventually(eventsOf(job)).Should(ContainElement("Finished: ran in c"))
		Expect(slices.Index(writes(), "c: patch configmaps schema")).To(And(BeNumerically(">=", 0), BeNumerically("<", slices.Index(writes(), "c: create jobs migrate"))))

		edit(job, func() { job.Spec.TTLSecondsAfterFinished = new(int32(0)) })
		Eventually(exists(job)).Should(BeFalse())
		Eventually(jobsInMembers).Should(BeEmpty())
		Expect(ranIn()).To(Equal([]string{"c"}))
	})

	It("that runs before its application exists draws the application to its member", func() {
		limitIn("c", corev1.ResourceRequestsCPU, "2") // So c would be the application's last choice.
		hook, web := newJob("hook", "c"), framework.Deployment(namespace, "web", 1)
		hook.Labels = map[string]string{v1.LabelApplication: "shop"}
		web.Labels = hook.Labels
		create(hook)
		Eventually(conditionsOfJob("hook")).Should(haveLine("ran in c"))
		Expect(fleet.Host.Client.Delete(ctx, hook, inBackground)).To(Succeed())
		create(&v1.FleetApplication{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "shop"},
			Spec: v1.FleetApplicationSpec{Colocate: &v1.Colocation{Clusters: 1}}}, web)
		settle(web, "0/0/1")
	})

	It("runs once although the controller is killed while many start", func() {
		const count = 24
		ran := podsEverOf("batch")
		for i := range count {
			job := newJob("batch")
			job.Name = fmt.Sprint("batch-", i)
			create(job)
		}
		for _, started := range []int{1, count / 2} {
			Eventually(jobsInMembers).WithPolling(time.Millisecond).Should(WithTransform(func(names []string) int { return len(names) }, BeNumerically(">=", started)))
			Expect(fleet.RestartController()).To(Succeed())
		}
		for i := range count {
			Eventually(conditionsOfJob(fmt.Sprint("batch-", i))).Should(haveLine("^Complete=True"))
		}
		Eventually(jobsInMembers).Should(HaveLen(count))
		Eventually(ran).Should(HaveLen(count))
	})

	It("waits for a fence when its member is lost, then fails, and is stopped when the member returns", func() {
		ranIn := podsEverOf("web")
		startGated("a", "b")
		fleet.Member("a").Link.Refuse()
		Eventually(conditionsOfJob("web")).Should(haveLine("Scheduled=Unknown MemberUnreadable: it may still run in a.*shoal fence a"))
		taint("a", v1.TaintFenced, corev1.TaintEffectNoExecute)
		Eventually(conditionsOfJob("web")).Should(haveLine("Failed=True MemberFenced: .* it is not run again"))
		fleet.Member("a").Link.Heal()
		Eventually(jobsInMembers).Should(BeEmpty())
		Expect(ranIn()).To(Equal([]string{"a"}))
	})

	It("holds up a drain until it has finished, and can be suspended meanwhile", func() {
		job := startGated("b", "a")
		Expect(shoal("drain", "b", "--dry-run")).To(ContainSubstring("job/web: the drain would wait for it to finish"))
		taint("b", v1.TaintDrained, corev1.TaintEffectNoExecute)
		Eventually(memberStatus("b")).Should(haveCondition(v1.ConditionDrained, false, "1 pod"))
		out, err := shoal("drain", "b", "--timeout=3s")
		Expect(out).To(ContainSubstring("job/web: waiting for it to finish"))
		Expect(err).To(MatchError(ContainSubstring("waiting for " + namespace + "/job/web")))

		edit(job, func() { job.Spec.Suspend = new(true) })
		Eventually(conditionsOfJob("web")).Should(haveLine("Suspended=True"))
		Eventually(podsOf).WithArguments("web").Should(BeEmpty())
		edit(job, func() { job.Spec.Suspend = new(false) })
		openGates("b", 1)
		Eventually(conditionsOfJob("web")).Should(And(haveLine("^Complete=True"), haveLine("Suspended=False")))
		Expect(shoal("drain", "b", "--timeout=1m")).To(ContainSubstring("member/b drained"))
	})

	It("is deleted only after its pods, and fails if its copy is deleted", func() {
		job := startGated("a")
		Expect(fleet.Host.Client.Delete(ctx, job, inBackground)).To(Succeed())
		Eventually(exists(job)).Should(BeFalse())
		Expect(podsOf("web")).To(BeEmpty())

		job = startGated("a")
		Expect(fleet.Member("a").Client.Delete(ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: job.Name}}, inBackground)).To(Succeed())
		Eventually(conditionsOfJob("web")).Should(haveLine("Failed=True CopyLost"))
		Expect(jobsInMembers()).To(BeEmpty())
	})

	It("says why it does not run, and passes over a member that has a Job of its name", func() {
		own := newJob("report")
		own.Spec.ManagedBy, own.Spec.Suspend = nil, new(true)
		createIn("a", own)
		failing, broken, dropped := newJob("failing"), newJob("broken"), newJob("dropped")
		failing.Spec.Template.Spec.Containers[0].Image = "example.com/web:failing"
		broken.Spec.Template.Spec.Containers[0].Image = "example.com/web:broken"
		// This is what a host older than 1.32 stores of an imported Job.
		dropped.Spec.ManagedBy, dropped.Spec.Template.Spec.SchedulingGates = nil, []corev1.PodSchedulingGate{{Name: v1.JobSchedulingGate}}
		create(newJob("report", "a", "b"), newJob("nowhere", "z"), failing, broken, dropped)

		Eventually(conditionsOfJob("report")).Should(haveLine("ran in b"))
		Eventually(conditionsOfJob("nowhere")).Should(haveLine("Stalled=True Unplaced: its placement selects no member"))
		Eventually(conditionsOfJob("failing")).Should(haveLine("Failed=True BackoffLimitExceeded"))
		Eventually(conditionsOfJob("broken")).Should(haveLine("runs in .*ImagePullBackOff"))
		Eventually(eventsOf(dropped)).Should(haveLine("NotManaged: .*older than Kubernetes 1.32"))
	})

	It("runs for the host's CronJob controller, which sees it succeed", func() {
		cron := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "report"},
			Spec: batchv1.CronJobSpec{Schedule: "@hourly", JobTemplate: batchv1.JobTemplateSpec{Spec: newJob("report").Spec}}}
		create(cron)
		// It has missed a run, and so starts one now.
		Expect(fleet.Host.Client.Status().Patch(ctx, cron, client.RawPatch(client.Merge.Type(),
			fmt.Appendf(nil, `{"status": {"lastScheduleTime": %q}}`, time.Now().Add(-61*time.Minute).Format(time.RFC3339))))).To(Succeed())
		Eventually(func() (*metav1.Time, error) {
			err := fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(cron), cron)
			return cron.Status.LastSuccessfulTime, err
		}).ShouldNot(BeNil())
		Expect(jobsInMembers()).To(ContainElement(ContainSubstring("/report-")))
	})
})
