package credential_test

import (
	"context"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/cluster/credential"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli"
	"shoal.dev/shoal/test/framework/sandbox"
)

func TestRenewal(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Renewal")
}

var _ = It("renews what join stored, for as long as the account may", func(ctx context.Context) {
	fleet, err := sandbox.Start(ctx, sandbox.Options{Host: &sandbox.ClusterOptions{APIOnly: true}, Progress: GinkgoWriter})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(fleet.Stop)
	host := fleet.Host
	for _, args := range [][]string{
		{"install", "--no-controller"},
		{"join", "self", "--member-kubeconfig", host.Kubeconfig, "--allow-namespaces", "shop", "--token-lifetime", "3h"},
	} {
		args = append([]string{"shoal", "--kubeconfig", host.Kubeconfig}, args...)
		Expect(cli.Run(args, strings.NewReader(""), GinkgoWriter, GinkgoWriter)).To(BeZero())
	}
	var secret corev1.Secret
	Expect(host.Client.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: "self"}, &secret)).To(Succeed())

	kubeconfig := secret.Data["kubeconfig"]
	parse := func() *rest.Config {
		config, err := credential.Parse(kubeconfig, nil)
		Expect(err).NotTo(HaveOccurred())
		return config
	}
	renew := func() ([]byte, error) {
		return credential.Renew(ctx, kubernetes.NewForConfigOrDie(parse()), kubeconfig)
	}
	for range 2 {
		before := parse()
		Eventually(func() error {
			renewed, err := renew()
			if err == nil {
				kubeconfig = renewed
			}
			return err
		}, time.Minute).Should(Succeed())
		token, ok := credential.Token(parse())
		Expect(ok).To(BeTrue())
		Expect(token.Namespace).To(Equal(v1.SystemNamespace))
		Expect(token.ExpiresAt.Sub(token.IssuedAt)).To(Equal(3 * time.Hour))
		Expect(parse().BearerToken).NotTo(Equal(before.BearerToken))
		Expect(kubernetes.NewForConfigOrDie(parse()).CoreV1().Nodes().List(ctx, metav1.ListOptions{})).Error().NotTo(HaveOccurred())
	}

	Expect(host.Kubectl("delete", "rolebindings", "-n", v1.SystemNamespace, "-l", "shoal.dev/account")).Error().NotTo(HaveOccurred())
	Eventually(func() error { _, err := renew(); return err }, time.Minute).Should(MatchError(apierrors.IsForbidden, "IsForbidden"))
})
