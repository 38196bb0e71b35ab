package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// Assumptions add to a store what the watch does not show yet, as the scheduler's cache does with its
// assumed pods. They mark the pods that Reflex is evicting, and they add stand-ins. A stand-in is an
// assumed pod that holds room on a node for a replacement that is not bound yet.
type Assumptions struct{ store *Store }

// Assume returns the Assumptions that write to this store.
func (s *Store) Assume() Assumptions { return Assumptions{s} }

// SetEvicting records whether Reflex is evicting the pod, and returns the pod's new record. Rules count
// a pod that is being evicted as gone.
func (a Assumptions) SetEvicting(pod *Pod, evicting bool) *Pod {
	old := a.store.PodByID(pod.ID())
	marked := *cmp.Or(old, pod)
	marked.evicting = evicting
	if old != nil {
		a.store.replaceRecord(old, &marked)
	}
	a.store.Announce(placementChange(&marked))
	return &marked
}

// SetRebalanced says whether a bound pod is the replacement of an optional move.
func (a Assumptions) SetRebalanced(pod *Pod, rebalanced bool) {
	old := a.store.PodByID(pod.ID())
	if old == nil || old.rebalanced == rebalanced {
		return
	}
	marked := *old
	marked.rebalanced = rebalanced
	a.store.replaceRecord(old, &marked)
	if rebalanced {
		node := a.store.editNode(&a.store.writer, old.Node)
		// The pods that a plan simulates are created in the far future.
		node.newestRebalanced = max(node.newestRebalanced, min(old.created, seconds(a.store.clock.Now())))
	}
}

// Reserve puts a stand-in on a node, and returns it. The stand-in is like the given pod, except that
// it has the given template.
func (a Assumptions) Reserve(like *Pod, template *Template, node string) *Pod {
	pod := standIn(like, node)
	pod.Template = template
	a.store.addStandIn(pod)
	a.store.Announce(placementChange(pod))
	return pod
}

// Unreserve removes a stand-in that Reserve returned.
func (a Assumptions) Unreserve(standIn *Pod) {
	a.store.removeStandIn(standIn)
	a.store.announceVacated(standIn)
}

// SetReserved says which of a workload's Pending pods have a stand-in.
func (a Assumptions) SetReserved(ref *Ref, pods []PodID) {
	if workload := a.store.WorkloadByID(ref.ID); workload != nil && !slices.Equal(workload.reserved, pods) {
		a.store.editWorkload(&a.store.writer, ref).reserved = pods
	}
}

// EnsureWorkload returns the workload with the given ID. The store does not know a workload that has
// no pod, so EnsureWorkload adds it if necessary.
func (a Assumptions) EnsureWorkload(id string) *Workload {
	return a.store.ensureWorkload(&a.store.writer, ParseRef(id), time.Time{})
}

// EnsureWantedWorkloads adds the Deployments and StatefulSets that want pods and have none. It returns
// the Refs of all workloads, in no particular order.
func (a Assumptions) EnsureWantedWorkloads() []*Ref {
	for id, owner := range a.store.owners.All() {
		if owner.replicas > 0 && (owner.Kind == KindDeployment || owner.Kind == KindStatefulSet) {
			a.EnsureWorkload(id)
		}
	}
	var refs []*Ref
	for _, workload := range a.store.workloads.All() {
		refs = append(refs, workload.Ref)
	}
	return refs
}

// RetainWorkload keeps a workload in the store even while it has no pod, until ReleaseWorkload.
func (a Assumptions) RetainWorkload(ref *Ref) {
	a.store.ensureWorkload(&a.store.writer, ref, time.Time{}).retained++
}

// ReleaseWorkload undoes one RetainWorkload.
func (a Assumptions) ReleaseWorkload(ref *Ref) { a.store.editWorkload(&a.store.writer, ref).retained-- }

// SetDryRunTaints shows the taints that a dry run would set on a node, in place of those that it showed before.
func (a Assumptions) SetDryRunTaints(name string, roles SteeringRole) {
	if node := a.store.Node(name); node == nil || node.RolesBy(dryRunOwner) == roles {
		return
	}
	node := a.store.editNode(&a.store.writer, name)
	node.Taints = withDryRunTaints(node.Taints, roles)
	a.store.Announce(NodeChange(NodeTaintsChanged, node.Name))
}

// AddShift adds the load of a move that has begun to its load series.
func (a Assumptions) AddShift(shift *LoadShift) {
	series := a.editDepartures(shift, cow.Append(shift))
	series.addArrival(shift)
}

// ReplaceShift replaces a LoadShift. It does nothing if the load series has dropped the old one.
func (a Assumptions) ReplaceShift(old, shift *LoadShift) {
	series := a.editDepartures(old, cow.Replace(old, shift))
	if slices.Contains(series.ArrivalsOn(old.To), old) {
		series.Arrivals = cow.Remove(old)(series.Arrivals)
		series.addArrival(shift)
	}
}

// RemoveShift takes the load of a cancelled move out of its load series.
func (a Assumptions) RemoveShift(shift *LoadShift) {
	series := a.editDepartures(shift, cow.Remove(shift))
	series.Arrivals = cow.Remove(shift)(series.Arrivals)
}

// editDepartures changes the batch of the shift's node, and returns the series, which the caller may change further.
func (a Assumptions) editDepartures(shift *LoadShift, change func([]*LoadShift) []*LoadShift) *LoadSeries {
	series := a.store.editLoadSeries(shift.Series)
	batch := change(slices.Clone(series.Departures[shift.From]))
	if len(batch) == 0 {
		delete(series.Departures, shift.From)
	} else {
		series.Departures[shift.From] = batch
	}
	return series
}
