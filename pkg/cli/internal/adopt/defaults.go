package adopt

import (
	"reflect"

	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render/jsontree"
)

var (
	containerDefaults = fields{"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "resources": fields{}}
	probeDefaults     = fields{"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3)}
	volumeDefaults    = fields{"defaultMode": int64(0o644)}

	// serverDefaults holds what an API server fills in, by the key of the map that gets it. A default that is
	// missing here only makes the manifest one line longer.
	serverDefaults = map[string]fields{
		"spec": {
			"revisionHistoryLimit": int64(10), "progressDeadlineSeconds": int64(600), "podManagementPolicy": "OrderedReady",
			"strategy": fields{}, "updateStrategy": fields{}, "persistentVolumeClaimRetentionPolicy": fields{}, "serviceName": "",

			"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
			"securityContext": fields{}, "terminationGracePeriodSeconds": int64(30),

			"volumeMode": "Filesystem",

			"type": "ClusterIP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster", "externalTrafficPolicy": "Cluster",
			"allocateLoadBalancerNodePorts": true,
		},
		"metadata":                             {"creationTimestamp": nil, "labels": fields{}, "annotations": fields{}},
		"strategy":                             {"type": "RollingUpdate", "rollingUpdate": fields{}},
		"updateStrategy":                       {"type": "RollingUpdate", "rollingUpdate": fields{}},
		"rollingUpdate":                        {"maxSurge": "25%", "maxUnavailable": "25%"},
		"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
		"volumeClaimTemplates":                 {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": fields{"phase": "pending"}},

		"containers": containerDefaults, "initContainers": containerDefaults,
		"livenessProbe": probeDefaults, "readinessProbe": probeDefaults, "startupProbe": probeDefaults,
		"configMap": volumeDefaults, "secret": volumeDefaults, "projected": volumeDefaults, "downwardAPI": volumeDefaults,
		"ports":               {"protocol": "TCP"},
		"httpGet":             {"scheme": "HTTP"},
		"grpc":                {"service": ""},
		"fieldRef":            {"apiVersion": "v1"},
		"resourceFieldRef":    {"divisor": "0"},
		"hostPath":            {"type": ""},
		"serviceAccountToken": {"expirationSeconds": int64(3600)},
	}
)

// dropDefaults removes from a built-in object what its server would fill in.
func dropDefaults(object fields) {
	jsontree.Walk(object, func(key string, parent fields) {
		for name, value := range serverDefaults[key] {
			if reflect.DeepEqual(parent[name], value) {
				delete(parent, name)
			}
		}
		switch key {
		case "spec":
			if parent["serviceAccount"] == parent["serviceAccountName"] {
				delete(parent, "serviceAccount")
			}
		case "ports":
			if parent["targetPort"] == parent["port"] {
				delete(parent, "targetPort")
			}
		case "containers", "initContainers":
			if parent["imagePullPolicy"] == defaultPullPolicy(jsontree.String(parent, "image")) {
				delete(parent, "imagePullPolicy")
			}
		}
	})
}

func defaultPullPolicy(image string) string {
	if parsed, valid := podspec.ParseImage(image); valid && (parsed.Tag == "latest" || parsed.Tag == "" && parsed.Digest == "") {
		return "Always"
	}
	return "IfNotPresent"
}
