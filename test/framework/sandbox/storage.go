package sandbox

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// StorageClass is the default storage class of each cluster that runs pods. Claims of other classes stay Pending.
const StorageClass = "standard"

// provideStorage makes a volume for each claim of StorageClass until the fleet stops. The real controller binds them.
func (c *Cluster) provideStorage(ctx context.Context) error {
	err := c.Client.Create(ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        StorageClass,
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner: "sandbox.shoal.dev/volumes",
	})
	if err != nil {
		return fmt.Errorf("creating the storage class in %s: %w", c.Name, err)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.fleet.OnStop(cancel)
	go wait.UntilWithContext(ctx, c.watchClaims, time.Second)
	return nil
}

// watchClaims returns at any failure. The next watch begins with all claims, so none is missed.
func (c *Cluster) watchClaims(ctx context.Context) {
	claims, err := c.Clientset.CoreV1().PersistentVolumeClaims("").Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	defer claims.Stop()
	for event := range claims.ResultChan() {
		claim, ok := event.Object.(*corev1.PersistentVolumeClaim)
		if !ok || event.Type == watch.Deleted || !needsVolume(claim) {
			continue
		}
		if err := c.Client.Create(ctx, volumeFor(claim)); client.IgnoreAlreadyExists(err) != nil {
			return
		}
	}
}

func needsVolume(claim *corev1.PersistentVolumeClaim) bool {
	class := claim.Spec.StorageClassName
	return claim.Spec.VolumeName == "" && class != nil && *class == StorageClass
}

func volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: StorageClass,
			AccessModes:      claim.Spec.AccessModes,
			VolumeMode:       claim.Spec.VolumeMode,
			Capacity:         corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: "sandbox.shoal.dev", VolumeHandle: name},
			},
		},
	}
}
