package updater

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// writeTimeout is longer than an API server waits for an admission webhook, so that the error names the webhook.
const writeTimeout = 35 * time.Second

// request is a write with the connection and the name of its object. It is the protocol.Applier for that object.
type request struct {
	*protocol.Write
	updater *Updater
	member  cluster.View
	key     capacity.WorkloadKey
	done    func(protocol.Result)
	// ctx is set by run. It ends with the timeout or with the member's connection.
	ctx context.Context
	// patchedVersion is the object's version after the last patch that succeeded.
	patchedVersion string
}

func (r *request) run() (result protocol.Result) {
	defer func() {
		if value := recover(); value != nil {
			klog.Background().Error(fmt.Errorf("%v", value), "A write panicked", "member", r.member.Name, "namespace", r.key.Namespace,
				"name", r.key.Name, "stack", string(debug.Stack()))
			result = protocol.Result{Outcome: protocol.Rejected, Err: fmt.Errorf("an error in Shoal, which the controller has logged: %v", value)}
		}
	}()
	connection := r.member.Connection.Context()
	if connection.Err() != nil {
		return protocol.Result{Outcome: protocol.Stale}
	}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(connection, writeTimeout)
	defer cancel()
	result = r.Try(r.attempt, func() (*protocol.Object, error) { return r.summarize(r.Get()) })
	r.member.Objects.RecordWrite(r.key, r.Condition, result)
	return result
}

func (r *request) Apply(manifest render.Manifest, dryRun bool) (kinds.Native, error) {
	body, err := manifest.JSON()
	if err != nil {
		return nil, protocol.Refusal{Err: err}
	}
	call := r.apps().Patch(types.ApplyPatchType).Param("fieldManager", v1.FieldManager).Param("force", "true").Body(body)
	if dryRun {
		call.Param("dryRun", metav1.DryRunAll)
	}
	return r.decode(r.do(call))
}

func (r *request) MergePatch(patch map[string]any) (kinds.Native, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, protocol.Refusal{Err: err}
	}
	patched, err := r.decode(r.do(r.apps().Patch(types.MergePatchType).Param("fieldManager", v1.FieldManager).Body(body)))
	if err == nil {
		r.patchedVersion = patched.GetResourceVersion()
	}
	return patched, err
}

func (r *request) CreateNamespace() error {
	labels, err := r.updater.NamespaceLabels(r.ctx, r.key.Namespace)
	if err != nil {
		return err
	}
	return r.member.Connection.CreateNamespace(r.ctx, r.key.Namespace, labels)
}

func (r *request) Get() (kinds.Native, error) { return r.decode(r.do(r.apps().Get())) }

func (r *request) apps() rest.Interface { return r.member.Connection.Kube.AppsV1().RESTClient() }

func (r *request) kind() *kinds.Kind { return kinds.OfNative(r.key.Kind) }

// do does not wait and retry after a 429, which would occupy a worker and hide the cause.
func (r *request) do(call *rest.Request) rest.Result {
	return call.MaxRetries(0).Namespace(r.key.Namespace).Resource(r.kind().NativeResource().Resource).Name(r.key.Name).Do(r.ctx)
}

func (r *request) decode(reply rest.Result) (kinds.Native, error) {
	native := r.kind().NewNative()
	return native, reply.Into(native)
}

func (r *request) summarize(native kinds.Native, err error) (*protocol.Object, error) {
	if err != nil {
		return nil, err
	}
	return cluster.Summarize(r.kind(), native), nil
}
