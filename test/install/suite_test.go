// Package install_test tries installing, joining and their reverses on the local fleet.
package install_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli"
	"shoal.dev/shoal/test/framework/sandbox"
)

// The host and east run pods and collect garbage. Spare is a bare API server that limits tokens to a day.
var host, east, spare *sandbox.Cluster

var fleet *sandbox.Fleet

func TestInstall(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Install")
}

var _ = BeforeSuite(func(ctx context.Context) {
	var err error
	fleet, err = sandbox.Start(ctx, sandbox.Options{
		Host: &sandbox.ClusterOptions{Nodes: 1},
		Members: []sandbox.ClusterOptions{
			{Name: "east", Nodes: 1},
			{Name: "spare", APIOnly: true, APIServerFlags: []string{"--service-account-max-token-expiration=24h"}},
		},
		Progress: GinkgoWriter,
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(fleet.Stop)
	host, east, spare = fleet.Host, fleet.Member("east"), fleet.Member("spare")
})

type outcome struct {
	code           int
	stdout, stderr string
}

// run runs shoal against the cluster of a kubeconfig, and checks that it prints no credential.
func run(kubeconfig string, args ...string) outcome {
	GinkgoHelper()
	var stdout, stderr bytes.Buffer
	code := cli.Run(append([]string{"shoal", "--kubeconfig", kubeconfig}, args...), strings.NewReader(""), &stdout, &stderr)
	GinkgoWriter.Printf("$ shoal %s\n%s%.3000s", strings.Join(args, " "), &stderr, &stdout)
	// Every service account's token starts so.
	secrets := []string{"eyJhbGci"}
	for _, cluster := range []*sandbox.Cluster{host, east, spare} {
		secrets = append(secrets, cluster.Config.BearerToken, cluster.LinkConfig.BearerToken)
	}
	for _, secret := range secrets {
		Expect(stdout.String() + stderr.String()).NotTo(ContainSubstring(secret))
	}
	return outcome{code, stdout.String(), stderr.String()}
}

// shoal runs a command that must succeed, as the administrator of a host.
func shoal(on *sandbox.Cluster, args ...string) outcome {
	GinkgoHelper()
	result := run(on.LinkKubeconfig, args...)
	Expect(result.code).To(BeZero(), result.stderr)
	return result
}

// refusal runs a command that must fail, and returns its error.
func refusal(on *sandbox.Cluster, args ...string) string {
	GinkgoHelper()
	result := run(on.LinkKubeconfig, args...)
	Expect(result.code).To(Equal(1), result.stdout)
	Expect(strings.Count("\n"+result.stderr, "\nerror: ")).To(Equal(1), result.stderr)
	return result.stderr
}

func joining(member *sandbox.Cluster, namespaces string, flags ...string) []string {
	return append([]string{"join", member.Name, "--member-kubeconfig", member.LinkKubeconfig, "--allow-namespaces", namespaces}, flags...)
}

func kubectl(cluster *sandbox.Cluster, args ...string) string {
	GinkgoHelper()
	out, err := cluster.Kubectl(args...)
	Expect(err).NotTo(HaveOccurred())
	return out
}

func apply(cluster *sandbox.Cluster, manifest string) {
	GinkgoHelper()
	_, err := cluster.KubectlWithInput(manifest, "apply", "--server-side", "-f", "-")
	Expect(err).NotTo(HaveOccurred())
}

func ensureNamespace(ctx context.Context, cluster *sandbox.Cluster, name string) {
	GinkgoHelper()
	Expect(client.IgnoreAlreadyExists(cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))).To(Succeed())
}

func writeFile(name, content string, mode os.FileMode) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(path, []byte(content), mode)).To(Succeed())
	return path
}

// edited returns the path of a changed copy of a cluster's kubeconfig.
func edited(cluster *sandbox.Cluster, edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	GinkgoHelper()
	file, err := clientcmd.LoadFromFile(cluster.LinkKubeconfig)
	Expect(err).NotTo(HaveOccurred())
	edit(file.Clusters[cluster.Name], file.AuthInfos[cluster.Name])
	content, err := clientcmd.Write(*file)
	Expect(err).NotTo(HaveOccurred())
	return writeFile("kubeconfig", string(content), 0o600)
}

