package cluster

import (
	"cmp"
	"slices"
)

// attach enters a pod, real or assumed, wherever placement looks for it.
func (s *State) attach(pod *Pod) {
	if pod.Node == "" {
		if pod.waiting() {
			s.pending = append(s.pending, pod)
		}
		if pod.Nominated != "" {
			appendTo(s.nominated, pod.Nominated, pod)
		}
		return
	}
	node := s.nodeEntry(pod.Node)
	pod.Node = node.Name // one copy of the name for all its pods
	node.Kin += node.kinOf(pod)
	node.Pods = append(node.Pods, pod)
	if !pod.Finished() {
		s.cohorts.add(pod)
		s.count(pod, node, 1)
	}
}

func (s *State) detach(pod *Pod) {
	if pod.Node == "" {
		s.pending = without(s.pending, pod)
		removeFrom(s.nominated, pod.Nominated, pod)
		return
	}
	node := s.nodes[pod.Node]
	node.Pods = without(node.Pods, pod)
	node.Kin -= node.kinOf(pod)
	if !pod.Finished() {
		if emptied := s.cohorts.remove(pod); emptied {
			delete(s.derived.bestPreferences, pod.Template)
		}
		s.count(pod, node, -1)
	}
	s.dropIfUnused(node)
}

func (s *State) count(pod *Pod, node *Node, sign int64) {
	if pod.Tenant() {
		node.Tenants += int(sign)
	}
	if pod.Assumed {
		node.assumed += int(sign)
	}
	if len(pod.Spreads) > 0 {
		node.Spreading += int(sign)
	}
	node.Used.Add(pod.Held(), sign)
	node.Running += sign
	if pod.Leaving() {
		node.leaving.Add(&pod.Held().Requests, sign)
		node.leavingPods += sign
	}
	for _, claim := range pod.Claims {
		if s.claimUsers[claim] += sign; s.claimUsers[claim] == 0 {
			delete(s.claimUsers, claim)
		}
	}
}

// Nominated returns the pods for which the scheduler is clearing room on a node.
func (s *State) Nominated(node *Node) []*Pod { return s.nominated[node.Name] }

// ClaimUsers counts the placed pods that mount a claim.
func (s *State) ClaimUsers(key string) int64 { return s.claimUsers[key] }

// Interchangeable reports whether two pods fit the same nodes.
func (p *Pod) Interchangeable(other *Pod) bool {
	return p.Identity == other.Identity && p.Template == other.Template && p.NamedNode == other.NamedNode &&
		p.Nominated == other.Nominated && slices.Equal(p.Claims, other.Claims)
}

// placesLike reports whether two versions of a pod look the same to placement.
func (p *Pod) placesLike(other *Pod) bool {
	return p.Interchangeable(other) && p.Node == other.Node && p.gated == other.gated && p.Finished() == other.Finished() &&
		p.Terminating == other.Terminating && (p.Release == nil) == (other.Release == nil) && p.Held().equal(other.Held())
}

func (s *State) emitPlacement(pod *Pod) {
	s.changes = append(s.changes, Change{Kind: PlacementChanged, ID: pod.Key, Node: pod.Node, Pod: pod})
}

// emitVacated names the changes when a pod is no longer as it was in before.
func (s *State) emitVacated(before *Pod) {
	if before.Finished() {
		return
	}
	s.emitPlacement(before)
	if node := cmp.Or(before.Node, before.Nominated); node != "" {
		s.emitNode(RoomFreed, node)
	}
}
