package build

import (
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Store puts an object into the state as its watcher would.
func Store(state *cluster.State, object runtime.Object, since time.Time) {
	switch o := object.DeepCopyObject().(type) {
	case *v1.Node:
		state.SetNode(cluster.NewNode(o))
	case *v1.Pod:
		state.SetPod(cluster.NewPod(o), since)
	case *v1.Namespace:
		state.SetNamespace(cluster.NewNamespace(o))
	case *v1.PersistentVolumeClaim:
		state.SetClaim(cluster.NewClaim(o))
	case *v1.PersistentVolume:
		state.SetVolume(cluster.NewVolume(o))
	case *storagev1.CSINode:
		state.SetAttachLimits(cluster.NewAttachLimits(o))
	case *v1.Service:
		state.SetService(cluster.NewService(o))
	case *policyv1.PodDisruptionBudget:
		state.SetBudget(cluster.NewBudget(o))
	default:
		if owner := cluster.NewOwner(kindOf(o), o.(metav1.Object)); owner != nil {
			state.SetOwner(owner)
		}
	}
}

// Remove takes an object out of the state as its watcher would.
func Remove(state *cluster.State, object runtime.Object) {
	named := object.(metav1.Object)
	key := cluster.Key(named.GetNamespace(), named.GetName())
	switch kind := kindOf(object); kind {
	case cluster.KindNode:
		state.DeleteNode(key)
	case cluster.KindPod:
		state.DeletePod(key)
	case cluster.KindNamespace:
		state.DeleteNamespace(key)
	case cluster.KindClaim:
		state.DeleteClaim(key)
	case cluster.KindVolume:
		state.DeleteVolume(key)
	case cluster.KindCSINode:
		state.DeleteAttachLimits(key)
	case cluster.KindService:
		state.DeleteService(key)
	case cluster.KindBudget:
		state.DeleteBudget(key)
	default:
		state.DeleteOwner(cluster.NewRef(kind, key))
	}
}

func kindOf(object runtime.Object) cluster.Kind {
	if kinds, _, err := scheme.Scheme.ObjectKinds(object); err == nil {
		return kinds[0].GroupKind()
	}
	return object.GetObjectKind().GroupVersionKind().GroupKind()
}
