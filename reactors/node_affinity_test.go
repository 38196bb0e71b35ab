package reactors_test

import (
	"testing"
	"time"

	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

const (
	affinityRule = "RemovePodsViolatingNodeAffinity"
	requiredType = "nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]"
)

var requiringSSD = Requiring("disk=ssd")

func TestAffinityDrift(t *testing.T) {
	ssd := NodeLabels("disk=ssd")
	for name, wantsSSD := range map[string]PodOption{"affinity": requiringSSD, "nodeSelector": Selecting("disk=ssd")} {
		t.Run(name, func(t *testing.T) {
			s := sim.New(t, sim.Policy(affinityRule, requiredType, ""))
			s.Apply(Node("a", ssd), Node("b"), Pod("db", "a", wantsSSD), Pod("web", "a"))
			s.ExpectEvicted()
			s.ExpectBlocked(nil)

			// The rule needs somewhere to go even without nodeFit.
			s.Apply(Node("a"))
			s.ExpectEvicted()
			s.ExpectBlocked(sim.Blocked{"db": rule.NoRoom})

			s.Apply(Node("b", ssd))
			s.ExpectEvicted("db")
		})
	}
}

func TestLabelChangeMustSettle(t *testing.T) {
	s := sim.New(t, sim.Policy(affinityRule, requiredType+", settleTime: 1m", ""))
	s.Apply(Node("a", NodeLabels("disk=ssd")), Node("b", NodeLabels("disk=ssd")), Pod("db", "a", requiringSSD))
	s.Clock.Step(time.Hour)

	s.Apply(Node("a"))
	s.Clock.Step(59 * time.Second)
	s.Apply(Node("a", NodeLabels("unrelated=change")))
	s.ExpectEvicted()
	s.Clock.Step(time.Second)
	s.ExpectEvicted("db")
}
