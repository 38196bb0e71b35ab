package guard_test

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

// fleet has lone replicas that would all rather be on node "better", or have to leave node "retired".
type fleet struct {
	*sim.Sim
	t *testing.T
	// answered is how many of the moves have had their replacement created.
	answered int
}

func newFleet(t *testing.T) *fleet { return newFleetWith(t, "RemovePodsViolatingNodeTaints", "", "") }

// newFleetWith enables another rule beside preferred node affinity.
func newFleetWith(t *testing.T, plugin, args, evictorArgs string) *fleet {
	policy := fmt.Sprintf(`apiVersion: descheduler/v1alpha2
profiles:
- name: test
  pluginConfig:
  - {name: RemovePodsViolatingNodeAffinity, args: {nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]}}
  - {name: %s, args: {%s}}
  - {name: DefaultEvictor, args: {%s}}
  plugins: {deschedule: {enabled: [RemovePodsViolatingNodeAffinity, %[1]s]}}
`, plugin, args, evictorArgs)
	f := &fleet{Sim: sim.New(t, policy, sim.SlowStart), t: t}
	f.Apply(fleetNodes()...)
	return f
}

func fleetNodes() []runtime.Object {
	big := Allocatable("cpu=100,pods=500")
	return []runtime.Object{Node("plain", big), Node("better", big, NodeLabels("disk=ssd")), Node("retired", big, Taint("retire"))}
}

func (f *fleet) add(count int, prefix, node string, options ...PodOption) {
	for i := range count {
		name := fmt.Sprintf("%s%03d", prefix, i)
		f.Apply(Deployment(name, 1), Pod(name, node, options...))
	}
}

func (f *fleet) addOptional(count int, prefix string) {
	f.add(count, prefix, "plain", Preferring(5, "disk=ssd"))
}

func (f *fleet) replacementOf(move moves.Record, options ...PodOption) *v1.Pod {
	app := move.Victim.Labels.Get("app")
	pod := Pod(app+"-new", "better", append(options, Of(app))...)
	pod.CreationTimestamp = metav1.NewTime(move.Started)
	return pod
}

// answer creates the replacements that are due, and returns how many there were.
func (f *fleet) answer(options ...PodOption) int {
	f.Settle()
	due := f.Moves[f.answered:]
	f.answered = len(f.Moves)
	for _, move := range due {
		f.Delete(f.Pod(move.Victim.Name()))
		f.Apply(f.replacementOf(move, options...))
	}
	return len(due)
}

// answerAll creates Ready replacements until no further move begins.
func (f *fleet) answerAll() {
	for {
		answered := f.answer()
		if answered == 0 {
			return
		}
	}
}

// neverStart lets time pass in which no replacement gets Ready.
func (f *fleet) neverStart(length time.Duration) {
	for range length / time.Minute {
		f.answer(NotReady)
		f.Clock.Step(time.Minute)
	}
	f.answer(NotReady)
}

func (f *fleet) wantMoves(want int) {
	f.t.Helper()
	f.Settle()
	if len(f.Moves) != want {
		f.t.Fatalf("%d pods were evicted, want %d; blocked: %v", len(f.Moves), want, f.Status().Parked)
	}
}

func TestOptionalMovesSpeedUpAsReplacementsStart(t *testing.T) {
	f := newFleet(t)
	f.addOptional(200, "app")
	for _, want := range []int{2, 4, 8, 16, 32, 32} {
		if got := f.answer(); got != want {
			t.Fatalf("%d moves went at once, want %d", got, want)
		}
	}
}

func TestWithoutSlowStartAllGoAtOnceUntilReplacementsStall(t *testing.T) {
	f := newFleetWith(t, "RemovePodsViolatingNodeTaints", "", "skipEvictionGates: [SlowStart]")
	f.addOptional(40, "early")
	f.wantMoves(40)
	f.neverStart(6 * time.Minute)
	f.addOptional(5, "late")
	f.wantMoves(40)
}

