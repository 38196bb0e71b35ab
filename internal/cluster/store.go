package cluster

import (
	"slices"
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
	case *policyv1.PodDisruptionBudget:
		s.SetBudget(NewBudget(o))
	default:
		if owner := NewOwner(kind, o.(metav1.Object)); owner != nil {
			s.SetOwner(owner)
		}
	}
}

// Optional is a kind that Reflex reads if it may.
type Optional struct {
	Kind     Kind
	Resource string
	// Without is what is lost when it cannot be read.
	Without string
}

const (
	ownersUnknown  = "their size is inferred from their pods, and annotations on them have no effect"
	volumesUnknown = "a claim's volume is taken to be tied to its pod's present zone"
)

// Optionals leaves out the custom kinds of owner.
var Optionals = []Optional{
	{KindBudget, "poddisruptionbudgets", "the API server still enforces them, and a refused eviction is retried on a timer"},
	{KindNamespace, "namespaces", "a namespaceLabelSelector protects every pod, and the fit of a pod with a namespaceSelector is unknown"},
	{KindClaim, "persistentvolumeclaims", "protectedStorageClasses protects every claim, and " + volumesUnknown},
	{KindVolume, "persistentvolumes", volumesUnknown},
	{KindCSINode, "csinodes", "attach limits are not checked"},
	{KindService, "services", "the scheduler's default spreading is predicted from controllers alone"},
	{KindDeployment, "deployments", ownersUnknown},
	{KindReplicaSet, "replicasets", ownersUnknown},
	{KindStatefulSet, "statefulsets", ownersUnknown},
	{KindDaemonSet, "daemonsets", ownersUnknown},
	{KindReplicationController, "replicationcontrollers", ownersUnknown},
	{KindJob, "jobs", ownersUnknown},
	{KindCronJob, "cronjobs", ownersUnknown},
}

// Without says what is lost when a kind cannot be read.
func Without(kind Kind) string {
	if i := slices.IndexFunc(Optionals, func(optional Optional) bool { return optional.Kind == kind }); i >= 0 {
		return Optionals[i].Without
	}
	return ownersUnknown
}
