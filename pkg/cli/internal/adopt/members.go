package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

const requestTimeout = 30 * time.Second

// member is a reachable member, with a client that uses Shoal's own account there.
type member struct {
	*v1.MemberCluster
	client  client.Client
	leftOut bool
	// lists caches the results of list, because all workloads of a namespace need the same ones.
	lists map[string][]memberObject
}

// connect fails if a member that may hold a copy in the namespace, or with "" in any, cannot be read.
func (a *Adopter) connect(ctx context.Context, namespace string) error {
	clusters, err := status.ListMembers(ctx, a.Host)
	if err != nil {
		return err
	}
	if len(clusters) == 0 {
		return errors.New("this host has no members; add them with 'shoal join'")
	}
	for _, name := range a.From {
		if _, err := status.FindMember(clusters, name); err != nil {
			return fmt.Errorf("--from: %w", err)
		}
	}
	var unread, read []string
	for i := range clusters {
		m := &member{MemberCluster: &clusters[i], lists: map[string][]memberObject{}}
		m.leftOut = len(a.From) > 0 && !slices.Contains(a.From, m.Name)
		config, err := a.Observer.MemberConfig(m.Name)
		if err == nil {
			config.QPS = -1
			config.Timeout = requestTimeout
			config.WarningHandler = rest.NoWarnings{}
			m.client, err = client.New(config, client.Options{Log: klog.Background()})
		}
		switch {
		case err == nil:
			a.members = append(a.members, m)
			if !m.leftOut {
				read = append(read, m.Name)
			}
		case namespace != "" && !kinds.AllowsNamespace(m.MemberCluster, namespace):
		case m.leftOut:
			a.Unread = append(a.Unread, m.Name)
		default:
			unread = append(unread, err.Error())
		}
	}
	if len(unread) == 0 {
		return nil
	}
	fix := "Try again once it answers"
	if len(read) > 0 {
		fix += ", or leave it out with --from " + strings.Join(read, ",")
	}
	return fmt.Errorf("%s\nIt may hold a copy, so nothing was changed. %s", strings.Join(unread, "\n"), fix)
}

// listNative lists the members' objects of every native workload kind, except placeholders, in the order of members.
func (a *Adopter) listNative(ctx context.Context, options ...client.ListOption) ([]memberObject, error) {
	found := make([][]memberObject, len(a.members))
	group, ctx := errgroup.WithContext(ctx)
	for i, m := range a.members {
		group.Go(func() error {
			for _, kind := range kinds.All {
				objects, err := m.read(ctx, kinds.APIVersions[kind.NativeName], kind.NativeName, options...)
				if err != nil {
					return err
				}
				found[i] = append(found[i], objects...)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(slices.Concat(found...), func(l memberObject) bool {
		return l.GetLabels()[v1.LabelStandbyFor] != "" || l.GetDeletionTimestamp() != nil || l.isPendingDeletion()
	}), err
}

// isPendingDeletion is true of the copy of a workload that was deleted on this host while the member was unreachable.
func (o memberObject) isPendingDeletion() bool {
	uid, _ := o.lastWriter()
	return o.isManaged() && slices.Contains(slices.Concat(o.member.Status.PendingDeletions, o.member.Status.PendingOrphans), types.UID(uid))
}

func (m *member) read(ctx context.Context, apiVersion, kind string, options ...client.ListOption) ([]memberObject, error) {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(apiVersion)
	list.SetKind(kind + "List")
	if err := m.client.List(ctx, list, options...); err != nil {
		return nil, m.requestError(err)
	}
	objects := make([]memberObject, len(list.Items))
	for i := range list.Items {
		objects[i] = memberObject{&list.Items[i], m}
	}
	return objects, nil
}

func (m *member) list(ctx context.Context, namespace, apiVersion, kind string) (objects []memberObject, err error) {
	key := namespace + "/" + kind
	if objects, listed := m.lists[key]; listed {
		return objects, nil
	}
	if objects, err = m.read(ctx, apiVersion, kind, client.InNamespace(namespace)); err == nil {
		m.lists[key] = objects
	}
	return objects, err
}

// get returns nil for an object that the member lacks.
func (m *member) get(ctx context.Context, namespace string, ref v1.ObjectRef) (*unstructured.Unstructured, error) {
	object, err := get(ctx, m.client, namespace, ref)
	if err != nil {
		return nil, m.requestError(err)
	}
	return object, nil
}

// requestError names the member in an error. It does not wrap the error, because the command would then report it as a
// failed request to the host.
func (m *member) requestError(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("in %[1]s: %[2]s\nRun 'shoal join %[1]s' again to renew Shoal's rights there", m.Name, err.Error())
	}
	return fmt.Errorf("in %s: %s", m.Name, err.Error())
}

func get(ctx context.Context, c client.Reader, namespace string, ref v1.ObjectRef) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersionOf(ref))
	object.SetKind(ref.Kind)
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

func refTo(object *unstructured.Unstructured) v1.ObjectRef {
	ref := v1.ObjectRef{Kind: object.GetKind(), Name: object.GetName()}
	if object.GetAPIVersion() != metav1.SchemeGroupVersion.Version {
		ref.APIVersion = object.GetAPIVersion()
	}
	return ref
}
