package e2e

import (
	"testing"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

var (
	ssd = rig.Label("disk", "ssd")
	hdd = rig.Label("disk", "hdd")
)

func TestLabelDriftMovesPodsThatNeedTheLabel(t *testing.T) {
	s := newScene(t)
	s.addNode("a", ssd)
	s.addNode("b", ssd)
	byAffinity := s.pod("affinity", "a", rig.RequireLabel("disk", "ssd"))
	bySelector := s.pod("selector", "a", rig.NodeSelector("disk", "ssd"))
	s.pod("either", "a", rig.RequireLabel("disk", "ssd", "hdd"))
	s.pod("indifferent", "a")
	r := s.run(policyOf(affinity))

	s.updateNode("a", hdd)

	s.awaitMoved("affinity", "a")
	s.awaitMoved("selector", "a")
	r.awaitIdle()
	s.wantEvicted(byAffinity, bySelector)
}

func TestDriftedPodWaitsForAMatchingNode(t *testing.T) {
	s := newScene(t)
	s.addNode("a", ssd)
	s.addNode("b", hdd)
	victim := s.pod("victim", "a", rig.RequireLabel("disk", "ssd"))
	r := s.run(policyOf(affinity))

	s.updateNode("a", hdd)
	r.awaitParked("NoRoom", 1)
	s.wantEvicted()

	s.updateNode("b", ssd)
	s.awaitMoved("victim", "a")
	s.wantEvicted(victim)
}

func TestLabelChangeMustLastForSettleTime(t *testing.T) {
	s := newScene(t)
	s.addNode("a", ssd)
	s.addNode("b", ssd)
	victim := s.pod("victim", "a", rig.RequireLabel("disk", "ssd"))
	s.run(policyOf(affinity.with("settleTime: 2s")))

	relabelled := s.updateNode("a", hdd)

	s.wantNoSooner(s.wantEvicted(victim)[0], relabelled, 2*time.Second)
}
