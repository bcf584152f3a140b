package dashboard

import (
	"context"
	"errors"
	"net"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework/browser"
)

var _ = Describe("The stream", func() {
	const key = "FleetDeployment/default/new"

	It("sends only the rows that change", func(ctx context.Context) {
		page := serve(optionsFor(host.LinkConfig)).stream()
		Expect(page.workloads()).To(HaveLen(3))
		Expect(page.section(sectionMembers)).To(HaveKey("MemberCluster/east"))
		Expect(page.section(sectionMigrations)).To(HaveKey("Migration/search/old"))
		Eventually(page.notices).Should(ConsistOf(ContainSubstring("No controller holds the Lease")))

		w := temporary(ctx, deployment("default", "new"))
		Eventually(page.workloads).Should(HaveKey(key))
		w.Status.DesiredReplicas = 7
		Expect(host.Client.Status().Update(ctx, w)).To(Succeed())
		Eventually(page.workloads).Should(HaveKeyWithValue(key, ContainSubstring(`"desired":7`)))
		Expect(page.lastDelta()[sectionWorkloads]).To(HaveLen(1))

		Expect(host.Client.Delete(ctx, w)).To(Succeed())
		Eventually(page.workloads).ShouldNot(HaveKey(key))
	})

	It("shows all rows, and answers all requests, beside a workload that cannot be decoded", func(ctx context.Context) {
		const field = "terminationGracePeriodSeconds"
		watching := serve(optionsFor(host.LinkConfig)).stream()
		w := deployment("default", "new")
		Expect(host.Client.Create(ctx, w)).To(Succeed())
		DeferCleanup(func() { Expect(host.Kubectl("delete", "fleetdeployment/new")).Error().NotTo(HaveOccurred()) })
		Expect(host.Kubectl("patch", "fleetdeployment/new", "--type=merge", "-p", `{"spec":{"template":{"spec":{"`+field+`":30.000000000000004}}}}`)).
			Error().NotTo(HaveOccurred())
		Eventually(watching.workloads).Should(HaveKeyWithValue(key, ContainSubstring(field)))

		server := serve(optionsFor(host.LinkConfig))
		Expect(server.stream().workloads()).To(And(HaveLen(4), HaveKeyWithValue(key, ContainSubstring(v1.StalledInvalidSpec))))
		Expect(server.call("GET /api/v1/workloads", "").Items).To(HaveLen(4))
	})

	It("shows the rest on a host without FleetApplications, and shows them once it has them", func(ctx context.Context) {
		const crd = "../../../../config/crd/shoal.dev_fleetapplications.yaml"
		install := func() {
			Expect(host.Kubectl("apply", "--server-side", "-f", crd)).Error().NotTo(HaveOccurred())
			Eventually(func() error { return host.Client.List(context.Background(), &v1.FleetApplicationList{}) }).Should(Succeed())
		}
		DeferCleanup(install)
		Expect(host.Kubectl("delete", "-f", crd)).Error().NotTo(HaveOccurred())
		Eventually(func() error { return host.Client.List(ctx, &v1.FleetApplicationList{}) }).ShouldNot(Succeed())

		page := serve(optionsFor(host.LinkConfig)).stream()
		Expect(page.workloads()).To(HaveLen(3))
		Expect(page.notices()).NotTo(HaveKey("FleetApplications"))

		install()
		temporary(ctx, application("default", "till"))
		Eventually(page.section).WithArguments(sectionApplications).Should(HaveKey("FleetApplication/default/till"))
	})

	DescribeTable("says that the host is away, keeps what it last saw, and catches up",
		func(ctx context.Context, fail func(), words string) {
			gone := temporary(ctx, deployment("default", "gone"))
			page := serve(optionsFor(host.LinkConfig)).stream()
			DeferCleanup(host.Link.Heal)
			fail()
			Eventually(page.notices).Should(HaveKeyWithValue(topicHost, And(ContainSubstring(words), ContainSubstring(`"stale":true`))))
			temporary(ctx, deployment("default", "new"))
			Expect(host.Client.Delete(ctx, gone)).To(Succeed())
			Expect(page.workloads()).To(And(HaveLen(4), HaveKey("FleetDeployment/default/gone")))

			host.Link.Heal()
			Eventually(page.notices).ShouldNot(ContainElement(ContainSubstring(`"stale":true`)))
			Expect(page.workloads()).To(And(HaveLen(4), HaveKey(key)))
		},
		Entry("when it refuses", func() { host.Link.Refuse() }, "cannot reach the host"),
		Entry("when it is silent", func() { host.Link.Cut() }, "the host does not answer"),
	)
})

