// Package credential reads and renews the kubeconfigs that members' Secrets hold. Its errors never quote them.
package credential

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"shoal.dev/shoal/internal/util"
)

const rejoin = "run 'shoal join' to replace it"

// Parse returns the configuration of a kubeconfig's current context, without a client rate limit. The kubeconfig is
// data: it can make the controller read no file, and run no program but those in allowedExec. Each of these is a
// command, exactly as the kubeconfig spells it, and optionally the words with which its arguments must begin.
func Parse(kubeconfig []byte, allowedExec []string) (*rest.Config, error) {
	file, err := load(kubeconfig)
	if err != nil {
		return nil, err
	}
	if err := checkNoFilesOrPrograms(file, allowedExec); err != nil {
		return nil, err
	}
	if err := checkAddresses(file.Clusters[file.Contexts[file.CurrentContext].Cluster]); err != nil {
		return nil, err
	}
	if exec := currentUser(file).Exec; exec != nil {
		exec.InteractiveMode = clientcmdapi.NeverExecInteractiveMode
		// client-go would print the hint in its errors.
		exec.InstallHint = ""
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("the kubeconfig's cluster or user has fields that are incomplete or exclude each other; " +
			"try it with kubectl, or " + rejoin)
	}
	if _, err := rest.TLSConfigFor(config); err != nil {
		return nil, errors.New("the kubeconfig's certificates, key or exec apiVersion cannot be used; " +
			"try it with kubectl, or " + rejoin)
	}
	config.QPS = -1
	return config, nil
}

// load decodes a kubeconfig whose current context, cluster and user all exist.
func load(kubeconfig []byte) (*clientcmdapi.Config, error) {
	file, err := clientcmd.Load(kubeconfig)
	if err != nil {
		// The decoder's error may quote the content.
		return nil, errors.New("the value is not a kubeconfig in YAML or JSON (was it base64-encoded twice?); " + rejoin)
	}
	if len(file.Contexts) == 0 {
		return nil, errors.New("the kubeconfig is empty or has no context; " + rejoin)
	}
	if file.CurrentContext == "" && len(file.Contexts) == 1 {
		file.CurrentContext = slices.Collect(maps.Keys(file.Contexts))[0]
	}
	current := file.Contexts[file.CurrentContext]
	switch {
	case current == nil:
		return nil, errors.New("the kubeconfig's current-context names none of its contexts; set it, or " + rejoin)
	case file.Clusters[current.Cluster] == nil:
		return nil, errors.New("the kubeconfig's context names a cluster that it lacks; add it, or " + rejoin)
	case file.AuthInfos[current.AuthInfo] == nil:
		return nil, errors.New("the kubeconfig's context names a user that it lacks; add it, or " + rejoin)
	}
	return file, nil
}

func currentUser(file *clientcmdapi.Config) *clientcmdapi.AuthInfo {
	return file.AuthInfos[file.Contexts[file.CurrentContext].AuthInfo]
}

// checkNoFilesOrPrograms refuses whatever would read a file or run a program. It goes by sorted names, so that the same
// kubeconfig always gets the same message.
func checkNoFilesOrPrograms(file *clientcmdapi.Config, allowedExec []string) error {
	for _, cluster := range file.Clusters {
		if cluster.CertificateAuthority != "" {
			return namesFile("certificate-authority", "certificate-authority-data")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.AuthInfos)) {
		switch user := file.AuthInfos[name]; {
		case user.ClientCertificate != "":
			return namesFile("client-certificate", "client-certificate-data")
		case user.ClientKey != "":
			return namesFile("client-key", "client-key-data")
		case user.TokenFile != "":
			return namesFile("tokenFile", "token")
		case user.AuthProvider != nil:
			return errors.New("the kubeconfig uses an auth-provider, which a Secret may not; " + rejoin + " with a token")
		case user.Exec != nil:
			if err := checkExec(user.Exec, allowedExec); err != nil {
				return err
			}
		}
	}
	return nil
}

func namesFile(field, inline string) error {
	return fmt.Errorf("the kubeconfig names a file in %s, which a Secret may not; use %s, or %s", field, inline, rejoin)
}

// allowedEnv are the variables that cloud tools write into kubeconfigs, and that only choose among the controller's
// own settings. Others, such as LD_PRELOAD or AWS_CONFIG_FILE, can turn an allowed command into any program.
var allowedEnv = []string{"AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_REGION", "AWS_STS_REGIONAL_ENDPOINTS"}

func checkExec(exec *clientcmdapi.ExecConfig, allowedExec []string) error {
	line := append([]string{exec.Command}, exec.Args...)
	allowed := slices.ContainsFunc(allowedExec, func(entry string) bool {
		words := strings.Fields(entry)
		return len(words) > 0 && len(words) <= len(line) && slices.Equal(words, line[:len(words)])
	})
	if !allowed {
		return errors.New("the kubeconfig runs an exec plugin that the controller's --allow-exec-plugins does not list; " +
			"list its command there, or " + rejoin + " with a token")
	}
	for _, variable := range exec.Env {
		if !slices.Contains(allowedEnv, variable.Name) {
			return fmt.Errorf("the kubeconfig's exec plugin sets env other than %s; set it on the controller instead",
				strings.Join(allowedEnv, ", "))
		}
	}
	return nil
}

// checkAddresses refuses addresses that client-go would quote in its errors along with a credential.
func checkAddresses(cluster *clientcmdapi.Cluster) error {
	server, err := url.Parse(cluster.Server)
	if err != nil || server.Host == "" || (server.Scheme != "https" && server.Scheme != "http") {
		return errors.New("the kubeconfig's server is not a URL such as https://HOST:6443; correct it, or " + rejoin)
	}
	if server.User != nil || server.RawQuery != "" {
		return errors.New("the kubeconfig's server holds a user or a query; put credentials under users, or " + rejoin)
	}
	if _, valid := util.ParseProxy(cluster.ProxyURL); !valid {
		return errors.New("the kubeconfig's proxy-url is not an http, https or socks5 URL; correct it, or " + rejoin)
	}
	return nil
}