func TestOptionalMovesStartSlowlyAgainAfterAPause(t *testing.T) {
	f := newFleet(t)
	f.addOptional(14, "early")
	f.answerAll()
	f.Clock.Step(time.Minute)
	f.addOptional(20, "late")
	f.wantMoves(14 + 2)
}

func TestARegistryOutageTakesThreeServicesDown(t *testing.T) {
	f := newFleet(t)
	f.addOptional(20, "app")
	f.neverStart(9 * time.Minute)
	f.wantMoves(2)
	f.neverStart(5 * time.Hour)
	f.wantMoves(3)
	if status := f.Status(); !status.Halted || status.Parked[rule.ReplacementsStuck] != 17 {
		t.Fatalf("halted = %t, and the blocked moves are %v", status.Halted, status.Parked)
	}

	for _, move := range f.Moves {
		f.Apply(f.replacementOf(move))
	}
	f.answerAll()
	f.wantMoves(20)
}

func TestOneFailureToStartClosesTheWindow(t *testing.T) {
	f := newFleet(t)
	f.addOptional(50, "app")
	f.answer()
	f.answer()
	f.answer(Waiting("ImagePullBackOff"))
	f.wantMoves(2 + 4 + 8)
	if allowed := f.Status().OptionalMoves; allowed != 2 {
		t.Errorf("%d optional moves are allowed", allowed)
	}
}

func TestAHealthyClusterClearsANodeAtOnce(t *testing.T) {
	f := newFleet(t)
	f.add(100, "app", "retired")
	f.wantMoves(100)
}

func TestRequiredMovesAreHeldOnceSeveralWorkloadsAreStuck(t *testing.T) {
	for stuck, held := range map[int]bool{2: false, 3: true} {
		f := newFleet(t)
		f.add(stuck, "broken", "retired")
		f.answer(Waiting("ErrImagePull"))
		f.add(1, "ready", "retired")
		f.add(1, "unready", "retired", NotReady)
		if !held {
			f.wantMoves(stuck + 2)
			continue
		}
		f.wantMoves(stuck + 1)
		f.ExpectBlocked(sim.Blocked{"ready000": rule.ReplacementsStuck})

		f.answer()
		f.wantMoves(stuck + 2)
	}
}

func TestPodsThatWereBrokenAlreadyHoldNothing(t *testing.T) {
	f := newFleet(t)
	f.add(5, "broken", "retired", NotReady)
	f.neverStart(time.Hour)
	f.add(1, "ready", "retired")
	f.addOptional(2, "app")
	f.wantMoves(5 + 1 + 2)
}

func TestATrialThatLandsWritesOffTheBrokenWorkloads(t *testing.T) {
	f := newFleet(t)
	f.add(3, "broken", "retired")
	f.neverStart(6 * time.Minute)
	f.addOptional(10, "app")
	f.Apply(Deployment("web", 2), Pod("web-0", "retired", Of("web")), Pod("web-1", "plain", Of("web")))
	f.wantMoves(3)

	// Only a pod whose service stays up may be the trial so soon.
	f.Clock.Step(4 * time.Minute)
	f.wantMoves(4)
	if trial := f.Moves[3].Victim.Name(); trial != "web-0" {
		t.Fatalf("the trial is %s", trial)
	}
	f.answerAll()
	f.wantMoves(4 + 10)
}

func TestEvenLoneReplicasGetATrialInTheEnd(t *testing.T) {
	f := newFleet(t)
	f.add(3, "broken", "retired")
	f.neverStart(6 * time.Minute)
	f.add(5, "app", "retired")
	f.Clock.Step(6 * time.Hour)
	f.wantMoves(4)
	f.answer()
	f.wantMoves(8)
}

