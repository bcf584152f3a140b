package controlplane

// EtcdFlags are those of an etcd that serves at url, and trades safety from a power loss for speed.
func EtcdFlags(dataDir, url string) []string {
	return []string{
		"--data-dir=" + dataDir, "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=" + url, "--advertise-client-urls=" + url, "--listen-peer-urls=http://127.0.0.1:0",
	}
}

// APIServerFlags set up TLS, tokens, service accounts and the aggregation layer.
func (c *Credentials) APIServerFlags(cluster, tokenFile string) []string {
	return []string{
		"--profiling=false",
		"--tls-cert-file=" + c.CertFile, "--tls-private-key-file=" + c.KeyFile, "--token-auth-file=" + tokenFile,
		"--service-account-key-file=" + c.KeyFile, "--service-account-signing-key-file=" + c.KeyFile,
		"--service-account-issuer=https://" + cluster + ".invalid",
		"--proxy-client-cert-file=" + c.CertFile, "--proxy-client-key-file=" + c.KeyFile,
		"--requestheader-client-ca-file=" + c.CertFile, "--requestheader-allowed-names=" + certificateName,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
}

// SchedulerFlags are those of a scheduler that runs alone and serves nothing.
func SchedulerFlags() []string {
	// The scheduler can miss that a claim was bound, and by default looks at the pod again only after five minutes.
	return []string{"--leader-elect=false", "--secure-port=0", "--pod-max-in-unschedulable-pods-duration=5s"}
}

// ControllerManagerFlags are those of a controller manager that runs alone and serves nothing. It creates pluginDir,
// which by default is a system folder.
func (c *Credentials) ControllerManagerFlags(pluginDir string) []string {
	return []string{
		"--leader-elect=false", "--secure-port=0", "--flex-volume-plugin-dir=" + pluginDir,
		"--service-account-private-key-file=" + c.KeyFile, "--root-ca-file=" + c.CertFile,
	}
}
