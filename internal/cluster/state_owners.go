package cluster

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// SetOwner adds or updates an owner.
func (s *State) SetOwner(owner *Owner) {
	old := s.owners[owner.ID]
	if old != nil && old.equal(owner) {
		return
	}
	s.owners[owner.ID] = owner
	s.indexQuotaFailure(owner)
	workload := s.workloads[owner.ID]
	if workload != nil {
		workload.ownerDeleted = false
	}
	s.emit(WorkloadChanged|OwnerChanged, owner.ID)
	s.TouchWorkload(workload)
}

// DeleteOwner removes an owner, and ends the moves that wait for it to make a
// replacement.
func (s *State) DeleteOwner(ref Ref) {
	if s.owners[ref.ID] == nil {
		return
	}
	s.SetOwner(&Owner{Ref: ref, Deleting: true, hasReplicas: true})
	delete(s.owners, ref.ID)
	if workload := s.workloads[ref.ID]; workload != nil {
		workload.ownerDeleted = true
	}
	s.emit(WorkloadChanged|OwnerChanged, ref.ID)
}

// Owner returns the owner with a Ref's ID, or nil.
func (s *State) Owner(id string) *Owner { return s.owners[id] }

// Controller returns the record of the owner that creates pods like this one, or nil if there
// is none. A Deployment speaks for its ReplicaSets, unless one has a record of its own.
func (s *State) Controller(pod *Pod) *Owner {
	if pod.Controller == nil {
		return nil
	}
	if owner := s.owners[pod.Controller.ID]; owner != nil {
		return owner
	}
	return s.owners[pod.Workload.ID]
}

// ControllerDeleted reports whether the owner that would replace the pod is being deleted, or
// was seen to go. An owner that has never been seen does not count: a dump may leave it out,
// and in a cluster the garbage collector is about to delete such a pod anyway.
func (s *State) ControllerDeleted(pod *Pod) bool {
	if owner := s.Controller(pod); owner != nil {
		return owner.Deleting
	}
	workload := s.Workload(pod)
	return workload != nil && workload.ownerDeleted && s.sources[workload.Kind] == Synced
}

// indexQuotaFailure files the owners that a quota refuses, and those that would not say so: only
// ReplicaSets and ReplicationControllers have a condition for that.
func (s *State) indexQuotaFailure(owner *Owner) {
	namespace, _ := owner.Name()
	silent := owner.Kind == KindStatefulSet || owner.Kind == KindDaemonSet || owner.Kind == KindJob
	if owner.refusedByQuota() || silent && owner.replicas > 0 {
		if s.shortOfQuota[namespace] == nil {
			s.shortOfQuota[namespace] = sets.New[string]()
		}
		s.shortOfQuota[namespace].Insert(owner.ID)
		return
	}
	s.shortOfQuota[namespace].Delete(owner.ID)
	if len(s.shortOfQuota[namespace]) == 0 {
		delete(s.shortOfQuota, namespace)
	}
}

func (o *Owner) refusedByQuota() bool { return strings.Contains(o.CreateFailure, "exceeded quota") }

// ShortOfQuota returns the IDs of a namespace's owners that are, or may be, waiting for quota to
// create a pod.
func (s *State) ShortOfQuota(namespace string) []string {
	return slices.DeleteFunc(sets.List(s.shortOfQuota[namespace]), func(id string) bool {
		owner := s.owners[id]
		running := slices.DeleteFunc(s.PodsOf(id), (*Pod).Finished)
		return owner == nil || !owner.refusedByQuota() && len(running) >= owner.replicas
	})
}

// Ancestor is one step in a pod's chain of owners. Its Owner is nil when the
// object is not, or not yet, in the state.
type Ancestor struct {
	*Ref
	Owner *Owner
}

// Ancestors returns the pod's owners, nearest first.
func (s *State) Ancestors(pod *Pod) []Ancestor {
	if pod.Controller == nil {
		return nil
	}
	ref := pod.Workload
	if s.owners[pod.Controller.ID] != nil {
		ref = pod.Controller // a ReplicaSet whose name does not lead to its Deployment, or that has none
	}
	// Nothing stops ownerReferences from forming a cycle.
	const maxDepth = 5
	var chain []Ancestor
	for len(chain) < maxDepth {
		owner := s.owners[ref.ID]
		chain = append(chain, Ancestor{Ref: ref, Owner: owner})
		if owner == nil || owner.Parent == nil {
			break
		}
		ref = owner.Parent
	}
	return chain
}

// TemplateNamesNode reports whether the pod's controller creates it with a nodeName. Where the
// controller's template cannot be read, the pod's managedFields tell.
func (s *State) TemplateNamesNode(pod *Pod) bool {
	if owner := s.Controller(pod); owner != nil && owner.Template != "" {
		return owner.namesNode
	}
	return pod.Controller != nil && pod.createdWithNode
}
