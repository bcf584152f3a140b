package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// jobCase is a new Job, and the members a, b and c with room for 5, 9 and 7 of its pods.
type jobCase struct {
	scheduler.JobInput
	free map[string]int32
}

func newJobCase() *jobCase {
	c := &jobCase{free: map[string]int32{"a": 5, "b": 9, "c": 7}}
	c.Now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	c.Job = &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "migrate", UID: "job", Generation: 1,
		CreationTimestamp: metav1.NewTime(c.Now), Labels: map[string]string{}, Annotations: map[string]string{}}}
	for _, name := range []string{"a", "b", "c"} {
		c.Members = append(c.Members, scheduler.JobMember{HasDependencies: true,
			Cluster: &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.MemberClusterSpec{AllowedNamespaces: []string{"*"}}}})
	}
	c.Room = func(member string) scheduler.Room {
		return scheduler.Room{Known: true, Free: c.free[member], Bound: "no CPU"}
	}
	return c
}

func (c *jobCase) in(member string) *scheduler.JobMember { return &c.Members[member[0]-'a'] }

func (c *jobCase) taint(member, key string) {
	c.in(member).Cluster.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoExecute}}
}

func (c *jobCase) create(member string) *batchv1.Job {
	c.in(member).Copy = render.Job(c.Job, c.Job.Name, "host")
	c.in(member).Copy.UID = types.UID("copy-" + member)
	return c.in(member).Copy
}

// runInA gives the Job a recorded copy in a that has started, with these conditions.
func (c *jobCase) runInA(conditions ...batchv1.JobConditionType) {
	running := c.create("a")
	running.Spec.Suspend, running.Status.StartTime = new(false), &metav1.Time{Time: c.Now}
	for _, condition := range conditions {
		running.Status.Conditions = append(running.Status.Conditions, batchv1.JobCondition{Type: condition, Status: corev1.ConditionTrue})
	}
	c.Job.Annotations[v1.AnnotationMember], c.Job.Annotations[v1.AnnotationCopyUID] = "a", string(running.UID)
}

func (c *jobCase) joinApplication(chosen string) {
	c.Job.Labels[v1.LabelApplication] = "shop"
	c.Application = &v1.FleetApplication{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(c.Now)}, Spec: v1.FleetApplicationSpec{Colocate: &v1.Colocation{Clusters: 1}}}
	if chosen != "" {
		c.Application.Status.Clusters = []v1.ApplicationCluster{{Name: "b", Role: v1.RoleLeaving}, {Name: chosen, Role: v1.RoleChosen}}
	}
}

