package importer

import (
	"context"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"shoal.dev/shoal/pkg/cli/internal/manifest"
	"shoal.dev/shoal/test/framework/sandbox"
)

// upstreamExamples holds the example manifests of KubeFed and Karmada, which are no part of this repository.
const upstreamExamples = "../../../../../shared/cases/import/"

// upstream reads files or folders of upstreamExamples, or skips the test.
func upstream(t testing.TB, names ...string) []*manifest.Document {
	t.Helper()
	if _, err := os.Stat(upstreamExamples); err != nil {
		t.Skip("the examples of KubeFed and Karmada are not there:", err)
	}
	var files manifest.Files
	for _, name := range names {
		files.Names = append(files.Names, upstreamExamples+name)
	}
	docs, err := files.Read(nil)
	if err != nil {
		t.Fatal(err)
	}
	return docs
}

func TestOnAHost(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Import")
}

var _ = Describe("An API server", Ordered, ContinueOnFailure, func() {
	var host *sandbox.Cluster

	apply := func(text string, flags ...string) (string, error) {
		return host.KubectlWithInput(text, append([]string{"apply", "--validate=strict", "-f", "-"}, flags...)...)
	}

	BeforeAll(func(ctx context.Context) {
		fleet, err := sandbox.Start(ctx, sandbox.Options{Host: &sandbox.ClusterOptions{APIOnly: true}, Progress: GinkgoWriter})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(fleet.Stop)
		host = fleet.Host
		Expect(host.Kubectl("create", "-f", "../../../../config/crd")).Error().NotTo(HaveOccurred())
		Expect(host.Kubectl("create", "namespace", "shop")).Error().NotTo(HaveOccurred())
		Eventually(func() (string, error) {
			return host.Kubectl("get", "fleetdeployments,fleetreplicasets,fleetstatefulsets")
		}, time.Minute, 200*time.Millisecond).Should(BeEmpty())
	})

	It("accepts what each example becomes", func() {
		t := GinkgoTB()
		for name, text := range examples(t) {
			if name != "keda" { // The host has no KEDA.
				Expect(apply(converted(t, parse(t, text)), "--dry-run=server", "--server-side")).To(ContainSubstring("shoal.dev/"), name)
			}
		}
	})

	It("accepts what the examples of KubeFed and Karmada become", func() {
		t := GinkgoTB()
		Expect(apply(converted(t, upstream(t, "karmada")), "--dry-run=server")).To(ContainSubstring("fleetdeployment.shoal.dev/nginx created"))
		Expect(apply(converted(t, upstream(t, "kubefed")))).To(ContainSubstring("fleetdeployment.shoal.dev/test-deployment created"))
		Expect(apply(converted(t, upstream(t, "kubefed/federateddeployment.yaml")))).To(ContainSubstring("test-deployment configured"))
	})
})
