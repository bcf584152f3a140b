package reader

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ownKinds knows only Shoal's types.
var ownKinds = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(v1.AddToScheme(scheme))
	return scheme
}()

// ResourceOf returns the resource of an object or a list of one of Shoal's Go types, and "" for any other type.
func ResourceOf(object runtime.Object) string {
	known, _, err := ownKinds.ObjectKinds(object)
	if _, open := object.(runtime.Unstructured); open || err != nil {
		return ""
	}
	return strings.ToLower(strings.TrimSuffix(known[0].Kind, "List")) + "s"
}

// NewRESTClient returns a client of Shoal's API group, whose responses are decoded as by Decode.
func NewRESTClient(config *rest.Config, httpClient *http.Client) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion, config.ContentType = "/apis", &v1.GroupVersion, runtime.ContentTypeJSON
	config.NegotiatedSerializer = tolerantSerializer{serializer.NewCodecFactory(ownKinds).WithoutConversion(), ownKinds}
	limited := *httpClient
	limited.Transport = depthLimiter{cmp.Or(httpClient.Transport, http.DefaultTransport)}
	return rest.RESTClientForConfigAndClient(config, &limited)
}

// NewClient is controller-runtime's client, which has no way to replace its decoder. This one gets, lists, watches and
// patches Shoal's kinds through NewRESTClient instead. Reads go to options.Cache if there is one.
func NewClient(config *rest.Config, options client.Options) (_ client.WithWatch, err error) {
	if options.HTTPClient == nil {
		if options.HTTPClient, err = rest.HTTPClientFor(config); err != nil {
			return nil, err
		}
	}
	usual, err := client.NewWithWatch(config, options)
	if err != nil {
		return nil, err
	}
	api, err := NewRESTClient(config, options.HTTPClient)
	own := ownRequests{api, usual.RESTMapper()}
	funcs := interceptor.Funcs{Watch: own.watch, Patch: own.patch, SubResourcePatch: own.patchSubresource}
	if options.Cache == nil {
		funcs.Get, funcs.List = own.get, own.list
	}
	return interceptor.NewClient(usual, funcs), err
}

// ownRequests sends the requests for Shoal's kinds, and passes on all others.
type ownRequests struct {
	api    rest.Interface
	mapper meta.RESTMapper
}

// request asks the mapper, whose error tells that Shoal is not installed.
func (o ownRequests) request(verb string, object runtime.Object, namespace string, options runtime.Object) (*rest.Request, error) {
	resource := ResourceOf(object)
	if _, err := o.mapper.KindFor(v1.GroupVersion.WithResource(resource)); err != nil {
		return nil, err
	}
	return o.api.Verb(verb).NamespaceIfScoped(namespace, namespace != "" && resource != "memberclusters").Resource(resource).
		VersionedParams(options, runtime.NewParameterCodec(ownKinds)), nil
}

func (o ownRequests) get(ctx context.Context, usual client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if ResourceOf(object) == "" {
		return usual.Get(ctx, key, object, options...)
	}
	request, err := o.request(http.MethodGet, object, key.Namespace, new(client.GetOptions).ApplyOptions(options).AsGetOptions())
	if err != nil {
		return err
	}
	return request.Name(key.Name).Do(ctx).Into(object)
}

func (o ownRequests) list(ctx context.Context, usual client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
	if ResourceOf(list) == "" {
		return usual.List(ctx, list, options...)
	}
	all := new(client.ListOptions).ApplyOptions(options)
	request, err := o.request(http.MethodGet, list, all.Namespace, all.AsListOptions())
	if err != nil {
		return err
	}
	return request.Do(ctx).Into(list)
}

func (o ownRequests) watch(ctx context.Context, usual client.WithWatch, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	if ResourceOf(list) == "" {
		return usual.Watch(ctx, list, options...)
	}
	all := new(client.ListOptions).ApplyOptions(options)
	raw := all.AsListOptions()
	raw.Watch = true
	request, err := o.request(http.MethodGet, list, all.Namespace, raw)
	if err != nil {
		return nil, err
	}
	return request.Watch(ctx)
}

func (o ownRequests) patch(ctx context.Context, usual client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if ResourceOf(object) == "" {
		return usual.Patch(ctx, object, patch, options...)
	}
	return o.sendPatch(ctx, object, patch, new(client.PatchOptions).ApplyOptions(options).AsPatchOptions())
}

func (o ownRequests) patchSubresource(ctx context.Context, usual client.Client, name string, object client.Object, patch client.Patch,
	options ...client.SubResourcePatchOption,
) error {
	if ResourceOf(object) == "" {
		return usual.SubResource(name).Patch(ctx, object, patch, options...)
	}
	return o.sendPatch(ctx, object, patch, new(client.SubResourcePatchOptions).ApplyOptions(options).AsPatchOptions(), name)
}

func (o ownRequests) sendPatch(ctx context.Context, object client.Object, patch client.Patch, options *metav1.PatchOptions, subresources ...string) error {
	data, err := patch.Data(object)
	if err != nil {
		return err
	}
	request, err := o.request(http.MethodPatch, object, object.GetNamespace(), options)
	if err != nil {
		return err
	}
	return request.SetHeader("Content-Type", string(patch.Type())).Name(object.GetName()).SubResource(subresources...).Body(data).Do(ctx).Into(object)
}
