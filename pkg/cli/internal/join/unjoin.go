package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// ErrNotJoined means that the host has no trace of a member.
var ErrNotJoined = errors.New("no such member")

// leaving is what the host holds of a member. An interrupted command leaves a Secret without its MemberCluster.
type leaving struct {
	entry     *v1.MemberCluster
	secret    *corev1.Secret
	secretKey string
	// account is empty for a member that no join made.
	account   string
	clusterID string
}

// Unjoin removes a member's MemberCluster, account and Secret, and deletes no pod. The account removes itself, unless
// operator holds other credentials. With force, an account that cannot be removed is left.
func (h Host) Unjoin(ctx context.Context, name string, operator *rest.Config, force bool) error {
	l, err := h.find(ctx, name)
	if err != nil {
		return err
	}
	remove, err := l.prepareRemoval(ctx, operator)
	if err != nil {
		if !force || ctx.Err() != nil {
			return err
		}
		h.warnAccountStays(name, l.account, err)
	}
	if l.entry != nil {
		if err := h.warnOfWorkloads(ctx, l.entry); err != nil {
			return err
		}
		if err := h.Client.Delete(ctx, l.entry); client.IgnoreNotFound(err) != nil {
			return err
		}
		h.Printf("membercluster/%s deleted\n", name)
	}
	if remove != nil {
		if err := remove(ctx); err != nil {
			h.warnAccountStays(name, l.account, err)
		} else {
			h.Printf("account %s removed from %s, with its grants\n", l.account, name)
		}
	}
	return h.removeSecret(ctx, l.secret)
}

func (h Host) find(ctx context.Context, name string) (*leaving, error) {
	var members v1.MemberClusterList
	if err := h.Client.List(ctx, &members); err != nil {
		return nil, err
	}
	l, ref := &leaving{}, v1.SecretKeyRef{Name: name, Key: defaultSecretKey}
	others := members.Items
	if i := slices.IndexFunc(others, func(m v1.MemberCluster) bool { return m.Name == name }); i >= 0 {
		l.entry, ref = &others[i], others[i].Spec.KubeconfigSecretRef
		l.clusterID = l.entry.Annotations[annotationClusterID]
		others = slices.Concat(others[:i], others[i+1:])
	}
	secret := &corev1.Secret{}
	err := h.Client.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: ref.Name}, secret)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	// The Secret and the account of a cluster that another entry names as well are that entry's to keep.
	shared := slices.ContainsFunc(others, func(m v1.MemberCluster) bool { return m.Spec.KubeconfigSecretRef.Name == ref.Name })
	if err == nil && !shared {
		l.secret = secret
		l.secretKey = ref.Key
		l.account = secret.Labels[labelAccount]
		l.clusterID = cmp.Or(l.clusterID, secret.Annotations[annotationClusterID])
	}
	switch {
	case l.entry == nil && l.account == "":
		return nil, ErrNotJoined
	case shared || slices.ContainsFunc(others, func(m v1.MemberCluster) bool {
		return l.clusterID != "" && m.Annotations[annotationClusterID] == l.clusterID
	}):
		l.account = ""
	case l.account == "" && l.clusterID != "":
		l.account, err = h.accountName(ctx)
		return l, err
	}
	return l, nil
}

// prepareRemoval checks that the account, if there is one, can be removed, and returns the step that does it.
func (l *leaving) prepareRemoval(ctx context.Context, operator *rest.Config) (func(context.Context) error, error) {
	switch {
	case l.account == "":
		return nil, nil
	case operator != nil:
		return l.prepareRemovalBy(ctx, operator)
	}
	const fix = "Give its administrator's credentials with --member-kubeconfig or --member-context, or pass --force if it is gone"
	asShoal, err := l.connect()
	if err != nil {
		return nil, &memberError{err.Error(), fix}
	}
	roles := asShoal.typed.RbacV1().ClusterRoles()
	background := new(metav1.DeletePropagationBackground)
	if err := roles.Delete(ctx, l.account, metav1.DeleteOptions{PropagationPolicy: background, DryRun: []string{metav1.DryRunAll}}); err != nil {
		return nil, &memberError{causeOf(asShoal.explain(err)), fix}
	}
	return func(ctx context.Context) error {
		if err := roles.Delete(ctx, l.account, metav1.DeleteOptions{PropagationPolicy: background}); err != nil {
			return asShoal.explain(err)
		}
		err := wait.PollUntilContextTimeout(ctx, pollInterval, 2*probeTimeout, true, func(ctx context.Context) (bool, error) {
			_, err := asShoal.id(ctx)
			return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err), nil
		})
		if err != nil {
			return errNotCollected
		}
		return nil
	}, nil
}

