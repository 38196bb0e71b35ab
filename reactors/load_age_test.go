package reactors_test

import (
	"testing"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

func TestAResumedLoadRuleActsOnlyOnAFreshReading(t *testing.T) {
	const args = "highThresholds: {cpu: 75}, anomalyCondition: {consecutiveAbnormalities: 1}"
	for pause, wantBeforePoll := range map[time.Duration][]string{time.Minute: {"p1"}, 5 * time.Hour: nil} {
		t.Run(pause.String(), func(t *testing.T) {
			s, poll := measured(t, args)
			poll(90)
			s.Reload(sim.Policy("LowNodeLoad", args+", paused: true", ""))
			s.ExpectEvicted()

			s.Clock.Step(pause)
			s.Reload(sim.Policy("LowNodeLoad", args, ""))
			s.ExpectEvicted(wantBeforePoll...)

			if wantBeforePoll == nil {
				poll(90)
				s.ExpectEvicted("p1")
			}
		})
	}
}

func TestAWaitingMoveDoesNotGoOnAReadingThatHasExpired(t *testing.T) {
	for hang, want := range map[time.Duration][]string{time.Minute: {"p7"}, 10 * time.Minute: nil} {
		t.Run(hang.String(), func(t *testing.T) {
			l := newLoaded(t, "sustainedPolls: 1")
			l.poll(90, nil)
			l.ExpectEvicted()

			l.Clock.Step(hang)
			l.Apply(Deployment("p7", 1, cluster.EvictableAnnotation, "true"))

			l.ExpectEvicted(want...)
		})
	}
}

func TestANodeWithAnExpiredReadingIsNoDestination(t *testing.T) {
	for age, want := range map[time.Duration][]string{0: {"p7"}, 150 * time.Second: nil} {
		t.Run(age.String(), func(t *testing.T) {
			l := newLoaded(t, "sustainedPolls: 1, minNodes: 2, minNodesBelowTarget: 0")
			l.Delete(Node("c2"), Node("c3"), Node("c4"))
			l.Read(map[string]cluster.Reading{
				"hot": {Values: []float64{90, 10}, SampledAt: l.Clock.Now()},
				"c1":  {Values: []float64{10, 10}, SampledAt: l.Clock.Now().Add(-age)},
			})
			l.ExpectEvicted()

			l.Clock.Step(time.Minute)
			l.Apply(Deployment("p7", 1, cluster.EvictableAnnotation, "true"))

			l.ExpectEvicted(want...)
		})
	}
}

func TestAGapBetweenPollsEndsAHotStreak(t *testing.T) {
	for name, tc := range map[string]struct {
		args      string
		gap       time.Duration
		continues bool
	}{
		"a slow poll":            {"", time.Minute, true},
		"hours with no poll":     {"", 5 * time.Hour, false},
		"a long interval, as is": {"pollInterval: 10m", 10 * time.Minute, true},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLoaded(t, tc.args, optedIn)
			l.poll(90, nil)
			l.ExpectEvicted()
			l.Clock.Step(tc.gap)
			l.ExpectEvicted()

			l.poll(90, nil)
			if !tc.continues {
				l.ExpectEvicted()
				l.ExpectBlocked(sim.Blocked{"hot": rule.Measuring})
				l.poll(90, nil)
			}
			l.ExpectEvicted("p0", "p1", "p2", "p3")
		})
	}
}

func TestAPollThatOutlastsItsSamplesIsNotCounted(t *testing.T) {
	l := newLoaded(t, "", optedIn)
	l.Read(map[string]cluster.Reading{"hot": {Values: []float64{90, 10}, SampledAt: l.Clock.Now().Add(-4 * time.Minute)}})
	l.poll(90, nil)
	l.ExpectEvicted()
	l.ExpectBlocked(sim.Blocked{"hot": rule.Measuring})
}

func TestTheHotTaintIsLiftedWhenNoPollComes(t *testing.T) {
	for name, options := range map[string][]PodOption{"no pod has moved": nil, "a batch has moved": {optedIn}} {
		t.Run(name, func(t *testing.T) {
			l := newLoaded(t, "sustainedPolls: 1, steering: true", options...)
			l.poll(90, nil)
			expectRoles(t, l.Sim, roles{"hot": cluster.Hot})

			l.Clock.Step(4 * time.Minute)
			expectRoles(t, l.Sim, roles{"hot": cluster.Hot})

			l.Clock.Step(2 * time.Minute)
			expectRoles(t, l.Sim, nil)
		})
	}
}
