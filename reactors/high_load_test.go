package reactors_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

type readings = map[string][]float64

var optedIn = Annotated(cluster.EvictableAnnotation, "true")

// loaded is a cluster of the node "hot", with ten equal pods, and four cool ones.
type loaded struct{ *sim.Sim }

func newLoaded(t *testing.T, args string, options ...PodOption) loaded {
	s := sim.New(t, sim.Policy("ReduceHighLoadNode", args, ""))
	s.Apply(Node("hot"), Node("c1"), Node("c2"), Node("c3"), Node("c4"))
	for i := range 10 {
		s.Apply(Pod(fmt.Sprint("p", i), "hot", options...))
	}
	return loaded{s}
}

// poll reads 10% wherever others does not say.
func (l loaded) poll(cpu float64, others readings) {
	all := readings{"hot": {cpu, 10}, "c1": {10, 10}, "c2": {10, 10}, "c3": {10, 10}, "c4": {10, 10}}
	maps.Copy(all, others)
	maps.DeleteFunc(all, func(_ string, values []float64) bool { return values == nil })
	l.Clock.Step(15 * time.Second)
	l.Poll(all)
}

func TestHotNodeShedsOneBatchForEachCooldown(t *testing.T) {
	l := newLoaded(t, "", optedIn)
	l.poll(90, nil)
	l.ExpectEvicted()
	l.ExpectBlocked(sim.Blocked{"hot": rule.Measuring})

	l.poll(90, nil)
	l.ExpectEvicted("p0", "p1", "p2", "p3") // 9 points each: 90 to 54
	l.Delete(Pod("p0", "hot"), Pod("p1", "hot"), Pod("p2", "hot"), Pod("p3", "hot"))
	for range 20 {
		l.poll(95, nil)
		l.ExpectEvicted()
		l.ExpectBlocked(sim.Blocked{"hot": rule.Cooldown})
	}
	l.poll(96, nil)
	l.ExpectEvicted("p4", "p5", "p6") // 16 points each: 96 to 48
}

func TestTheCooldownStartsWhenTheVictimsHaveStopped(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1, metrics: [{name: cpu, target: 80}, {name: memory}]", optedIn)
	l.poll(85, nil)
	l.ExpectEvicted("p0")
	l.Clock.Step(30 * time.Minute)
	l.poll(85, nil)
	l.ExpectEvicted()

	l.Delete(Pod("p0", "hot"))
	l.Clock.Step(5 * time.Minute)
	l.poll(85, nil)
	l.ExpectEvicted("p1")

	l.Clock.Step(time.Hour) // p1 is stuck
	l.poll(85, nil)
	l.ExpectEvicted("p2")
}

func TestTheHotTaintDoesNotFlap(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1, steering: true")
	l.poll(81, nil)
	l.Settle()
	for _, hot := range [][]float64{{79, 10}, {81, 10}, nil, {81, 10}, {79, 10}} {
		if l.poll(0, readings{"hot": hot}); len(l.Settle()) > 0 || l.Roles()["hot"] != cluster.Hot {
			t.Fatalf("a reading of %v changes the taint", hot)
		}
	}
	l.Clock.Step(5 * time.Minute)
	expectRoles(t, l.Sim, nil)

	for _, cpu := range []float64{81, 79} {
		l.poll(cpu, nil)
		expectRoles(t, l.Sim, roles{"hot": cluster.Hot})
	}
	l.poll(70, nil)
	expectRoles(t, l.Sim, nil)
}

func TestANodeIsNotStrippedOfPodsThatHardlyLoadIt(t *testing.T) {
	for cpu, moves := range map[float64]bool{94: false, 82: true} {
		l := newLoaded(t, "sustainedPolls: 1, minNodesBelowTarget: 1, metrics: [{name: cpu}]", optedIn)
		l.Apply(Pod("agent", "hot", OwnedBy("apps/v1", "DaemonSet", "agent")))
		usage := map[string]cluster.Resources{Namespace + "/agent": {CPU: int64(cpu*40) - 250}}
		for i := range 10 {
			usage[fmt.Sprint(Namespace, "/p", i)] = cluster.Resources{CPU: 25}
		}
		l.Read(map[string]cluster.Reading{"hot": {Values: []float64{cpu}, Pods: usage}, "c1": {Values: []float64{10}}})
		if l.Settle(); len(l.Moves) > 0 != moves {
			t.Errorf("at %v%%, %d pods go", cpu, len(l.Moves))
		}
	}
}