var errNotCollected = errors.New("its main role is deleted, but the member's garbage collector has yet to remove the rest")

func (l *leaving) connect() (*cluster, error) {
	if l.secret != nil {
		if endpoint, token, ok := readKubeconfig(l.secret.Data[l.secretKey]); ok {
			return connect(endpoint.config(token), probeTimeout)
		}
	}
	return nil, errors.New("the member's Secret is missing, or no longer holds the kubeconfig that join stored")
}

func (l *leaving) prepareRemovalBy(ctx context.Context, operator *rest.Config) (func(context.Context) error, error) {
	member, err := connect(operator, requestTimeout)
	if err != nil {
		return nil, err
	}
	id, err := member.id(ctx)
	if err != nil {
		return nil, member.explain(err)
	}
	if id != l.clusterID {
		return nil, &memberError{"the cluster at " + operator.Host + " is not this member",
			"Check --member-kubeconfig and --member-context, or pass --force if the member was rebuilt"}
	}
	if _, err := revoke(ctx, client.NewDryRunClient(member), l.account, nil); err != nil {
		return nil, member.explain(err)
	}
	return func(ctx context.Context) error {
		_, err := revoke(ctx, member, l.account, nil)
		return member.explain(err)
	}, nil
}

func (h Host) warnAccountStays(member, account string, why error) {
	if errors.Is(why, errNotCollected) {
		h.Warnf("the account %s is still in %s: %v", account, member, why)
		return
	}
	h.Warnf("the account %[1]s stays in %[2]s: %[3]s. To remove it, run 'kubectl delete clusterrole %[1]s' there", account, member, causeOf(why))
}

func (h Host) removeSecret(ctx context.Context, secret *corev1.Secret) error {
	switch {
	case secret == nil:
	case secret.Labels[labelAccount] == "":
		h.Printf("secret/%s kept in %s, as no join made it\n", secret.Name, v1.SystemNamespace)
	default:
		if err := h.Client.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
			return err
		}
		h.Printf("secret/%s deleted\n", secret.Name)
	}
	return nil
}

// RemoveAccounts has each account that the host still has a Secret of remove itself, and deletes the Secrets.
// It is for a host whose MemberClusters are gone.
func (h Host) RemoveAccounts(ctx context.Context) error {
	var secrets corev1.SecretList
	if err := h.Client.List(ctx, &secrets, client.InNamespace(v1.SystemNamespace), client.HasLabels{labelAccount}); err != nil {
		return err
	}
	failures := make([]error, len(secrets.Items))
	var all sync.WaitGroup
	for i := range secrets.Items {
		all.Go(func() {
			l := &leaving{secret: &secrets.Items[i], secretKey: defaultSecretKey, account: secrets.Items[i].Labels[labelAccount]}
			remove, err := l.prepareRemoval(ctx, nil)
			if remove != nil {
				err = remove(ctx)
			}
			failures[i] = err
		})
	}
	all.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for i := range secrets.Items {
		secret := &secrets.Items[i]
		if failures[i] != nil {
			h.warnAccountStays(secret.Name, secret.Labels[labelAccount], failures[i])
		} else {
			h.Printf("account %s removed from %s, with its grants\n", secret.Labels[labelAccount], secret.Name)
		}
		if err := h.removeSecret(ctx, secret); err != nil {
			return fmt.Errorf("deleting the Secret of %s: %w", secret.Name, err)
		}
	}
	return nil
}
