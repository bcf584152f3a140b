// Package lifecycle_test holds the specs that damage a fleet, and so have one of their own. They run in order.
package lifecycle_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

func TestLifecycle(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Lifecycle")
}

const namespace = metav1.NamespaceDefault

var _ = Describe("A fleet of five", Ordered, func() {
	var fleet *framework.Framework
	ctx := context.Background()

	BeforeAll(func() {
		options := framework.Options{AllowNamespaces: namespace, ControllerFlags: []string{"--member-stable-after=0s"}, Progress: GinkgoWriter,
			Members: []sandbox.ClusterOptions{{Name: "a", Nodes: 1}}}
		for _, name := range []string{"b", "c", "d", "e"} {
			options.Members = append(options.Members, sandbox.ClusterOptions{Name: name, Nodes: 1, APIOnly: true})
		}
		var err error
		fleet, err = framework.Start(ctx, options)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(fleet.Stop)
	})

	holders := func(name string) func() []string {
		return func() (members []string) {
			for _, member := range fleet.Members {
				err := member.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &appsv1.Deployment{})
				if Expect(client.IgnoreNotFound(err)).To(Succeed()); err == nil {
					members = append(members, member.Name)
				}
			}
			return members
		}
	}
	memberCluster := func(name string) func() (*v1.MemberCluster, error) {
		return func() (*v1.MemberCluster, error) {
			cluster := &v1.MemberCluster{}
			return cluster, fleet.Host.Client.Get(ctx, client.ObjectKey{Name: name}, cluster)
		}
	}
	condition := func(member, kind string) func() string {
		return func() string {
			cluster, _ := memberCluster(member)()
			if c := meta.FindStatusCondition(cluster.Status.Conditions, kind); c != nil {
				return c.Reason + ": " + c.Message
			}
			return ""
		}
	}
	gone := func(object client.Object) func() bool {
		return func() bool {
			return apierrors.IsNotFound(fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(object), object))
		}
	}
	addMember := func(name string, kubeconfig []byte) {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: name}, Data: map[string][]byte{"kubeconfig": kubeconfig}}
		cluster := &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: v1.MemberClusterSpec{KubeconfigSecretRef: v1.SecretKeyRef{Name: name}, AllowedNamespaces: []string{namespace}}}
		for _, object := range []client.Object{secret, cluster} {
			Expect(fleet.Host.Client.Create(ctx, object)).To(Succeed())
			DeferCleanup(fleet.Host.Client.Delete, ctx, object)
		}
	}

	It("cleans 3 members now and 2 silent ones on their return, also under a new workload of the same name", func() {
		web := framework.Deployment(namespace, "web", 5)
		Expect(fleet.Host.Client.Create(ctx, web)).To(Succeed())
		Eventually(holders("web")).Should(HaveLen(5))
		fleet.Member("d").Link.Cut()
		fleet.Member("e").Link.Refuse()

		Expect(fleet.Host.Client.Delete(ctx, web)).To(Succeed())
		Eventually(holders("web")).Should(ConsistOf("d", "e"))
		Eventually(gone(web), time.Minute).Should(BeTrue())
		Expect(memberCluster("d")()).To(HaveField("Status.PendingDeletions", ConsistOf(web.UID)))

		again := framework.Deployment(namespace, "web", 2)
		again.Spec.Placement.Clusters = framework.On("a", "e")
		Expect(fleet.Host.Client.Create(ctx, again)).To(Succeed())
		Expect(fleet.RestartController()).To(Succeed())
		fleet.Member("d").Link.Heal()
		fleet.Member("e").Link.Heal()
		Eventually(func() (map[string]string, error) {
			d := &appsv1.Deployment{}
			err := fleet.Member("e").Client.Get(ctx, client.ObjectKeyFromObject(again), d)
			return d.Annotations, err
		}).Should(HaveKeyWithValue(v1.AnnotationHostUID, string(again.UID)))
		Eventually(holders("web")).Should(ConsistOf("a", "e"))
		Eventually(memberCluster("d")).Should(HaveField("Status.PendingDeletions", BeEmpty()))
	})

	It("refuses a cluster's second name, and reports a wrong kubeconfig, while workloads go on", func() {
		kubeconfig, err := os.ReadFile(fleet.Member("b").LinkKubeconfig)
		Expect(err).NotTo(HaveOccurred())
		addMember("again", kubeconfig)
		addMember("wrong", []byte("{"))
		Eventually(condition("again", v1.ConditionReady)).Should(HavePrefix("DuplicateCluster: this cluster has already joined as b"))
		Eventually(condition("wrong", v1.ConditionReady)).Should(HavePrefix("BadCredentials: Secret shoal-system/wrong: "))

		other := framework.Deployment(namespace, "other", 5)
		Expect(fleet.Host.Client.Create(ctx, other)).To(Succeed())
		Eventually(holders("other")).Should(HaveLen(5))
		Eventually(func() ([]v1.ClusterStatus, error) {
			err := fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(other), other)
			return other.Status.Clusters, err
		}).Should(And(HaveLen(6), HaveEach(HaveField("DesiredReplicas", BeNumerically("<=", 1)))))
	})

	It("takes room that cannot be read as unknown, not as none", func() {
		c := fleet.Member("c")
		roles := &rbacv1.ClusterRoleList{}
		Expect(c.Client.List(ctx, roles)).To(Succeed())
		roles.Items = slices.DeleteFunc(roles.Items, func(r rbacv1.ClusterRole) bool { return !strings.HasPrefix(r.Name, "shoal") })
		Expect(roles.Items).NotTo(BeEmpty())
		for i := range roles.Items {
			role := &roles.Items[i]
			role.Rules = slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, "nodes") })
			Expect(c.Client.Update(ctx, role)).To(Succeed())
		}
		Expect(c.RestartAPIServer(ctx)).To(Succeed())
		Eventually(condition("c", v1.ConditionRoomKnown)).Should(And(HavePrefix("Unreadable: "), ContainSubstring("nodes")))
		Eventually(condition("c", v1.ConditionReady)).Should(HavePrefix(v1.MemberAnswering))

		blind := framework.Deployment(namespace, "blind", 2)
		blind.Spec.Placement.Clusters = framework.On("b", "c")
		Expect(fleet.Host.Client.Create(ctx, blind)).To(Succeed())
		Eventually(func() ([]v1.ClusterStatus, error) {
			err := fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(blind), blind)
			return blind.Status.Clusters, err
		}).Should(ContainElement(And(HaveField("Name", "c"), HaveField("Replicas", int32(1)), HaveField("PendingReplicas", BeZero()),
			HaveField("Message", ContainSubstring("room is unknown")))))
	})

	It("deletes no pod when a member, then the CRDs, then shoal-system are removed", func() {
		pods := func() (uids []string) {
			list := &corev1.PodList{}
			Expect(fleet.Member("a").Client.List(ctx, list)).To(Succeed())
			for _, pod := range list.Items {
				if pod.DeletionTimestamp == nil {
					uids = append(uids, string(pod.UID))
				}
			}
			return uids
		}
		Eventually(pods).ShouldNot(BeEmpty())
		Expect(fleet.Host.Client.Delete(ctx, &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: "e"}})).To(Succeed())
		Eventually(func() int { return len(pods()) }).Should(BeNumerically(">=", 3)) // Both of web, and one of other.
		before := pods()

		Expect(fleet.Host.Kubectl("delete", "crd", "fleetdeployments.shoal.dev", "--timeout=1m")).Error().NotTo(HaveOccurred())
		Expect(fleet.Host.Kubectl("delete", "-f", "../../config/crd", "--ignore-not-found", "--timeout=1m")).Error().NotTo(HaveOccurred())
		Expect(fleet.Host.Kubectl("delete", "namespace", v1.SystemNamespace, "--wait=false")).Error().NotTo(HaveOccurred())
		Consistently(pods, time.Second).Should(ContainElements(before))
		Expect(holders("web")()).To(ConsistOf("a", "e"))
		Expect(holders("other")()).To(HaveLen(5))
	})
})
