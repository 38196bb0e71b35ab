package cluster

import (
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// namedOwners yields the owners that pods and other owners refer to, whether or not they could be
// read. It may yield one several times.
func (s *State) namedOwners() iter.Seq[*Ref] {
	return func(yield func(*Ref) bool) {
		for _, workload := range s.workloads {
			if !yield(workload.Ref) {
				return
			}
		}
		for _, owner := range s.owners {
			if owner.Parent != nil && !yield(owner.Parent) {
				return
			}
		}
	}
}

// OwnerKinds returns, in order, the kinds that own pods or their workloads.
func (s *State) OwnerKinds() []Kind {
	kinds := sets.New[Kind]()
	for ref := range s.namedOwners() {
		kinds.Insert(ref.Kind)
	}
	// A Deployment stands in for its ReplicaSets as the workload.
	if kinds.Has(KindDeployment) {
		kinds.Insert(KindReplicaSet)
	}
	sorted := kinds.UnsortedList()
	slices.SortFunc(sorted, func(a, b Kind) int { return strings.Compare(a.String(), b.String()) })
	return sorted
}

// IsNamedAsOwner reports whether some pod or workload already refers to this owner.
func (s *State) IsNamedAsOwner(owner *Ref) bool {
	if s.workloads[owner.ID] != nil {
		return true
	}
	for ref := range s.namedOwners() {
		if ref.ID == owner.ID {
			return true
		}
	}
	return false
}

// OwnersOfKind returns the owners of one kind that have a record.
func (s *State) OwnersOfKind(kind Kind) []Ref {
	var refs []Ref
	for _, owner := range s.owners {
		if owner.Kind == kind {
			refs = append(refs, owner.Ref)
		}
	}
	return refs
}

// ForgetOwnerKind drops all that is known of a kind that nothing names as its owner any more.
// Unlike DeleteOwner, it does not claim that any object was deleted.
func (s *State) ForgetOwnerKind(kind Kind) {
	for _, ref := range s.OwnersOfKind(kind) {
		delete(s.owners, ref.ID)
	}
	delete(s.sources, kind)
	delete(s.stale, kind)
}
