package cluster

import (
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// ownerTable holds the Deployments, Jobs and other owners by the ID of their Ref.
type ownerTable struct {
	owners cow.Map[string, *Owner]
	// shortOfQuota has, by namespace, the IDs of the owners whose pods a quota may be refusing.
	shortOfQuota cow.MultiMap[string, string]
}

// Ancestor is one step in a pod's chain of owners. Its Owner is nil when the object is not, or not
// yet, in the store.
type Ancestor struct {
	*Ref
	Owner *Owner
}

// Owner returns the owner with a Ref's ID, or nil.
func (t *ownerTable) Owner(id string) *Owner { return t.owners.Get(id) }

// OwnersOfKind returns the owners of one kind that have a record.
func (t *ownerTable) OwnersOfKind(kind Kind) []Ref {
	var refs []Ref
	for _, owner := range t.owners.All() {
		if owner.Kind == kind {
			refs = append(refs, owner.Ref)
		}
	}
	return refs
}

// Controller returns the record of the owner that creates pods like this one, or nil if there is
// none. For a Deployment's pod that is the Deployment, unless the ReplicaSet has a record of its own.
func (t *ownerTable) Controller(pod *Pod) *Owner {
	if pod.Controller == nil {
		return nil
	}
	if owner := t.Owner(pod.Controller.ID); owner != nil {
		return owner
	}
	return t.Owner(pod.Workload.ID)
}

// Ancestors returns the pod's owners, nearest first.
func (t *ownerTable) Ancestors(pod *Pod) []Ancestor {
	if pod.Controller == nil {
		return nil
	}
	ref := pod.Workload
	if t.Owner(pod.Controller.ID) != nil {
		// A ReplicaSet has a record of its own if it has no Deployment, or is not named after it.
		ref = pod.Controller
	}
	// Nothing stops ownerReferences from forming a cycle.
	const maxDepth = 5
	var chain []Ancestor
	for len(chain) < maxDepth {
		owner := t.Owner(ref.ID)
		chain = append(chain, Ancestor{Ref: ref, Owner: owner})
		if owner == nil || owner.Parent == nil {
			break
		}
		ref = owner.Parent
	}
	return chain
}

// DeclaredReplicas returns the number of pods that the workload's owner wants, and whether the owner declares one.
func (t *ownerTable) DeclaredReplicas(workload *Workload) (replicas int, declared bool) {
	if owner := t.Owner(workload.ID); owner != nil {
		return owner.replicas, owner.hasReplicas
	}
	return 0, false
}

// TemplateNamesNode reports whether the pod's controller creates it with a nodeName. Where the
// controller's template cannot be read, the answer comes from the pod's managedFields.
func (t *ownerTable) TemplateNamesNode(pod *Pod) bool {
	if owner := t.Controller(pod); owner != nil && !owner.Template.IsZero() {
		return owner.namesNode
	}
	return pod.Controller != nil && pod.createdWithNode
}

// WorkloadReference names the object on which to put an Event about a pod's workload. Where the
// workload cannot be read, that is the pod's controller.
func (t *ownerTable) WorkloadReference(pod *Pod) v1.ObjectReference {
	if pod.Workload == nil {
		return pod.Reference()
	}
	if owner := t.Owner(pod.Workload.ID); owner != nil && owner.Kind == KindDeployment {
		return referenceTo(pod.Workload, "apps/v1", owner.UID)
	}
	return referenceTo(pod.Controller, pod.controllerVersion, pod.ControllerUID)
}

func referenceTo(ref *Ref, apiVersion string, uid types.UID) v1.ObjectReference {
	namespace, name := ref.Name()
	return v1.ObjectReference{
		APIVersion: apiVersion,
		Kind:       ref.Kind.Kind,
		Namespace:  namespace,
		Name:       name,
		UID:        uid,
	}
}

func (t *ownerTable) setOwner(w *cow.Writer, owner *Owner) {
	old := t.Owner(owner.ID)
	t.owners.Set(w, owner.ID, owner)

	namespace, _ := owner.Name()
	wasShort := old != nil && old.mayBeShortOfQuota()
	isShort := owner.mayBeShortOfQuota()
	switch {
	case isShort && !wasShort:
		t.shortOfQuota.Edit(w, namespace, cow.Append(owner.ID))
	case wasShort && !isShort:
		t.shortOfQuota.Edit(w, namespace, cow.Remove(owner.ID))
	}
}

// mayBeShortOfQuota reports whether a quota may be refusing the owner's new pods. Only ReplicaSets and
// ReplicationControllers have a condition for that, so any other controller that wants pods counts.
func (o *Owner) mayBeShortOfQuota() bool {
	hasNoCondition := o.Kind == KindStatefulSet || o.Kind == KindDaemonSet || o.Kind == KindJob
	return o.refusedByQuota() || (hasNoCondition && o.replicas > 0)
}

func (o *Owner) refusedByQuota() bool { return strings.Contains(o.CreateFailure, "exceeded quota") }