func TestAQueryInPercentIsNotTakenForFractions(t *testing.T) {
	for value, moves := range map[float64]bool{0.9: true, 3: false} {
		s := sim.New(t, sim.Policy("LowNodeUtilization",
			"thresholds: {MetricResource: 30}, targetThresholds: {MetricResource: 70}, sustainedPolls: 1, metricsUtilization: {source: Prometheus, prometheus: {query: q}}", ""))
		s.Apply(Node("hot"), Node("cool"))
		for i := range 10 {
			s.Apply(Pod(fmt.Sprint("p", i), "hot"))
		}
		s.Poll(readings{"hot": {value}, "cool": {0.1}})
		if s.Settle(); len(s.Moves) > 0 != moves {
			t.Errorf("at %v, %d pods go", value, len(s.Moves))
		}
	}
}

func TestABatchOutlivesTheRefusalOfItsFirstPod(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1", optedIn)
	l.poll(85, nil)
	l.Decide()
	l.Answer(l.Requests()[0], evict.Reply{Outcome: evict.Refused, Reason: rule.Refused})
	l.ExpectEvicted("p1", "p2", "p3")
}

func TestAnImportantPodStaysWhileLesserOnesWaitTheirTurn(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1", optedIn, Priority(1000))
	for i := range 3 {
		l.Apply(Pod(fmt.Sprint("p", i), "hot", optedIn, Of("low")))
	}
	l.poll(90, nil)
	l.ExpectEvicted("p0", "p3") // four must go, and only three are of low priority
}

func TestAnArrivalOnAnUnmeasuredNodeIsForgotten(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1, metrics: [{name: cpu, target: 80}, {name: memory}]", optedIn)
	l.poll(85, nil)
	l.ExpectEvicted("p0")
	l.Apply(Node("unmeasured"), Pod("new", "unmeasured", Of("p0")))
	l.Clock.Step(time.Hour)
	l.poll(10, nil)
	l.Update(func(state *cluster.Store) {
		if arrivals := state.LoadSeries(l.LoadPollSpecs()[0].Name).Arrivals; len(arrivals) > 0 {
			t.Errorf("%d arrivals are still tracked", len(arrivals))
		}
	})
}

func TestBalancingGivesWayBetweenPods(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1", optedIn)
	l.Apply(Pod("p0", "hot"))
	l.Decide()
	l.poll(90, nil)
	for want := range 4 {
		if l.StepBriefly(); len(l.Requests()) != want {
			t.Fatalf("%d requests after slice %d", len(l.Requests()), want+1)
		}
	}
	l.ExpectEvicted("p1", "p2", "p3", "p4")
	l.ExpectBlocked(sim.Blocked{"hot": rule.Cooldown})
}

func TestLoadMustBeSustained(t *testing.T) {
	l := newLoaded(t, "", optedIn)
	for _, between := range []readings{{"hot": {80, 10}}, {"hot": nil}} {
		l.poll(90, nil)
		l.ExpectEvicted()
		l.poll(0, between)
		l.ExpectEvicted()
		l.ExpectBlocked(nil)
	}
}

func TestOnlyTheCrossedMetricIsBroughtToTarget(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1, metrics: [{name: cpu, target: 20}, {name: memory, target: 70}]", optedIn)
	l.poll(0, readings{"hot": {75, 85}})
	l.ExpectEvicted("p0", "p1")
}

func TestLowPriorityThenLargestGoFirst(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1", optedIn)
	l.Apply(Pod("p8", "hot", optedIn, Requests("cpu=600m")), Pod("p9", "hot", optedIn, Priority(-1)))
	l.poll(90, nil)
	l.ExpectEvicted("p9", "p8")
}

