package cluster

import (
	"maps"
	"slices"
)

// Shadow is a second State that follows a live one. A dry run assumes its moves into a Shadow, so
// the rules that really evict never see them.
//
// It has its own nodes, pods and moves. It shares the live state's other records, which no move
// changes.
type Shadow struct {
	*State
	live *State
}

// NewShadow copies the live state, without its moves.
func NewShadow(live *State) *Shadow {
	s := &Shadow{State: NewState(live.clock), live: live}
	s.owners, s.shortOfQuota, s.namespaces = live.owners, live.shortOfQuota, live.namespaces
	s.budgets, s.quotas, s.limitRanges, s.services = live.budgets, live.quotas, live.limitRanges, live.services
	s.claims, s.volumes, s.attachLimits = live.claims, live.volumes, live.attachLimits
	s.sources, s.stale = live.sources, live.stale
	for _, node := range live.nodeList {
		s.followNode(node.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(live.pods)) {
		s.followPod(key)
	}
	for name, gauge := range live.gauges {
		s.SetLoad(name, gauge.Readings)
		s.gauges[name].PolledAt = gauge.PolledAt
	}
	s.TakeChanges()
	return s
}

// sharedChanges are those to what the two states have in common.
const sharedChanges = BudgetChanged | NamespaceBudgetsChanged | NamespaceChanged | QuotasChanged | ClaimChanged | VolumeChanged |
	ServicesChanged | SourceChanged | WatchResumed

// Follow takes over one change of the live state.
func (s *Shadow) Follow(change Change) {
	switch {
	case change.Is(AnyNodeChange | NodeImagesChanged | NodePauseChanged):
		s.followNode(change.Node)
		if change.Is(NodeCapacityChanged) {
			s.emitNode(NodeCapacityChanged, change.Node) // it may be a change to the shared attach limits
		}
	case change.Is(AnyPodChange):
		s.followPod(change.ID)
	case change.Is(OwnerChanged):
		s.followWorkload(change.ID)
		s.emit(change.Kind, change.ID)
		s.TouchWorkload(s.workloads[change.ID])
	case change.Is(LoadPolled):
		s.SetLoad(change.ID, s.live.gauges[change.ID].Readings)
	case change.Is(sharedChanges):
		s.emit(change.Kind, change.ID)
	}
}

func (s *Shadow) followNode(name string) {
	live := s.live.Node(name)
	if live == nil {
		s.DeleteNode(name)
		return
	}
	spec := live.NodeSpec
	spec.Taints = slices.Clone(spec.Taints)
	isNew := s.Node(name) == nil
	s.SetNode(&Node{Name: name, NodeSpec: spec})
	if node := s.Node(name); isNew {
		// The live state has known the taints and labels for longer, which settleTime counts.
		node.Taints, node.firstSeen, node.labelChanges = slices.Clone(live.Taints), live.firstSeen, maps.Clone(live.labelChanges)
	}
}

func (s *Shadow) followPod(key string) {
	live := s.live.pods[key]
	if live == nil {
		s.DeletePod(key)
		return
	}
	update := *live
	update.evicting, update.restarts = false, nil
	s.SetPod(&update, s.clock.Now())

	pod := s.pods[key]
	pod.bound, pod.restarts = live.bound, nil
	if live.restarts != nil {
		pod.restarts = new(slices.Clone(*live.restarts))
	}
	if pod.Workload != nil {
		s.followWorkload(pod.Workload.ID)
	}
}

func (s *Shadow) followWorkload(id string) {
	if live, own := s.live.workloads[id], s.workloads[id]; live != nil && own != nil {
		own.Appeared, own.ownerDeleted = live.Appeared, live.ownerDeleted
	}
}