// describeJob gives a decision as "step member, marks: true conditions | the message of Scheduled".
func describeJob(d scheduler.JobDecision) string {
	words, message := []string{[]string{"wait", "create", "record", "update"}[d.Step], d.Member}, ""
	for _, member := range d.Remove {
		words = append(words, "remove-"+member)
	}
	if d.NeedsFinalizer {
		words = append(words, "finalizer")
	}
	for _, c := range d.Status.Conditions {
		if c.Type == v1.ConditionScheduled {
			message = c.Message
		} else if c.Status == corev1.ConditionTrue {
			words = append(words, string(c.Type))
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ") + " | " + message
}

func TestPlanJob(t *testing.T) {
	place := func(c *jobCase, placement string) { c.Job.Annotations[v1.AnnotationPlacement] = placement }
	for _, row := range []struct {
		name  string
		given func(*jobCase)
		// want is how describeJob begins.
		want string
	}{
		{"goes to the most room", func(*jobCase) {}, "create b finalizer |"},
		{"stays with the member of the last decision", func(c *jobCase) { c.Previous = "a" }, "create a finalizer |"},
		{"follows an earlier hook among equals", func(c *jobCase) { c.JobsRanIn = "a" }, "create a finalizer |"},
		{"goes by tier before an earlier hook", func(c *jobCase) { c.JobsRanIn = "a"; place(c, `{"clusters":[{"name":"a","tier":1},{"name":"c"}]}`) },
			"create c finalizer |"},
		{"goes by tier before room", func(c *jobCase) { place(c, `{"clusters":[{"name":"a"},{"name":"b","tier":1}]}`) }, "create a finalizer |"},
		{"prefers room for all its pods", func(c *jobCase) {
			c.Job.Spec.Parallelism = new(int32(6))
			place(c, `{"clusters":[{"name":"a"},{"name":"c","tier":1}]}`)
		}, "create c finalizer |"},
		{"avoids a drained member and a refusal", func(c *jobCase) { c.taint("b", v1.TaintDrained); c.in("c").Refusal = "no" }, "create a finalizer |"},
		{"waits for room", func(c *jobCase) { clear(c.free) }, "wait | no member can take it now: a: no room; no CPU"},
		{"waits for a member that is being read", func(c *jobCase) { c.in("a").Contact = scheduler.Connecting }, "wait |"},
		{"is stalled without a member", func(c *jobCase) { place(c, `{"clusters":[{"name":"z"}]}`) }, "wait Stalled | its placement selects no member"},
		{"is stalled by a misspelt placement", func(c *jobCase) { place(c, `{"cluster":[]}`) }, "wait Stalled | its annotation shoal.dev/placement is not"},
		{"waits for its dependencies", func(c *jobCase) { c.in("b").HasDependencies = false }, "wait b finalizer | waiting for its dependencies"},
		{"is not placed while suspended", func(c *jobCase) { c.create("b"); c.Job.Spec.Suspend = new(true) }, "wait remove-b Suspended |"},

		{"runs beside its application, drained or not", func(c *jobCase) { c.joinApplication("a"); c.taint("a", v1.TaintDrained) }, "create a finalizer |"},
		{"does not leave its application for room", func(c *jobCase) { c.joinApplication("a"); c.free["a"] = 0 }, "wait | no member can take it now: a: no room"},
		{"waits for the choice of a new application", func(c *jobCase) { c.joinApplication("") }, "wait | waiting until the application shop has a member"},
		{"runs in an application that has only Jobs", func(c *jobCase) { c.joinApplication(""); c.Now = c.Now.Add(time.Minute) }, "create b finalizer |"},
		{"is stalled without its application", func(c *jobCase) { c.joinApplication(""); c.Application, c.Now = nil, c.Now.Add(time.Minute) },
			"wait Stalled | there is no FleetApplication shop"},
		{"runs before its application, within its placement", func(c *jobCase) {
			c.joinApplication("")
			c.Application = nil
			place(c, `{"clusters":[{"name":"c"}]}`)
		}, "create c finalizer |"},
		{"runs by its own placement if its application can get no member", func(c *jobCase) {
			c.joinApplication("")
			c.Application.Status.Conditions = []metav1.Condition{{Type: v1.ConditionStalled, Status: metav1.ConditionTrue}}
			place(c, `{"clusters":[{"name":"c"}]}`)
		}, "create c finalizer |"},
		{"needs one member for its data", func(c *jobCase) {
			c.Job.Spec.Template.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}}
		}, "wait Stalled | it mounts a volume claim"},
		{"leaves a member whose writes keep failing", func(c *jobCase) { c.Previous, c.in("b").Failure = "b", "500" }, "create c finalizer |"},
		{"waits for an earlier Job of its name in any member", func(c *jobCase) { c.runInA(); c.Job.UID = "new"; clear(c.Job.Annotations) },
			"wait | waiting for an earlier Job of this name to end in a"},
		{"looks for the copy that an earlier controller made", func(c *jobCase) {
			c.Job.Finalizers, c.in("a").Contact = []string{v1.Finalizer}, scheduler.Connecting
			place(c, `{"clusters":[{"name":"c"}]}`)
		}, "wait finalizer |"},
		{"is left to finish when its removed member joins again", func(c *jobCase) {
			c.runInA()
			c.Job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: "MemberRemoved"}}
		}, "wait Failed |"},

		{"records its copy, and removes a spare one", func(c *jobCase) { c.create("a"); c.create("b") }, "record b remove-a finalizer |"},
		{"replaces a copy of an earlier generation", func(c *jobCase) { c.create("b"); c.Job.Generation++ }, "wait b remove-b finalizer |"},
		{"follows a copy whose record was removed", func(c *jobCase) { c.runInA(); clear(c.Job.Annotations) }, "record a finalizer |"},
		{"follows its copy after it was restored under a new UID", func(c *jobCase) { c.runInA(); c.Job.UID = "restored" }, "update a finalizer | runs in a"},
		{"says why its pods do not start", func(c *jobCase) { c.runInA(); c.in("a").Pods.Failure = "ErrImagePull" }, "update a finalizer | runs in a; ErrImagePull"},
		{"announces an old member's Complete", func(c *jobCase) { c.runInA(batchv1.JobComplete) }, "wait SuccessCriteriaMet Complete | ran in a"},
		{"announces an old member's Failed", func(c *jobCase) { c.runInA(batchv1.JobFailed) }, "wait FailureTarget Failed | ran in a"},
		{"waits for a member that is lost", func(c *jobCase) {
			c.runInA()
			*c.in("a") = scheduler.JobMember{Cluster: c.in("a").Cluster, Contact: scheduler.Silent}
		},
			"wait a finalizer | it may still run in a"},
		{"fails with a fence", func(c *jobCase) { c.runInA(); c.taint("a", v1.TaintFenced) }, "wait remove-a FailureTarget Failed | a was fenced"},
		{"fails when its copy is gone", func(c *jobCase) { c.runInA(); c.in("a").Copy = nil }, "wait FailureTarget Failed | its copy in a was deleted"},
		{"fails when its member is removed", func(c *jobCase) { c.runInA(); c.Members = c.Members[1:] }, "wait FailureTarget Failed | a was removed"},
		{"completes with a fence if its success was announced", func(c *jobCase) {
			c.runInA(batchv1.JobSuccessCriteriaMet)
			c.Job.Status = c.in("a").Copy.Status
			c.taint("a", v1.TaintFenced)
		}, "wait remove-a SuccessCriteriaMet Complete |"},

		{"is deleted after its copy", func(c *jobCase) { c.runInA(); c.Job.DeletionTimestamp = &metav1.Time{} }, "wait remove-a finalizer |"},
		{"is orphaned", func(c *jobCase) {
			c.runInA()
			c.Job.DeletionTimestamp, c.Job.Annotations[v1.AnnotationOrphan] = &metav1.Time{}, "true"
		}, "wait |"},
		{"leaves a copy to finish that the host does not know", func(c *jobCase) { c.runInA(); c.Job = nil }, "wait |"},
		{"removes that copy once it has finished", func(c *jobCase) { c.runInA(batchv1.JobComplete); c.Job = nil }, "wait remove-a |"},
	} {
		t.Run(row.name, func(t *testing.T) {
			c := newJobCase()
			row.given(c)
			if got := describeJob(scheduler.PlanJob(c.JobInput)); !strings.HasPrefix(got, row.want) {
				t.Errorf("got  %s\nwant %s", got, row.want)
			}
		})
	}
}