func TestTheBrakeOutlastsARestart(t *testing.T) {
	f := newFleet(t)
	f.add(3, "broken", "retired")
	f.neverStart(6 * time.Minute)
	objects := append(fleetNodes(), Pod("web", "retired"))
	for _, move := range f.Moves {
		objects = append(objects, Deployment(move.Victim.Name(), 1), f.replacementOf(move, NotReady))
	}
	f.Restart(f.Save(true), objects...)
	f.wantMoves(3)
	f.ExpectBlocked(sim.Blocked{"web": rule.ReplacementsStuck})
}

func TestClearingAwayStuckReplacementsKeepsTheBrakeOn(t *testing.T) {
	for _, state := range []string{"ImagePullBackOff", "ContainerCreating"} {
		f := newFleetWith(t, "PodLifeTime", "maxPodLifeTimeSeconds: 120, states: ["+state+"]", "")
		f.addOptional(20, "app")
		down := sets.New[string]()
		for minute := range 2 * 60 {
			f.Settle()
			for _, move := range f.Moves[f.answered:] {
				app := move.Victim.Labels.Get("app")
				down.Insert(app)
				f.Delete(f.Pod(move.Victim.Name()))
				pod := Pod(fmt.Sprint(app, "-", minute), "better", Of(app), Waiting(state))
				pod.CreationTimestamp = metav1.NewTime(f.Clock.Now())
				f.Apply(pod)
			}
			f.answered = len(f.Moves)
			f.Clock.Step(time.Minute)
		}
		if down.Len() != 3 {
			t.Errorf("with pods in %s, %d services went down, want two and one trial", state, down.Len())
		}
	}
}

func TestAnOperatorThatIsDownLosesThreeServices(t *testing.T) {
	f := newFleet(t)
	for i := range 20 {
		name := fmt.Sprint("db", i)
		f.Apply(Pod(name, "plain", Preferring(5, "disk=ssd"), OwnedBy("example.com/v1", "Database", name)))
	}
	for range 60 {
		f.Settle()
		for _, move := range f.Moves[f.answered:] {
			f.Delete(f.Pod(move.Victim.Name()))
		}
		f.answered = len(f.Moves)
		f.Clock.Step(time.Minute)
	}
	f.wantMoves(3)
}

func TestMovesWithoutATimeoutGetATrialToo(t *testing.T) {
	f := newFleetWith(t, "RemovePodsViolatingNodeTaints", "", "defaultJobTTL: 0s")
	f.addOptional(10, "app")
	f.neverStart(9 * time.Minute)
	f.wantMoves(2)
	f.Clock.Step(time.Minute)
	f.answerAll()
	f.wantMoves(10)
}

func TestALongGracePeriodIsNoStall(t *testing.T) {
	f := newFleet(t)
	slowToStop := func(pod *v1.Pod) { pod.Spec.TerminationGracePeriodSeconds = new(int64(1800)) }
	for _, name := range []string{"kafka", "zookeeper", "postgres"} {
		f.Apply(StatefulSet(name, 1), Member(name, 0, "retired", slowToStop))
	}
	f.wantMoves(3)
	f.Clock.Step(30 * time.Minute)
	f.add(1, "web", "retired")
	f.wantMoves(4)

	f.Clock.Step(5 * time.Minute)
	f.Settle()
	if !f.Status().Halted {
		t.Error("the replacements are overdue, and required moves are not held")
	}
}

func TestTheBrakeLeavesNoNodeBeingEmptied(t *testing.T) {
	f := &fleet{Sim: sim.New(t, sim.Policy("Consolidate", "settleTime: 0s", ""), sim.SlowStart), t: t}
	f.Apply(Node("better"), Pod("big", "better", Requests("cpu=2500m")), Node("x"), Node("y"))
	f.add(4, "x", "x")
	f.add(4, "y", "y")
	for range 60 {
		f.RunUntilIdle()
		f.answer(Waiting("ImagePullBackOff"))
		f.Clock.Step(time.Minute)
	}
	f.RunUntilIdle()
	f.wantMoves(3)
	if roles := f.Roles(); len(roles) > 0 {
		t.Errorf("nodes are still tainted: %v", roles)
	}
}
