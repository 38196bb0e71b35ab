package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

func TestTaintMovesOnlyIntolerantPods(t *testing.T) {
	s := newScene(t, "a", "b")
	victim := s.pod("victim", "a")
	s.pod("tolerant", "a", rig.Tolerate(retire))
	s.pod("elsewhere", "b")
	r := s.run(policyOf(taints))

	s.retire("a")

	s.awaitMoved("victim", "a")
	r.awaitIdle()
	s.wantEvicted(victim)
}

func TestExcludedTaintMovesNothing(t *testing.T) {
	s := newScene(t, "a", "b", "c")
	s.replicas("web", []string{"a", "b", "c"})
	second := s.webPodOn("b")
	r := s.run(policyOf(taints.with("excludedTaints: [deschedule=not-allow]")))

	s.updateNode("a", rig.Taint("deschedule", "not-allow"))
	s.updateNode("b", rig.Taint("deschedule", "allow"))

	s.awaitMoved("web", "b")
	r.awaitIdle()
	s.wantEvicted(second)
}

func TestViolationFromBeforeTheStartIsHandled(t *testing.T) {
	s := newScene(t, "tainted", "healthy")
	s.addNode("relabelled", ssd)
	s.addNode("spare", ssd)
	intolerant := s.pod("intolerant", "tainted")
	misplaced := s.pod("misplaced", "relabelled", rig.RequireLabel("disk", "ssd"))
	crashing := s.pod("crashing", "healthy")
	s.retire("tainted")
	s.updateNode("relabelled", hdd)
	s.restart(crashing, 5, time.Now())

	s.run(policyOf(taints, affinity, rule{restartsRule, "podRestartThreshold: 5"}))

	s.wantEvicted(intolerant, misplaced, crashing)
}

func TestSystemTaintsAreNotADrain(t *testing.T) {
	for name, mark := range map[string]rig.NodeOption{
		"cordon":        rig.Cordon(),
		"agent restart": rig.Taint("node.cilium.io/agent-not-ready", ""),
	} {
		t.Run(name, func(t *testing.T) {
			marked := []string{"a", "b", "c", "d"}
			s := newScene(t, slices.Concat(marked, []string{"retiring", "spare"})...)
			for _, node := range marked {
				s.pod("on-"+node, node)
			}
			controls := s.pods(2, "control", "retiring")
			r := s.run(policyOf(taints))

			for _, node := range marked {
				s.updateNode(node, mark)
			}
			s.retire("retiring")

			s.awaitMoved("control0", "retiring")
			s.awaitMoved("control1", "retiring")
			r.awaitIdle()
			s.wantEvicted(controls...)
		})
	}
}

func TestSystemTaintCountsOnceNamed(t *testing.T) {
	s := newScene(t, "a", "b")
	victim := s.pod("victim", "a")
	s.run(policyOf(taints.with("includedSystemTaints: [node.kubernetes.io/unschedulable]")))

	s.updateNode("a", rig.Cordon())

	s.wantEvicted(victim)
}

func TestTaintMustLastForSettleTime(t *testing.T) {
	s := newScene(t, "a", "b")
	victim := s.pod("victim", "a")
	s.run(policyOf(taints.with("settleTime: 2s")))

	tainted := s.retire("a")

	s.wantNoSooner(s.wantEvicted(victim)[0], tainted, 2*time.Second)
}

func TestTaintLiftedWithinSettleTimeIsForgotten(t *testing.T) {
	s := newScene(t, "a", "b")
	s.pod("bystander", "a")
	r := s.run(policyOf(taints.with("settleTime: 1h")))

	s.retire("a")
	r.awaitParked("Settling", 1)
	s.updateNode("a", rig.Untaint(retire))

	r.awaitParked("Settling", 0)
	s.wantEvicted()
}