func TestTheIndexesOfAJobThatWasScaledDownWaitForItsCopy(t *testing.T) {
	c := newJobCase()
	c.Job.Spec.Completions = new(int32(10))
	c.runInA()
	c.Job.Spec.Completions, c.in("a").Copy.Status.CompletedIndexes = new(int32(5)), "7"
	if d := scheduler.PlanJob(c.JobInput); d.Status.CompletedIndexes != "" || d.Step != scheduler.JobUpdate {
		t.Errorf("the indexes are %q, and the step is %d", d.Status.CompletedIndexes, d.Step)
	}
}

// Two controllers decide, and carry each decision out at any later time or never, under the conditions that the real writes
// have. Meanwhile members are cut off, fenced and filled, and copies finish or are deleted.
func TestAJobNeverStartsTwice(t *testing.T) {
	finished := 0
	for seed := range uint64(2000) {
		random, c := rand.New(rand.NewPCG(seed, 0)), newJobCase()
		copies, started := map[string]*batchv1.Job{}, map[types.UID]bool{}
		var delayed []func()
		hostVersion, created := 0, 0
		plan := func() {
			for i := range c.Members {
				m := &c.Members[i]
				if m.Copy = nil; m.Contact == scheduler.Answering {
					m.Copy = copies[m.Cluster.Name]
				}
			}
			d, read, job := scheduler.PlanJob(c.JobInput), hostVersion, c.Job.DeepCopy()
			seen := copies[d.Member]
			delayed = append(delayed, func() {
				if job.Status = d.Status; d.Step == scheduler.JobRecord {
					job.Annotations[v1.AnnotationMember], job.Annotations[v1.AnnotationCopyUID] = d.Member, string(seen.UID)
				}
				if read == hostVersion {
					c.Job, hostVersion = job, hostVersion+1
				}
			}, func() {
				switch {
				case d.Step == scheduler.JobCreate && copies[d.Member] == nil:
					created++
					copies[d.Member] = render.Job(job, job.Name, "host")
					copies[d.Member].UID = types.UID(fmt.Sprint(created))
				case d.Step == scheduler.JobUpdate && copies[d.Member] == seen:
					copies[d.Member], started[seen.UID] = render.UpdatedJob(seen, job), true
				}
			})
			for _, member := range d.Remove {
				seen := copies[member]
				delayed = append(delayed, func() {
					if copies[member] == seen {
						delete(copies, member)
					}
				})
			}
		}
		for range 150 {
			member := string(rune('a' + random.IntN(3)))
			switch n := random.IntN(100); {
			case n < 25:
				plan()
			case n < 85 && len(delayed) > 0:
				i := random.IntN(len(delayed))
				write := delayed[i]
				if delayed = append(delayed[:i], delayed[i+1:]...); n < 80 {
					write()
				}
			case n < 85:
			case n < 89:
				c.in(member).Contact = scheduler.Silent - c.in(member).Contact
			case n < 93:
				c.free[member] = random.Int32N(10)
			case n < 94:
				c.taint(member, v1.TaintFenced)
			case n < 96:
				delete(copies, member)
			case copies[member] != nil && started[copies[member].UID]:
				copies[member] = copies[member].DeepCopy()
				copies[member].Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}
			}
		}
		if len(started) > 1 || len(started) == 0 && kinds.JobHas(&c.Job.Status, batchv1.JobComplete) {
			t.Fatalf("seed %d: %d copies have started, and the status is %v", seed, len(started), c.Job.Status)
		}
		if kinds.JobHas(&c.Job.Status, batchv1.JobComplete) {
			finished++
		}
	}
	if finished < 200 {
		t.Errorf("only %d histories have run the Job to its end", finished)
	}
}