// stored returns the kubeconfig that a host holds for east.
func stored(ctx context.Context, on *sandbox.Cluster) []byte {
	GinkgoHelper()
	var secret corev1.Secret
	Expect(on.Client.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: "east"}, &secret)).To(Succeed())
	return secret.Data["kubeconfig"]
}

// asShoal returns a client that reaches east as a host's controller does.
func asShoal(ctx context.Context, on *sandbox.Cluster) kubernetes.Interface {
	GinkgoHelper()
	config, err := clientcmd.RESTConfigFromKubeConfig(stored(ctx, on))
	Expect(err).NotTo(HaveOccurred())
	config.QPS = -1
	return kubernetes.NewForConfigOrDie(config)
}

func asUser(cluster *sandbox.Cluster, name string) kubernetes.Interface {
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = name
	return kubernetes.NewForConfigOrDie(config)
}

// allowed returns those of the requests that RBAC allows. Each is "VERB RESOURCE[.GROUP][/SUBRESOURCE] [NAMESPACE [NAME]]",
// with "-" for no namespace.
func allowed(ctx context.Context, user kubernetes.Interface, requests ...string) ([]string, error) {
	var granted []string
	for _, request := range requests {
		words := append(strings.Fields(request), "", "")
		attributes := &authorizationv1.ResourceAttributes{Verb: words[0], Namespace: strings.TrimPrefix(words[2], "-"), Name: words[3]}
		attributes.Resource, attributes.Subresource, _ = strings.Cut(words[1], "/")
		attributes.Resource, attributes.Group, _ = strings.Cut(attributes.Resource, ".")
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: attributes}}
		review, err := user.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if review.Status.Allowed {
			granted = append(granted, request)
		}
	}
	return granted, nil
}

// expectRights waits until a user may make exactly the first of two lists of requests.
func expectRights(ctx context.Context, user kubernetes.Interface, granted, refused []string) {
	GinkgoHelper()
	Eventually(func() ([]string, error) { return allowed(ctx, user, append(refused, granted...)...) }).Should(ConsistOf(granted))
}

// accountObjects lists what hosts have in a member, or nothing.
func accountObjects(member *sandbox.Cluster) (string, error) {
	return member.Kubectl("get", "-A", "-l", "shoal.dev/account", "-o", "name",
		"serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings")
}

// changes lists what shoal has changed in the fleet so far.
func changes() []string {
	GinkgoHelper()
	var found []string
	for _, cluster := range []*sandbox.Cluster{host, east, spare} {
		writes, err := cluster.Writes(sandbox.LinkUser)
		Expect(err).NotTo(HaveOccurred())
		for _, write := range writes {
			if !write.DryRun && write.Code < 300 {
				found = append(found, cluster.Name+": "+write.String())
			}
		}
	}
	return found
}

// unjoinAll leaves a host without members, and those without its accounts.
func unjoinAll(ctx context.Context, on *sandbox.Cluster) {
	GinkgoHelper()
	var members v1.MemberClusterList
	Expect(on.Client.List(ctx, &members)).To(Succeed())
	for _, member := range members.Items {
		cluster := map[string]*sandbox.Cluster{"host": host, "east": east, "spare": spare}[member.Name]
		if cluster == nil {
			cluster = east
		}
		shoal(on, "unjoin", member.Name, "--force", "--member-kubeconfig", cluster.Kubeconfig)
	}
}

// workload returns the manifest of a workload or of a native object, with a spec that suits either.
func workload(apiVersion, kind, namespace, metadata string) string {
	return `{"apiVersion": "` + apiVersion + `", "kind": "` + kind + `",
"metadata": {"name": "web", "namespace": "` + namespace + `"` + metadata + `},
"spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}},
"spec": {"containers": [{"name": "web", "image": "example.com/web:1"}]}}}}`
}
