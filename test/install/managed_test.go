package install_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"shoal.dev/shoal/test/framework/sandbox"
)

var _ = Describe("Joining a managed cluster", Ordered, ContinueOnFailure, func() {
	BeforeAll(func() { shoal(host, "install", "--no-controller") })
	AfterEach(func(ctx context.Context) { unjoinAll(ctx, host) })
	spec := func(member *sandbox.Cluster, path string) string {
		return kubectl(host, "get", "membercluster", member.Name, "-o", "jsonpath={.spec."+path+"}")
	}
	applyUntilEnd := func(manifest string) {
		apply(spare, manifest)
		DeferCleanup(func() { Expect(spare.KubectlWithInput(manifest, "delete", "-f", "-")).Error().NotTo(HaveOccurred()) })
	}
	const karpenterNode = `{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {karpenter.sh/nodepool: default}}}`

	DescribeTable("detects a node autoscaler, and says so", func(name, sign string) {
		applyUntilEnd(sign)
		Expect(shoal(host, joining(spare, "shop")...).stdout).To(ContainSubstring("added on demand by " + name))
		Expect(spec(spare, "nodeAutoscaling.timeout")).To(HavePrefix("5m"))
	},
		Entry(nil, "Karpenter", karpenterNode),
		Entry(nil, "GKE Autopilot", `{apiVersion: v1, kind: Node, metadata: {name: gk3-shop-pool-1}}`),
		Entry(nil, "Fargate", `{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {eks.amazonaws.com/compute-type: fargate}}}`),
		Entry(nil, "cluster-autoscaler", `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: cluster-autoscaler-status}}`),
	)

	It("lets the operator overrule that, and changes no existing member unasked", func() {
		applyUntilEnd(karpenterNode)
		shoal(host, joining(spare, "shop", "--node-autoscaling=false")...)
		Expect(shoal(host, joining(spare, "shop")...).stderr).To(ContainSubstring("Karpenter adds nodes to the member"))
		Expect(spec(spare, "nodeAutoscaling")).To(BeEmpty())
		shoal(host, joining(spare, "shop", "--node-autoscaling=true")...)
		Expect(spec(spare, "nodeAutoscaling")).NotTo(BeEmpty())
	})

	It("joins a member that takes nothing yet", func() {
		Expect(shoal(host, joining(east, "shop", "--cordoned")...).stdout).To(ContainSubstring("shoal uncordon east"))
		Expect(spec(east, "taints[*].key")).To(Equal("shoal.dev/cordoned"))
		Expect(spec(east, "nodeAutoscaling")).To(BeEmpty())
	})

	It("grants further kinds in the allowed namespaces, until they are no longer asked for", func(ctx context.Context) {
		further := []string{"create podtemplates shop", "escalate roles.rbac.authorization.k8s.io shop", "create rolebindings.rbac.authorization.k8s.io shop"}
		Expect(shoal(host, joining(east, "shop", "--allow-kinds", "PodTemplate,Role,rolebindings.rbac.authorization.k8s.io")...).stderr).
			To(ContainSubstring("can grant any right"))
		expectRights(ctx, asShoal(ctx, host), further, []string{"create podtemplates blog", "bind clusterroles.rbac.authorization.k8s.io"})
		shoal(host, joining(east, "shop")...)
		expectRights(ctx, asShoal(ctx, host), nil, further)
	})

	It("grants further kinds on the host, and keeps them in an upgrade", func(ctx context.Context) {
		controller := asUser(host, "system:serviceaccount:shoal-system:shoal")
		shoal(host, "install", "--no-controller", "--allow-kinds", "PodTemplate,Role")
		shoal(host, "install", "--no-controller")
		expectRights(ctx, controller, []string{"watch podtemplates", "watch roles.rbac.authorization.k8s.io"}, []string{"create podtemplates shop"})
		shoal(host, "install", "--no-controller", "--allow-kinds=")
		expectRights(ctx, controller, nil, []string{"watch podtemplates"})
		Expect(refusal(host, "install", "--no-controller", "--allow-kinds", "Widget")).To(ContainSubstring(`the host has no kind "Widget"`))
	})

	It("prints the member's objects, which a later join finds in place", func() {
		before := changes()
		printed := shoal(host, joining(east, "gitops", "--dry-run", "-o", "yaml")...).stdout
		Expect(shoal(host, joining(east, "gitops", "--dry-run")...).stdout).To(HavePrefix("Member east joined (dry run)."))
		Expect(changes()).To(Equal(before))
		apply(east, printed)
		applied, err := accountObjects(east)
		Expect(err).NotTo(HaveOccurred())
		shoal(host, joining(east, "gitops")...)
		Expect(accountObjects(east)).To(Equal(applied))
		Expect(east.KubectlWithInput(printed, "diff", "--server-side", "-f", "-")).To(BeEmpty())
	})

	It("goes through a proxy, stores it, and does not print its password", func(ctx context.Context) {
		proxy, link, err := fleet.StartProxy()
		Expect(err).NotTo(HaveOccurred())
		proxy = strings.Replace(proxy, "//", "//shoal:hunter2@", 1)
		result := shoal(host, joining(east, "shop", "--member-proxy-url", proxy)...)
		Expect(result.stdout + result.stderr).To(And(ContainSubstring("Proxy:"), Not(ContainSubstring("hunter2"))))
		Expect(string(stored(ctx, host))).To(ContainSubstring("proxy-url: " + proxy))
		Expect(link.Received()).NotTo(BeZero())

		link.Refuse()
		Expect(shoal(host, joining(east, "shop", "--member-proxy-url", proxy)...).stderr).To(MatchRegexp("the proxy does not answer .* Correct --member-proxy-url"))
	})

	DescribeTable("refuses, and changes nothing, given", func(flag func() string, want string) {
		before := changes()
		Expect(refusal(host, joining(east, "fresh", flag())...)).To(MatchRegexp(want))
		Expect(changes()).To(Equal(before))
	},
		Entry("a proxy without a scheme", func() string { return "--member-proxy-url=bastion:3128" }, "not the address of a proxy\nUse the form"),
		Entry("a server that is no proxy", func() string { return "--member-proxy-url=" + strings.Replace(spare.Config.Host, "https", "http", 1) },
			"answers, but does not lead to .*\nCheck --member-proxy-url"),
		Entry("a kind that does not exist", func() string { return "--allow-kinds=Widget" }, `the member has no kind "Widget"\nInstall its CRD`),
		Entry("a kind without a namespace", func() string { return "--allow-kinds=StorageClass" }, "is not namespaced"),
		Entry("a kind that Shoal uses itself", func() string { return "--allow-kinds=Pod" }, "Pod cannot be a dependency"),
		Entry("a format without a dry run", func() string { return "-oyaml" }, "Add --dry-run"),
	)
})
