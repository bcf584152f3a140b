package install_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var _ = Describe("Joining", Ordered, ContinueOnFailure, func() {
	BeforeAll(func() { shoal(host, "install", "--no-controller") })
	AfterEach(func(ctx context.Context) { unjoinAll(ctx, host) })

	entry := func(ctx context.Context) *v1.MemberCluster {
		GinkgoHelper()
		member := &v1.MemberCluster{}
		Expect(host.Client.Get(ctx, client.ObjectKey{Name: "east"}, member)).To(Succeed())
		return member
	}

	It("stores the token of a new account, and nothing of the operator's", func(ctx context.Context) {
		result := shoal(host, joining(east, "shop", "--labels", "env=prod")...)
		Expect(result.stderr).To(BeEmpty())
		Expect(result.stdout).To(And(HavePrefix("Member east joined."), ContainSubstring("token for 7d")))

		member := entry(ctx)
		Expect(member.Labels).To(Equal(map[string]string{"env": "prod"}))
		Expect(member.Spec.AllowedNamespaces).To(Equal([]string{"shop"}))
		Expect(string(stored(ctx, host))).NotTo(ContainSubstring(east.LinkConfig.BearerToken))
		Expect(asShoal(ctx, host).CoreV1().Nodes().List(ctx, metav1.ListOptions{})).To(HaveField("Items", HaveLen(1)))
		Expect(kubectl(east, "get", "priorityclass", v1.StandbyPriorityClass, "-o", "jsonpath={.value} {.preemptionPolicy}")).To(Equal("-5 Never"))
	})

	It("logs in by an exec plugin, reads a CA file, and stores neither", func(ctx context.Context) {
		plugin := writeFile("login", fmt.Sprintf("#!/bin/sh\necho '%s'\n", `{"apiVersion": "client.authentication.k8s.io/v1", `+
			`"kind": "ExecCredential", "status": {"token": "`+east.LinkConfig.BearerToken+`"}}`), 0o700)
		kubeconfig := edited(east, func(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
			cluster.CertificateAuthority, cluster.CertificateAuthorityData = writeFile("ca.crt", string(cluster.CertificateAuthorityData), 0o600), nil
			*user = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
				APIVersion: "client.authentication.k8s.io/v1", Command: plugin, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
			}}
		})
		shoal(host, "join", "east", "--member-kubeconfig", kubeconfig, "--allow-namespaces", "shop")
		Expect(string(stored(ctx, host))).To(And(
			ContainSubstring("certificate-authority-data: "+base64.StdEncoding.EncodeToString(east.Config.CAData)), Not(ContainSubstring("exec:"))))
	})

	It("finds the member by a context beside the host's, and stores another address", func(ctx context.Context) {
		both, err := (&clientcmd.ClientConfigLoadingRules{Precedence: []string{host.Kubeconfig, east.LinkKubeconfig}}).Load()
		Expect(err).NotTo(HaveOccurred())
		content, err := clientcmd.Write(*both)
		Expect(err).NotTo(HaveOccurred())
		result := run(writeFile("both", string(content), 0o600),
			"join", "east", "--member-context", "east", "--allow-namespaces", "shop", "--member-server", east.Config.Host)
		Expect(result.code).To(BeZero())
		Expect(string(stored(ctx, host))).To(ContainSubstring("server: " + east.Config.Host))
	})

	It("creates a namespace at the host's Pod Security level, and leaves one that exists as it is", func(ctx context.Context) {
		for _, name := range []string{"new", "old"} {
			ensureNamespace(ctx, host, name)
			kubectl(host, "label", "namespace", name, "pod-security.kubernetes.io/enforce=baseline", "app.kubernetes.io/instance=host")
		}
		ensureNamespace(ctx, east, "old")
		shoal(host, joining(east, "new,old")...)
		Expect(east.Clientset.CoreV1().Namespaces().Get(ctx, "new", metav1.GetOptions{})).To(HaveField("Labels",
			map[string]string{corev1.LabelMetadataName: "new", "pod-security.kubernetes.io/enforce": "baseline"}))
		Expect(east.Clientset.CoreV1().Namespaces().Get(ctx, "old", metav1.GetOptions{})).To(HaveField("Labels", HaveLen(1)))
	})

	It("says when the member shortens the token", func() {
		Expect(shoal(host, joining(spare, "shop")...).stderr).To(ContainSubstring("limits tokens to 24h"))
	})

	It("is harmless when repeated, and keeps what the operator has set since", func(ctx context.Context) {
		shoal(host, joining(east, "shop,team-*", "--labels", "env=prod")...)
		kubectl(host, "patch", "membercluster", "east", "--type=merge", "-p", `{"spec": {"taints": [{"key": "k", "effect": "NoSchedule"}]}}`)
		versions := []string{"get", "-A", "-l", "shoal.dev/account", "-o", "jsonpath={.items[*].metadata.resourceVersion}",
			"serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicybindings"}
		before, entryBefore, oldToken := kubectl(east, versions...), entry(ctx), asShoal(ctx, host)

		Expect(shoal(host, joining(east, "shop,team-*")...).stdout).To(HavePrefix("Member east updated."))
		Expect(kubectl(east, versions...)).To(Equal(before))
		Expect(entry(ctx)).To(Equal(entryBefore))
		Expect(oldToken.CoreV1().Nodes().List(ctx, metav1.ListOptions{})).Error().NotTo(HaveOccurred())
	})

	It("takes away what is no longer asked for", func(ctx context.Context) {
		shoal(host, joining(east, "shop,blog,team-*", "--allow-checkpoints")...)
		wide := []string{"create secrets blog", "get secrets other", "create nodes/proxy"}
		expectRights(ctx, asShoal(ctx, host), wide, nil)

		shoal(host, joining(east, "shop")...)
		expectRights(ctx, asShoal(ctx, host), []string{"create secrets shop"}, wide)
		Expect(entry(ctx).Spec.AllowedNamespaces).To(Equal([]string{"shop"}))
	})

	It("returns only once an added namespace can be written", func(ctx context.Context) {
		shoal(host, joining(east, "shop")...)
		write := func() error {
			_, err := asShoal(ctx, host).CoreV1().Namespaces().Create(ctx,
				&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "added-1"}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		}
		Eventually(write).Should(MatchError(ContainSubstring("Shoal may write only in the namespaces shop;")))
		shoal(host, joining(east, "shop,added-*")...)
		Expect(write()).To(Succeed())
	})

	DescribeTable("carries on after an interruption", func(ctx context.Context, undo func()) {
		shoal(host, joining(east, "shop")...)
		undo()
		shoal(host, joining(east, "shop")...)
		Expect(entry(ctx).Spec.KubeconfigSecretRef.Name).To(Equal("east"))
		expectRights(ctx, asShoal(ctx, host), []string{"create secrets shop"}, nil)
	},
		Entry("before the MemberCluster", func() { kubectl(host, "delete", "membercluster/east") }),
		Entry("among the grants", func() {
			kubectl(host, "delete", "-n", v1.SystemNamespace, "membercluster/east", "secret/east")
			kubectl(east, "delete", "rolebindings", "-A", "-l", "shoal.dev/account")
		}),
	)

	It("refuses a second name for a cluster, and a second cluster for a name", func(ctx context.Context) {
		shoal(host, joining(east, "shop")...)
		before := changes()
		second := []string{"join", "other", "--member-kubeconfig", east.LinkKubeconfig, "--allow-namespaces", "shop"}
		Expect(refusal(host, second...)).To(ContainSubstring("already joined as east"))
		Expect(refusal(host, "join", "east", "--member-kubeconfig", spare.LinkKubeconfig, "--allow-namespaces", "shop")).
			To(ContainSubstring("east belongs to another cluster"))

		By("going by status for a member that was written by hand")
		member := entry(ctx)
		id := member.Annotations["shoal.dev/cluster-id"]
		member.Annotations = nil
		Expect(host.Client.Update(ctx, member)).To(Succeed())
		member.Status.ClusterID = id
		Expect(host.Client.Status().Update(ctx, member)).To(Succeed())
		Expect(refusal(host, second...)).To(ContainSubstring("already joined as east"))
		Expect(changes()).To(Equal(before))
	})

	Describe("refuses, and changes nothing,", func() {
		with := func(flags ...string) func() []string {
			return func() []string { return joining(east, "fresh", flags...) }
		}
		by := func(edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) func() []string {
			return func() []string { return with("--member-kubeconfig", edited(east, edit))() }
		}
		DescribeTable("given", func(args func() []string, want string) {
			before := changes()
			Expect(refusal(host, args()...)).To(MatchRegexp(want))
			Expect(changes()).To(Equal(before))
		},
			Entry("no namespaces", func() []string { return joining(east, "") }, "--allow-namespaces is required"),
			Entry("no member", func() []string { return []string{"join", "east"} }, "--member-kubeconfig or --member-context"),
			Entry("a bad name", func() []string { return append([]string{"join", "East"}, with()()[2:]...) }, `"East" cannot name a member`),
			Entry("a bad label", with("--labels", "a b=c"), "--labels: Invalid value"),
			Entry("too short a lifetime", with("--token-lifetime", "1m"), "less than 10m"),
			Entry("a missing file", with("--member-kubeconfig", "missing.yaml"), "missing.yaml: no such file"),
			Entry("a file that is no kubeconfig", func() []string {
				return with("--member-kubeconfig", writeFile("token", "kind: "+east.Config.BearerToken, 0o600))()
			}, "is not a kubeconfig"),
			Entry("an unknown context", with("--member-context", "eats"), `no context "eats"\n.*: east`),
			Entry("an address without TLS", with("--member-server", "http://127.0.0.1"), "must have the form https://"),
			Entry("another cluster's address", func() []string { return with("--member-server", spare.Config.Host)() }, "Check .*--member-server"),
			Entry("an unreachable server", func() []string {
				east.Link.Refuse()
				DeferCleanup(east.Link.Heal)
				return with()()
			}, "cannot reach the member at https://127.0.0.1"),
			Entry("a wrong CA", by(func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
				cluster.CertificateAuthorityData = otherCA()
			}), "cannot trust the member .* unknown authority"),
			Entry("a wrong token", by(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Token = "stale" }), "rejected the credentials"),
			Entry("a missing exec plugin", by(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
				*user = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: "no-such-login"}}
			}), "cannot log in to the member .*no-such-login"),
			Entry("too few rights", by(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Impersonate = "nobody" }),
				"(?s)too few rights.*clusterroles: list, create, patch, escalate, bind"),
			Entry("an unsupported version", by(func(cluster *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
				cluster.Server, cluster.CertificateAuthorityData = oldServer()
			}), "runs Kubernetes v1.29.9\nShoal needs 1.30 or later"),
			Entry("a Secret of that name that is not Shoal's", func() []string {
				kubectl(host, "create", "secret", "generic", "-n", v1.SystemNamespace, "east")
				DeferCleanup(func() { kubectl(host, "delete", "secret", "-n", v1.SystemNamespace, "east") })
				return with()()
			}, "no join made it"),
			Entry("a standby class with another value", func() []string {
				kubectl(spare, "delete", "priorityclass", v1.StandbyPriorityClass, "--ignore-not-found")
				kubectl(spare, "create", "priorityclass", v1.StandbyPriorityClass, "--value=7")
				DeferCleanup(func() { kubectl(spare, "delete", "priorityclass", v1.StandbyPriorityClass) })
				return joining(spare, "fresh")
			}, "priorityclass/shoal-standby"),
		)

		It("when the operator may not write to the host", func() {
			apply(host, `{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "reader"},
"roleRef": {"kind": "ClusterRole", "name": "shoal-controller"}, "subjects": [{"kind": "User", "name": "reader"}]}`)
			before := changes()
			Eventually(func() string { return refusal(host, with("--as", "reader", "--allow-loopback")()...) }).Should(MatchRegexp("on the host: .*forbidden"))
			Expect(changes()).To(Equal(before))
		})
	})

	Describe("and then unjoining", func() {
		expectNoTrace := func() {
			GinkgoHelper()
			Expect(kubectl(host, "get", "-n", v1.SystemNamespace, "memberclusters,secrets", "-o", "name")).To(BeEmpty())
			Eventually(accountObjects).WithArguments(east).Should(BeEmpty())
			Eventually(east.Kubectl).WithArguments("get", "priorityclasses", "-o", "name").ShouldNot(ContainSubstring(v1.StandbyPriorityClass))
		}

		It("needs no credentials for the member, deletes no pod, and tells what stays", func(ctx context.Context) {
			shoal(host, joining(east, "store,team-*")...)
			apply(east, workload("apps/v1", "Deployment", "store", `, "labels": {"shoal.dev/managed": "true"}`))
			running := func() []string {
				return strings.Fields(kubectl(east, "get", "pods", "-n", "store", "--field-selector=status.phase=Running", "-o", "name"))
			}
			Eventually(running).Should(HaveLen(2))
			pods := running()
			ensureNamespace(ctx, host, "store")
			apply(host, workload("shoal.dev/v1", v1.KindFleetStatefulSet, "store", ""))
			DeferCleanup(func() { kubectl(host, "delete", "fleetstatefulset", "-n", "store", "web") })
			set := &v1.FleetStatefulSet{}
			Expect(host.Client.Get(ctx, client.ObjectKey{Namespace: "store", Name: "web"}, set)).To(Succeed())
			set.Status.Clusters = []v1.ClusterStatus{{Name: "east", ClaimedOrdinals: &v1.OrdinalRange{Start: 3, Count: 2}}}
			Expect(host.Client.Status().Update(ctx, set)).To(Succeed())

			result := shoal(host, "unjoin", "east")
			Expect(result.stderr).To(ContainSubstring("store/web: ordinals 3-4 stay reserved"))
			Expect(result.stdout).To(ContainSubstring("removed from east"))
			expectNoTrace()
			Expect(running()).To(Equal(pods))
		})

		It("wants --force or credentials for a member that does not answer", func() {
			shoal(host, joining(east, "shop")...)
			east.Link.Refuse()
			DeferCleanup(east.Link.Heal)
			before := changes()
			Expect(refusal(host, "unjoin", "east")).To(MatchRegexp("cannot reach the member .*\n.*--member-kubeconfig.*--force"))
			Expect(refusal(host, "unjoin", "east", "--member-kubeconfig", spare.Kubeconfig)).To(ContainSubstring("is not this member"))
			Expect(refusal(host, "unjoin", "eats")).To(ContainSubstring("the members are east"))
			Expect(changes()).To(Equal(before))

			_, advice, _ := strings.Cut(shoal(host, "unjoin", "east", "--force").stderr, "run 'kubectl ")
			command, _, _ := strings.Cut(advice, "'")
			kubectl(east, strings.Fields(command)...)
			expectNoTrace()
		})

		It("carries on after an interruption", func() {
			shoal(host, joining(east, "shop")...)
			kubectl(host, "delete", "membercluster", "east")
			shoal(host, "unjoin", "east")
			expectNoTrace()
		})

		It("keeps a Secret that was made by hand, and runs no program that it names", func(ctx context.Context) {
			trace := GinkgoT().TempDir() + "/ran"
			kubeconfig := edited(east, func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
				*user = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
					APIVersion: "client.authentication.k8s.io/v1beta1", Command: "touch", Args: []string{trace},
				}}
			})
			content, err := os.ReadFile(kubeconfig)
			Expect(err).NotTo(HaveOccurred())
			shoal(host, joining(east, "shop")...)
			secret := &corev1.Secret{}
			Expect(host.Client.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: "east"}, secret)).To(Succeed())
			secret.Labels, secret.Data["kubeconfig"] = nil, content
			Expect(host.Client.Update(ctx, secret)).To(Succeed())

			Expect(refusal(host, "unjoin", "east")).To(ContainSubstring("no longer holds the kubeconfig that join stored"))
			Expect(trace).NotTo(BeAnExistingFile())
			Expect(shoal(host, "unjoin", "east", "--member-kubeconfig", east.Kubeconfig).stdout).To(ContainSubstring("secret/east kept"))
			Expect(host.Client.Delete(ctx, secret)).To(Succeed())
			expectNoTrace()
		})
	})
})
