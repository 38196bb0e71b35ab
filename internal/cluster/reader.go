// Package cluster is Reflex's cache of the cluster. It holds compact records of the API objects, and
// the assumed effects of the moves in flight.
//
// A Store takes the writes, and announces a Change for each. Rules get only its Reader. All data is
// copy-on-write, so a fork or a snapshot copies only the parts that are written to afterwards. Each
// table_*.go file has one index, and the store_*.go files keep the indexes consistent with each other.
package cluster

import (
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// Reader answers questions about the cluster, and changes nothing. Any number of goroutines may use
// one while nobody writes to its store.
type Reader struct {
	clock  clock.PassiveClock
	writer cow.Writer

	nodeTable
	podTable
	workloadTable
	classTable
	loadSeries cow.Map[string, *LoadSeries]
	// steeringDenied is set while the API server does not let Reflex taint nodes.
	steeringDenied bool
	*objects
}

// objects are the records that no move changes. A Shadow shares them with the live store.
type objects struct {
	objectWriter cow.Writer
	// surgeDenied is set if Reflex may not patch pods.
	surgeDenied   bool
	queriedPrices cow.Map[string, *QueriedPrices]

	ownerTable
	namespaceTable
	storageTable
	sourceTable
	jobRequestTable
	scaleUpTable
}

// LoadSeries returns the named load series, or nil before its first poll.
func (r *Reader) LoadSeries(name string) *LoadSeries { return r.loadSeries.Get(name) }

// SteeringDenied reports whether the API server has recently refused to let Reflex taint a node.
func (r *Reader) SteeringDenied() bool { return r.steeringDenied }

// SurgeDenied reports whether Reflex lacks the permission to patch pods, which a surge needs.
func (r *Reader) SurgeDenied() bool { return r.surgeDenied }

// TermsSelecting returns those affinity and anti-affinity terms of bound pods that select the target.
func (r *Reader) TermsSelecting(target *SharedMeta) []HeldTerm {
	var selecting []HeldTerm
	collect := func(under label) {
		for _, held := range r.terms.Get(under) {
			if !r.Selects(held.term, held.holders.withoutIdentity, target) {
				continue
			}
			holders := r.classes.Get(held.holders)
			if !readsIdentity(held.term.Selector) {
				selecting = append(selecting, HeldTerm{Term: held.term, Holders: holders})
				continue
			}
			// The term may select some of its own holders, and not others.
			for _, part := range holders.splitByIdentity() {
				selecting = append(selecting, HeldTerm{Term: held.term, Holders: part})
			}
		}
	}
	collect(label{})
	for key, value := range target.Labels.All() {
		collect(label{key, value})
	}
	return selecting
}

// PodsSelectedBy returns the bound pods that a PDB selects.
func (r *Reader) PodsSelectedBy(pdb *PDB) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		for class := range r.Candidates(pdb.selector) {
			if class.Namespace != pdb.Namespace || !pdb.selector.Matches(class.Labels) {
				continue
			}
			for _, pod := range class.Pods {
				if !yield(pod) {
					return
				}
			}
		}
	}
}

// SiblingClasses returns the classes of the bound pods and the stand-ins of a pod's workload.
func (r *Reader) SiblingClasses(pod *Pod) []*EquivalenceClass {
	var classes []*EquivalenceClass
	var last classKey
	seen := sets.New[classKey]()
	for sibling := range r.EachSibling(pod) {
		key := classKeyOf(sibling)
		if key == last || seen.Has(key) {
			continue
		}
		last = key
		seen.Insert(key)
		if class := r.classes.Get(key); class != nil {
			classes = append(classes, class)
		}
	}
	return classes
}

// ControllerDeleted reports whether the owner that would replace the pod is being deleted, or the watch
// has shown its deletion. An owner that has never been seen does not count: a dump may leave it out,
// and in a live cluster the garbage collector is about to delete such a pod anyway.
func (r *Reader) ControllerDeleted(pod *Pod) bool {
	if owner := r.Controller(pod); owner != nil {
		return owner.Deleting
	}
	workload := r.Workload(pod)
	return workload != nil && workload.ownerDeleted && r.Source(workload.Kind) == Synced
}

// ShortOfQuota returns the IDs of a namespace's owners that are, or may be, waiting for quota to
// create a pod.
func (r *Reader) ShortOfQuota(namespace string) []string {
	ids := slices.Sorted(slices.Values(r.shortOfQuota.Get(namespace)))
	return slices.DeleteFunc(ids, func(id string) bool {
		owner := r.Owner(id)
		if owner == nil {
			return true
		}
		running := slices.DeleteFunc(r.PodsOf(id), (*Pod).Finished)
		return !owner.refusedByQuota() && len(running) >= owner.replicas
	})
}

// namedOwners yields the owners that pods and other owners refer to, whether or not they could be
// read. It may yield one several times.
func (r *Reader) namedOwners() iter.Seq[*Ref] {
	return func(yield func(*Ref) bool) {
		for _, workload := range r.workloads.All() {
			if !yield(workload.Ref) {
				return
			}
		}
		for _, owner := range r.owners.All() {
			if owner.Parent != nil && !yield(owner.Parent) {
				return
			}
		}
	}
}

// OwnerKinds returns, in order, the kinds that own pods or their workloads.
func (r *Reader) OwnerKinds() []Kind {
	kinds := sets.New[Kind]()
	for ref := range r.namedOwners() {
		kinds.Insert(ref.Kind)
	}
	// The workload of a Deployment's pod is the Deployment, so the loop has not seen the ReplicaSets.
	if kinds.Has(KindDeployment) {
		kinds.Insert(KindReplicaSet)
	}
	sorted := kinds.UnsortedList()
	slices.SortFunc(sorted, func(a, b Kind) int { return strings.Compare(a.String(), b.String()) })
	return sorted
}

// IsNamedAsOwner reports whether some pod or workload already refers to this owner.
func (r *Reader) IsNamedAsOwner(owner *Ref) bool {
	if r.WorkloadByID(owner.ID) != nil {
		return true
	}
	for ref := range r.namedOwners() {
		if ref.ID == owner.ID {
			return true
		}
	}
	return false
}
