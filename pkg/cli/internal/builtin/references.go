package builtin

import (
	"cmp"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// nameFields lists the keys in a pod spec under which an object is named, with its kind and the key of its name.
var nameFields = map[string]struct{ kind, key string }{
	"configMap":             {ConfigMap, "name"},
	"configMapRef":          {ConfigMap, "name"},
	"configMapKeyRef":       {ConfigMap, "name"},
	"secret":                {Secret, "name"},
	"secretRef":             {Secret, "name"},
	"secretKeyRef":          {Secret, "name"},
	"nodePublishSecretRef":  {Secret, "name"},
	"imagePullSecrets":      {Secret, "name"},
	"azureFile":             {Secret, "secretName"},
	"persistentVolumeClaim": {PersistentVolumeClaim, "claimName"},
}

// References returns the objects that a Deployment, a ReplicaSet or a StatefulSet names, in no order and some more than once.
func References(workload map[string]any) (refs []v1.ObjectRef) {
	add := func(kind, name string) {
		if name != "" {
			refs = append(refs, v1.ObjectRef{Kind: kind, Name: name})
		}
	}
	pod := jsontree.Value(workload, "spec", "template", "spec")
	jsontree.Walk(pod, func(key string, fields map[string]any) {
		if field, names := nameFields[key]; names {
			add(field.kind, cmp.Or(jsontree.String(fields, field.key), jsontree.String(fields, "secretName")))
		}
	})
	add(ServiceAccount, cmp.Or(jsontree.String(pod, "serviceAccountName"), jsontree.String(pod, "serviceAccount")))
	add(Service, jsontree.String(pod, "subdomain"))
	add(Service, jsontree.String(workload, "spec", "serviceName"))
	return refs
}
