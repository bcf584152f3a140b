apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: "{{.CertFile}}"}}
tlsCertFile: "{{.CertFile}}"
tlsPrivateKeyFile: "{{.KeyFile}}"
containerRuntimeEndpoint: unix://{{.ContainerdSocket}}
resolvConf: ""
clusterDomain: cluster.local
clusterDNS: ["{{.DNSAddress}}"]
makeIPTablesUtilChains: false
failSwapOn: false
# Renewed every quarter of this, and so several times within the control plane's short grace period.
nodeLeaseDurationSeconds: 12
# The defaults of these two take CAP_SYS_RESOURCE, which root in a container may lack.
oomScoreAdj: 0
maxOpenFiles: {{.MaxOpenFiles}}
# The default is a system folder, which the kubelet would create on the machine.
volumePluginDir: /var/lib/kubelet/volume-plugins
# The disk is the machine's, so its use must evict no pod. A collected image could not be pulled again.
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
