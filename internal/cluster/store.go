package cluster

import (
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Store trims an object and sets its record. One of any other kind is taken for an owner.
// since is as for SetPod.
func (s *State) Store(kind Kind, object runtime.Object, since time.Time) {
	switch o := object.(type) {
	case *v1.Node:
		s.SetNode(NewNode(o))
	case *v1.Pod:
		s.SetPod(NewPod(o), since)
	case *v1.Namespace:
		s.SetNamespace(NewNamespace(o))
	case *v1.PersistentVolumeClaim:
		s.SetClaim(NewClaim(o))
	case *v1.PersistentVolume:
		s.SetVolume(NewVolume(o))
	case *storagev1.CSINode:
		s.SetAttachLimits(NewAttachLimits(o))
	case *v1.Service:
		s.SetService(NewService(o))
	case *v1.ResourceQuota:
		s.SetQuota(NewQuota(o))
	case *v1.LimitRange:
		s.SetLimitRange(NewLimitRange(o))
	case *policyv1.PodDisruptionBudget:
		s.SetBudget(NewBudget(o))
	default:
		if owner := NewOwner(kind, o.(metav1.Object)); owner != nil {
			s.SetOwner(owner)
		}
	}
}
