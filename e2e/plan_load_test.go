package e2e

import (
	"testing"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// At this evictQPS the second move comes 1,000 s after the first on the plan's own clock, which
// is long after a real reading would have expired.
func TestAPlanKeepsItsLoadReadingWhileItsTimePasses(t *testing.T) {
	s := newLoadScene(t, "hot")
	// Each of the five is 18 points of the 90, so two must go to get under 60.
	s.pods(5, "web", "hot", fifth, optIn)
	s.setLoad(rig.Load("hot", 90, 10))
	config := s.flagFile("config", policy{evictor: "evictQPS: 0.001, evictBurst: 1", rules: []rule{load}}.String())

	planned := s.plan(s.account(readOnly), "", config, prometheusFlag())

	if len(planned.Moves) != 2 {
		t.Errorf("want 2 moves, got %+v", planned)
	}
}