var _ = Describe("The page", Ordered, ContinueOnFailure, func() {
	var chromium *browser.Browser
	texts := func(selector string) AsyncAssertion { return Eventually(chromium.Texts).WithArguments(selector) }

	BeforeAll(func() {
		var err error
		chromium, err = browser.Start()
		if errors.Is(err, browser.ErrMissing) {
			Skip(err.Error())
		}
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(chromium.Stop)
	})
	AfterEach(func() {
		if chromium != nil {
			Expect(chromium.Errors()).To(BeEmpty())
		}
	})

	It("shows nothing without the token, hides it from the address, and says when the server has gone", func() {
		options := optionsFor(host.LinkConfig)
		first := serve(options)
		Expect(chromium.Do(browser.Open(first.Origin()))).To(Succeed())
		texts(".notice").Should(ConsistOf(ContainSubstring("no valid token")))
		texts("tbody").Should(BeEmpty())

		Expect(chromium.Do(browser.Open(first.URL()))).To(Succeed())
		texts("#connection").Should(ConsistOf("Live"))
		Expect(browser.Run(chromium, chromedp.Location())).To(Equal(first.Origin() + "/"))
		Expect(chromium.Do(chromedp.Reload())).To(Succeed())
		texts("#connection").Should(ConsistOf("Live"))

		first.stop()
		texts(".notice").Should(ContainElement(ContainSubstring("shoal dashboard has not answered")))
		texts("tbody .name").Should(ConsistOf("index", "queue", "web"))

		options.Port = first.listener.Addr().(*net.TCPAddr).Port
		options.Namespaces = []string{"search"}
		second := serve(options)
		texts(".notice").Should(ContainElement(ContainSubstring("no valid token")))
		Expect(chromium.Do(chromedp.Evaluate[chromedp.Void](`location.hash = "token=` + second.token + `"`))).To(Succeed())
		texts("#connection").Should(ConsistOf("Live"))
		texts("tbody .name").Should(ConsistOf("index"))
	})

	It("shows rollouts and migrations, with their messages as text", func(ctx context.Context) {
		const markup = `<img src=x> & <b>bold</b>`
		Expect(chromium.Do(browser.Open(serve(optionsFor(host.LinkConfig, "default")).URL()))).To(Succeed())
		texts("#activity-list").Should(ConsistOf("No rollout or migration."))

		w := temporary(ctx, deployment("default", "new"))
		w.Status = v1.WorkloadStatus{DesiredReplicas: 5, UpdatedReplicas: 2, UpdateRevision: "r2",
			Rollout:  &v1.RolloutStatus{Phase: v1.RolloutHalted, Message: markup, StartedAt: metav1.Now()},
			Clusters: []v1.ClusterStatus{{Name: "east", DesiredReplicas: 2, Revision: "r2"}, {Name: "west", DesiredReplicas: 3}}}
		m := temporary(ctx, &v1.Migration{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shift"}, Spec: v1.MigrationSpec{
			Workload: &v1.WorkloadRef{Kind: v1.KindFleetDeployment, Name: "new"},
			From:     v1.MigrationSource{Cluster: "east"}, To: v1.MigrationTarget{Cluster: "west"}}})
		m.Status = v1.MigrationStatus{Phase: v1.MigrationRunning, Message: markup, Steps: []v1.MigrationStep{{Name: "Checked", Time: metav1.Now()}}}
		Expect(host.Client.Status().Update(ctx, w)).To(Succeed())
		Expect(host.Client.Status().Update(ctx, m)).To(Succeed())

		texts("#activity article").Should(HaveExactElements(
			And(HavePrefix("new Halted"), HaveSuffix("2 of 5 updated east updated west waiting "+markup)),
			And(HavePrefix("shift Running"), ContainSubstring("1 replica of new: east → west Checked"), HaveSuffix(markup))))
		texts("main img").Should(BeEmpty())
	})

	It("shows the applications of its namespaces as they change, with their messages as text", func(ctx context.Context) {
		const markup = `<img src=x> & <b>bold</b>`
		click := func(selector string) {
			GinkgoHelper()
			Expect(chromium.Do(chromedp.Focus(chromedp.CSS(selector)), browser.Press(" "))).To(Succeed())
		}
		temporary(ctx, application("search", "elsewhere"))
		Expect(chromium.Do(browser.Open(serve(optionsFor(host.LinkConfig, "default")).URL()))).To(Succeed())
		texts("#connection").Should(ConsistOf("Live"))
		texts("#applications[hidden]").Should(HaveLen(1))

		till, w := temporary(ctx, application("default", "till")), deployment("default", "new")
		w.Labels = map[string]string{v1.LabelApplication: "till"}
		temporary(ctx, w)
		temporary(ctx, deployment("default", "other"))
		texts(".application .line").Should(ConsistOf("till Waiting"))

		w.Status.Application = &v1.Membership{Name: "till", Placement: v1.PlacementOfApplication}
		till.Status = v1.ApplicationStatus{
			Conditions: []metav1.Condition{{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Reason: "Moving", Message: markup, LastTransitionTime: metav1.Now()}},
			Workloads:  []v1.ApplicationWorkload{{Kind: v1.KindFleetDeployment, Name: "new"}},
			Clusters: []v1.ApplicationCluster{
				{Name: "east", Role: v1.RoleLeaving, Reason: v1.ReasonTainted, Message: markup},
				{Name: "north", Reason: v1.ReasonNoRoom, Message: "full"},
				{Name: "west", Role: v1.RoleChosen, Reason: v1.ReasonTier, Message: "tier 1"},
			}}
		Expect(host.Client.Status().Update(ctx, w)).To(Succeed())
		Expect(host.Client.Status().Update(ctx, till)).To(Succeed())
		texts(".application").Should(ConsistOf(HavePrefix("till Moving default · colocated in 1 member " + markup)))
		texts(".application dl > div").Should(HaveExactElements("west Chosen Tier: tier 1", "east Leaving Tainted: "+markup))
		texts(".application .parts li").Should(ConsistOf("new (not ready)"))
		texts("main img").Should(BeEmpty())
		click(".application > .plain")
		texts(".application dl > div").Should(ContainElement("north Not chosen No room: full"))

		By("showing only its workloads, which say whose placement applies")
		texts("tbody .name").Should(ConsistOf("new", "other"))
		click(".application .name")
		texts("tbody .name").Should(ConsistOf("new"))
		texts("tbody .part-of").Should(ConsistOf("part of till"))
		click("tbody .name")
		texts(".membership").Should(ConsistOf("Part of the application till. The application's placement applies."))

		By("keeping the keyboard's place when the last application goes")
		click(".application .name")
		Expect(host.Client.Delete(ctx, till)).To(Succeed())
		texts("#applications[hidden]").Should(HaveLen(1))
		texts(":focus").Should(ConsistOf("Workloads"))
		Expect(chromium.Do(browser.Press("/till"))).To(Succeed())
		texts("tbody .name").Should(ConsistOf("new"))
	})

	It("pages and filters a large fleet, and keeps the focus on a row that is sorted away", func() {
		server, workloads := serveMadeUpFleet(GinkgoTB(), func(int) int { return 3 })
		Expect(chromium.Do(browser.Open(server.URL()))).To(Succeed())
		texts("#pages span").Should(ConsistOf("1–25 of 5,000"))
		Expect(chromium.Do(chromedp.Focus(chromedp.CSS("#pages button:last-child")), browser.Press("  "))).To(Succeed())
		texts("#pages span").Should(ConsistOf("51–75 of 5,000"))
		Expect(chromium.Do(browser.Press("/team-07 member-09"))).To(Succeed())
		texts("#views button").Should(HaveExactElements("All25", "Need attention25"))

		Expect(chromium.Do(browser.Open(server.URL()), chromedp.Focus(chromedp.CSS(`tbody .name`)))).To(Succeed())
		texts(":focus").Should(ConsistOf("service-0007"))
		mended := madeUpWorkload(0, 3)
		mended.Namespace, mended.Name = "team-07", "service-0007"
		Expect(workloads.Update(mended)).To(Succeed())
		texts("tbody:focus-within .badge").Should(ConsistOf("Ready"))
		texts(":focus").Should(ConsistOf("service-0007"))
	})
})
