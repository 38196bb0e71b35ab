package cluster

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// This file has what Reflex adds to the state ahead of the watch: pods that it is evicting, and
// stand-ins that hold room for pods that do not exist yet.

// SetEvicting says whether Reflex is making the pod leave. Rules count such a pod as gone.
func (s *State) SetEvicting(pod *Pod, evicting bool) {
	s.emitPlacement(pod)
	if s.pods[pod.Key] != pod {
		pod.evicting = evicting
		return
	}
	s.recount(pod, -1)
	pod.evicting = evicting
	s.recount(pod, 1)
}

func (s *State) recount(pod *Pod, sign int) {
	if w := s.Workload(pod); w != nil {
		w.count(pod, sign)
	}
	if pod.Node != "" && !pod.Finished() {
		s.count(pod, s.nodes[pod.Node], int64(sign))
	}
}

// SetSent says whether a bound pod is the replacement of an optional move.
func (s *State) SetSent(pod *Pod, sent bool) {
	pod.sent = sent
	if node := s.nodes[pod.Node]; sent {
		node.lastSent = max(node.lastSent, pod.created)
	}
}

// Reserve puts a stand-in on a node: a pod like the given one, with another template.
func (s *State) Reserve(like *Pod, template *Template, node string) *Pod {
	pod := standIn(like, node)
	pod.Template = template
	s.addStandIn(pod)
	s.emitPlacement(pod)
	return pod
}

// Unreserve removes a stand-in that Reserve returned.
func (s *State) Unreserve(standIn *Pod) {
	s.removeStandIn(standIn)
	s.emitVacated(standIn)
}

// Without calls read while a stand-in is out of the state.
func (s *State) Without(standIn *Pod, read func()) {
	s.removeStandIn(standIn)
	defer s.addStandIn(standIn)
	read()
}

func (s *State) addStandIn(pod *Pod) {
	s.attach(pod)
	if w := s.Workload(pod); w != nil {
		w.standIns = append(w.standIns, pod)
	}
}

func (s *State) removeStandIn(pod *Pod) {
	s.detach(pod)
	if w := s.Workload(pod); w != nil {
		w.standIns = without(w.standIns, pod)
	}
}

// HasReservation reports whether a stand-in holds room for the Pending pod.
func (s *State) HasReservation(pod *Pod) bool {
	w := s.Workload(pod)
	return w != nil && slices.Contains(w.reserved, pod)
}

// DeletedPod returns a record for a pod that was gone before Reflex started. It borrows what it can
// from a sibling. The workload may be nil.
func DeletedPod(key string, uid types.UID, node string, w *Workload) *Pod {
	namespace, _, _ := strings.Cut(key, "/")
	pod := &Pod{
		Identity:    &Identity{Namespace: namespace},
		Template:    &Template{NodeTerms: &NodeTerms{}},
		Status:      &noStatus,
		Particulars: &noParticulars,
		Key:         key,
		UID:         uid,
		Node:        node,
		Terminating: true,
	}
	switch {
	case w == nil:
	case len(w.pods) == 0:
		pod.Workload, pod.Controller = w.Ref, w.Ref
	default:
		sibling := w.pods[len(w.pods)-1]
		pod.Identity, pod.Template = sibling.Identity, sibling.Template
		if sibling.NamedNode != "" {
			pod.Particulars = &Particulars{NamedNode: node}
		}
	}
	return pod
}
