package nodes_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// helm runs a helm command against the spec's namespace on the host, and returns its output. The command must succeed.
func helm(args ...string) string {
	GinkgoHelper()
	cmd := fleet.Command(ctx, "helm", append(args, "--namespace", namespace, "--kubeconfig", fleet.Host.Kubeconfig)...)
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(cmd.Env, helmEnv()...), &stderr
	out, err := cmd.Output()
	Expect(err).NotTo(HaveOccurred(), stderr.String())
	return string(out)
}

func installPlugin() {
	GinkgoHelper()
	cmd := shoal.Command(ctx, "helm-plugin", "install")
	cmd.Env = append(cmd.Env, helmEnv()...)
	out, err := cmd.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(out))
}

// helmEnv keeps Helm's settings, caches and plugins in the fleet's folder, and out of the user's.
func helmEnv() []string {
	home := fleet.Path("helm")
	return []string{
		"HELM_CONFIG_HOME=" + home, "HELM_CACHE_HOME=" + home, "HELM_DATA_HOME=" + home,
		"HELM_PLUGINS=" + filepath.Join(home, "plugins"), "KUBECACHEDIR=" + filepath.Join(home, "kube"),
	}
}

// tempFile writes a file that lasts until the spec ends, and returns its path.
func tempFile(name, content string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), name)
	Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}
