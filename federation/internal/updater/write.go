package updater

import (
	"context"
	"errors"
	"net/http"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"shoal.dev/shoal/federation/internal/member"
)

// conflictRetries bounds how often a write gives way to the member's own status updates.
const conflictRetries = 4

// refusal is an error of Shoal's own that counts as the member's: retrying will not help.
type refusal struct{ error }

func (w *Write) run() Result {
	connection := w.Member.Connection.Context()
	if connection.Err() != nil {
		return Result{Outcome: Stale}
	}
	ctx, cancel := context.WithTimeout(connection, writeTimeout)
	defer cancel()

	// No object has version 1, so this condition makes an apply fail wherever one exists.
	version := "1"
	if w.From != nil {
		version = w.From.ResourceVersion
	}
	for attempt := 0; ; attempt++ {
		object, err := w.Action.attempt(ctx, w, version)
		if err == nil {
			w.learn(object)
			return Result{Outcome: Landed, Object: object}
		}
		if !apierrors.IsConflict(err) && (w.From == nil || !apierrors.IsNotFound(err)) {
			return Result{Outcome: outcomeOf(err), Err: err}
		}
		live, err := w.read(ctx)
		if err != nil && !apierrors.IsNotFound(err) {
			return Result{Outcome: Stale, Err: err}
		}
		if object = nil; err == nil {
			object = member.Digest(live)
		}
		w.learn(object)
		if w.Strict || w.From == nil || object == nil || !object.SameSpec(w.From) || attempt == conflictRetries {
			return Result{Outcome: Stale}
		}
		version = object.ResourceVersion
	}
}

func (w *Write) learn(object *member.Object) {
	if object != nil {
		w.Member.Objects.Learn(w.Key, object)
	} else if w.From != nil {
		w.Member.Objects.LearnGone(w.Key, w.From.UID)
	}
}

func outcomeOf(err error) Outcome {
	if _, ours := errors.AsType[refusal](err); ours {
		return Rejected
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !answered:
		return Unknown
	case apierrors.IsTooManyRequests(err), apierrors.IsUnauthorized(err):
		return Stale
	case status.ErrStatus.Code < http.StatusInternalServerError,
		// These come before storage, although their code is 500.
		strings.Contains(err.Error(), "failed calling webhook"), strings.Contains(err.Error(), "failed to create typed patch object"):
		return Rejected
	}
	return Unknown
}

// on aims a request at the write's object.
func (w *Write) on(request *rest.Request) *rest.Request {
	return request.Namespace(w.Key.Namespace).Resource(strings.ToLower(w.Key.Kind) + "s").Name(w.Key.Name)
}

func (w *Write) apps() rest.Interface { return w.Member.Connection.Kube.AppsV1().RESTClient() }

func (w *Write) do(ctx context.Context, request *rest.Request) (member.Native, error) {
	var native member.Native
	switch w.Key.Kind {
	case member.Deployment:
		native = &appsv1.Deployment{}
	case member.ReplicaSet:
		native = &appsv1.ReplicaSet{}
	default:
		native = &appsv1.StatefulSet{}
	}
	return native, w.on(request).Do(ctx).Into(native)
}

func (w *Write) read(ctx context.Context) (member.Native, error) { return w.do(ctx, w.apps().Get()) }

func digest(native member.Native, err error) (*member.Object, error) {
	if err != nil {
		return nil, err
	}
	return member.Digest(native), nil
}