func TestDestinations(t *testing.T) {
	warm := []float64{55, 10}
	for name, tc := range map[string]struct {
		args   string
		others readings
		want   []string
	}{
		"too few nodes":                  {"minNodes: 6", nil, nil},
		"too few below target":           {"", readings{"c1": {60, 10}}, nil},
		"unknown is not below":           {"", readings{"c1": nil}, nil},
		"unknown is no destination":      {"minNodesBelowTarget: 0", readings{"c1": nil, "c2": nil, "c3": nil, "c4": nil}, nil},
		"unknown does no harm":           {"minNodesBelowTarget: 1", readings{"c1": warm, "c2": nil, "c3": nil, "c4": nil}, []string{"p0"}},
		"a full one in the landing does": {"minNodesBelowTarget: 1", readings{"c4": {75, 10}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLoaded(t, "sustainedPolls: 1, "+tc.args, optedIn)
			l.poll(90, tc.others)
			l.ExpectEvicted(tc.want...)
			if len(l.Parked()) == 0 {
				t.Error("no reason is given for the node that stays hot")
			}
		})
	}
}

// withOneDestination leaves only c1 beside the hot node.
func withOneDestination(t *testing.T, options ...NodeOption) loaded {
	l := newLoaded(t, "sustainedPolls: 1, minNodes: 2, minNodesBelowTarget: 1", optedIn)
	l.Delete(Node("c2"), Node("c3"), Node("c4"))
	l.Apply(Node("c1", options...))
	return l
}

func TestArrivalsFillADestination(t *testing.T) {
	l := withOneDestination(t)
	l.poll(90, readings{"c1": {55, 10}})
	l.ExpectEvicted("p0", "p1")
}

func TestLoadWeighsMoreOnASmallerNode(t *testing.T) {
	l := withOneDestination(t, Allocatable("cpu=1"))
	l.poll(90, nil)
	l.ExpectEvicted("p0") // 9 points here are 36 there
}

func TestLoadNeedsOptIn(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1")
	l.poll(90, nil)
	l.ExpectEvicted()
	l.Apply(Deployment("p7", 1, cluster.EvictableAnnotation, "true"))
	l.ExpectEvicted("p7")
}

func TestAPacedBatchGoesOnAndStopsAtTheTarget(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1", optedIn, Of("web"))
	l.poll(90, nil)
	for i := range 4 {
		l.ExpectEvicted(fmt.Sprint("p", i))
		l.poll(90, nil)
		l.ExpectEvicted()
		l.Apply(Pod(fmt.Sprint("new", i), "c1", Of("web")))
	}
	l.ExpectEvicted()
	l.ExpectBlocked(sim.Blocked{"hot": rule.Cooldown})
}

func TestOptionalMovesSpare(t *testing.T) {
	evict := Annotated(cluster.EvictAnnotation, "true")
	for name, spared := range map[string]PodOption{
		"a Job":             OwnedBy("batch/v1", "Job", "train"),
		"do-not-disrupt":    Annotated(cluster.DoNotDisruptAnnotation, "true"),
		"a quiet period":    Annotated(cluster.DoNotDisruptAnnotation, "48h"),
		"not safe to evict": Annotated(cluster.SafeToEvictAnnotation, "false"),
		"not Ready":         NotReady,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLoaded(t, "sustainedPolls: 1, requireMajorityReady: false")
			l.Apply(Pod("p0", "hot", optedIn, spared))
			l.poll(90, nil)
			l.ExpectEvicted()
			l.Apply(Pod("p0", "hot", optedIn, spared, evict))
			l.ExpectEvicted("p0")
		})
	}
}

func TestOptionalMovesWaitOutARollout(t *testing.T) {
	l := newLoaded(t, "sustainedPolls: 1")
	old := Pod("old", "c1", OfRevision("p0", "r0"))
	l.Apply(Deployment("p0", 2, cluster.EvictableAnnotation, "true"), old)
	l.poll(90, nil)
	l.ExpectEvicted()

	l.Delete(old) // one revision now, but a replica short
	l.ExpectEvicted()

	l.Apply(Pod("new", "c1", Of("p0")))
	l.ExpectEvicted("p0")
}

func TestAHotNodeStopsAtTheSlowStart(t *testing.T) {
	l := loaded{sim.New(t, sim.Policy("ReduceHighLoadNode", "sustainedPolls: 1", ""), sim.SlowStart)}
	l.Apply(Node("hot"), Node("c1"), Node("c2"), Node("c3"), Node("c4"))
	for i := range 10 {
		l.Apply(Pod(fmt.Sprint("p", i), "hot", optedIn))
	}
	l.poll(90, nil)
	l.ExpectEvicted("p0", "p1")
	l.ExpectBlocked(sim.Blocked{"hot": rule.NoVictim, "p2": rule.SlowStart})
}
