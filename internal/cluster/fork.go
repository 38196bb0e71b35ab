package cluster

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// Fork returns a store whose writes do not affect the original. The fork is valid only until the
// original next changes, because the original goes on writing in place. A fork that has to outlast
// such writes must be taken from a Snapshot.
func (r *Reader) Fork() *Store { return r.copyFor(r.writer.Fork(), r.objectWriter.Fork()) }

func (r *Reader) copyFor(writer, objectWriter cow.Writer) *Store {
	copied := *r
	copied.writer = writer
	copied.objects = new(*r.objects)
	copied.objectWriter = objectWriter
	return storeFor(&copied)
}

// Snapshot reads a store as it was when the snapshot was taken. It may be used on another goroutine
// while the original changes.
type Snapshot struct {
	*Reader
	original *Reader
}

// Snapshot takes a snapshot in constant time. Until the snapshot is closed, each write to the store
// first copies the data that it touches.
func (s *Store) Snapshot() *Snapshot {
	copied := s.copyFor(s.writer.Snapshot(), s.objectWriter.Snapshot())
	return &Snapshot{Reader: copied.Reader, original: s.Reader}
}

// Close lets the original write in place again. The caller must have exclusive access to the original,
// and must not read the snapshot or its forks afterwards.
func (s *Snapshot) Close() {
	s.original.writer.CloseSnapshot()
	s.original.objectWriter.CloseSnapshot()
}

// WhatIf is a fork for asking where pods would fit after some changes. It announces no Change.
type WhatIf struct{ *Reader }

// WhatIf returns a WhatIf that is valid until the original next changes.
func (r *Reader) WhatIf() WhatIf { return WhatIf{r.Fork().Reader} }

// AddPod puts a pod like the given one on a node.
func (w WhatIf) AddPod(like *Pod, node string) {
	pod := standIn(like, node)
	pod.RareFields = RareFields{PVCs: like.PVCs, Nominated: like.Nominated}.shared()
	w.addStandIn(pod)
}

// RemoveStandIn takes out a stand-in that Reserve returned.
func (w WhatIf) RemoveStandIn(standIn *Pod) { w.removeStandIn(standIn) }

// MovePod marks a pod as terminating, and puts its replacement on a node. The workload's counts of live
// and Ready pods stay as they are, because the replacement takes the pod's place.
func (w WhatIf) MovePod(pod, replacement *Pod, to string) {
	old := w.PodByID(pod.ID())
	terminating := *old
	terminating.Terminating = true
	w.replacePlaced(old, &terminating)
	w.AddPod(replacement, to)
}

// RemovePod takes a bound pod off its node, as if it had been deleted.
func (w WhatIf) RemovePod(pod *Pod) {
	old := w.PodByID(pod.ID())
	finished := *old
	finished.Phase = Succeeded
	w.unplace(old)
	w.byKey.Set(&w.writer, pod.Key, &finished)
	workload := w.editWorkload(&w.writer, pod.Workload)
	if workload != nil {
		workload.pods = cow.Replace(old, &finished)(workload.pods)
	}
}

// PlanRoles are the roles whose taints serve plans of several moves.
const PlanRoles = Donor | Emptying | Emptied | Full | Reserved

// SetTaints removes the node's taints of PlanRoles, and adds those of the given roles.
func (w WhatIf) SetTaints(name string, roles SteeringRole) {
	node := w.editNode(&w.writer, name)
	node.Taints = node.taintsWithPlanRoles(roles)
}

// WithPodLike returns a copy of the node that has one more pod. The copy is in no store, and costs much less than a WhatIf.
func (n *Node) WithPodLike(like *Pod) *Node {
	node := n.clone()
	node.addPod(standIn(like, n.Name))
	return node
}

// WithoutPlanTaints returns a copy of the node that lacks the taints of the PlanRoles. The copy is in no store.
func (n *Node) WithoutPlanTaints() *Node {
	node := *n
	node.Taints = n.taintsWithPlanRoles(NoRole)
	return &node
}

func (n *Node) taintsWithPlanRoles(roles SteeringRole) []Taint {
	isForPlan := func(taint Taint) bool { return RoleOf(&taint.Taint)&PlanRoles != NoRole }
	otherTaints := slices.DeleteFunc(slices.Clone(n.Taints), isForPlan)
	otherDryRunRoles := n.RolesBy(dryRunOwner) &^ PlanRoles
	return withDryRunTaints(otherTaints, roles|otherDryRunRoles)
}

// Assign replaces the role that a rule has given a node. The node's taints stay as they are.
func (w WhatIf) Assign(name string, assignment Assignment) {
	w.editNode(&w.writer, name).assign(assignment)
}
