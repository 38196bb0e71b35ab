package guard_test

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

func TestATenthOfAWorkloadMovesAtOnce(t *testing.T) {
	for replicas, want := range map[int]int{1: 1, 10: 1, 11: 2, 30: 3} {
		s := tainted(t, "")
		s.ApplyPods(Replicas("web", replicas, "a"))
		s.Settle()
		if len(s.Moves) != want {
			t.Errorf("%d of %d replicas moved, want %d", len(s.Moves), replicas, want)
		}
	}
}

func TestASlotIsHeldUntilTheReplacementIsReady(t *testing.T) {
	s := tainted(t, "")
	pods := Replicas("web", 3, "a")
	s.Apply(Deployment("web", 3))
	s.ApplyPods(pods)
	s.ExpectEvicted("web-0")

	broken := Pod("broken", "b", Of("web"), NotReady)
	s.Delete(pods[0])
	s.Apply(broken)
	s.Clock.Step(24 * time.Hour)
	s.ExpectEvicted()
	s.Delete(broken)
	s.Clock.Step(24 * time.Hour)
	s.ExpectEvicted()
	s.ExpectBlocked(sim.Blocked{"web-1": rule.Stuck, "web-2": rule.Stuck})

	s.Apply(Pod("new", "b", Of("web")))
	s.ExpectEvicted("web-1")

	s.Apply(Deployment("web", 2)) // the replacement is no longer wanted
	s.ExpectEvicted("web-2")
}

func TestAWorkloadOfUnknownSizeThatShrinksFreesItsSlot(t *testing.T) {
	s := tainted(t, "")
	s.ApplyPods(Replicas("web", 2, "a"))
	s.ExpectEvicted("web-0")
	s.Clock.Step(time.Hour) // it may be failing a quota
	s.ExpectEvicted()

	replacement := Pod("new", "", Of("web"))
	s.Apply(replacement)
	s.Delete(replacement)
	s.ExpectEvicted()
	s.Clock.Step(time.Minute)
	s.ExpectEvicted("web-1")
}

func TestUnreadyPodsHaveTheirOwnAllowance(t *testing.T) {
	s := tainted(t, "")
	s.ApplyPods(Replicas("web", 2, "a"))
	s.Apply(Pod("sick-0", "a", Of("web"), NotReady), Pod("sick-1", "a", Of("web"), NotReady))
	s.ExpectEvicted("sick-0", "web-0")
}

func TestMovingAReplacementKeepsTheFirstSlot(t *testing.T) {
	s := tainted(t, "")
	s.Apply(Node("c"), Deployment("web", 2))
	s.ApplyPods(Replicas("web", 2, "a"))
	s.ExpectEvicted("web-0")
	s.Apply(Pod("second", "b", Of("web"), NotReady), Node("b", Taint("retire")))
	s.ExpectEvicted("second")
	s.Apply(Pod("third", "c", Of("web")))
	s.ExpectEvicted("web-1")
}

func TestEvictionsCountAgainstAPDBBeforeItsStatusDoes(t *testing.T) {
	shared := func(allowed int32, disrupted ...string) *policyv1.PodDisruptionBudget {
		budget := Budget("all", allowed)
		budget.Spec.Selector = &metav1.LabelSelector{}
		budget.Status.DisruptedPods = map[string]metav1.Time{}
		for _, name := range disrupted {
			budget.Status.DisruptedPods[name] = metav1.Time{}
		}
		return budget
	}
	s := tainted(t, "")
	s.Apply(shared(2), Pod("p0", "a"), Pod("p1", "a"), Pod("p2", "a"), Pod("p3", "a"))
	s.Decide()
	s.Apply(shared(1, "p0"))
	s.ExpectEvicted("p0", "p1")
	s.Apply(shared(0, "p0", "p1"))
	s.ExpectEvicted()
	s.Apply(shared(1))
	s.ExpectEvicted("p2")
}

func TestWhenAPDBApplies(t *testing.T) {
	stale, second, always, healthy := Budget("web", 1), Budget("web", 1), Budget("web", 0), Budget("web", 0)
	stale.Generation, second.Name = 1, "second"
	always.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	healthy.Status.CurrentHealthy, healthy.Status.DesiredHealthy = 2, 2
	type budgets = []*policyv1.PodDisruptionBudget
	for name, tc := range map[string]struct {
		budgets budgets
		pod     PodOption
		moves   bool
	}{
		"stale":                     {budgets{stale}, Of("web"), false},
		"two":                       {budgets{Budget("web", 1), second}, Of("web"), false},
		"pending":                   {budgets{Budget("web", 0), second}, Phase(v1.PodPending), true},
		"unready":                   {budgets{Budget("web", 0)}, NotReady, false},
		"unready, always allowed":   {budgets{always}, NotReady, true},
		"unready, the rest healthy": {budgets{healthy}, NotReady, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := tainted(t, "")
			for _, budget := range tc.budgets {
				s.Apply(budget)
			}
			s.Apply(Pod("web", "a", tc.pod))
			if s.Settle(); (len(s.Moves) == 1) != tc.moves {
				t.Errorf("%d moves; blocked: %v", len(s.Moves), s.Details())
			}
		})
	}
}

func TestLimitsSlide(t *testing.T) {
	for _, limit := range []string{"maxNoOfPodsToEvictTotal", "maxNoOfPodsToEvictPerNode", "maxNoOfPodsToEvictPerNamespace"} {
		t.Run(limit, func(t *testing.T) {
			s := tainted(t, "", limit+": 2")
			s.Apply(Pod("p0", "a"))
			s.ExpectEvicted("p0")
			s.Clock.Step(time.Minute)
			s.Apply(Pod("p1", "a"), Pod("p2", "a", Priority(1)), Pod("p3", "a"))
			s.ExpectEvicted("p1")
			s.Clock.Step(sim.Window - time.Minute - time.Second)
			s.ExpectEvicted()
			s.Clock.Step(time.Second)
			s.ExpectEvicted("p3")
			s.Clock.Step(time.Minute)
			s.ExpectEvicted("p2")
		})
	}
}

func TestLimitsCountApartAndZeroAllowsNone(t *testing.T) {
	s := tainted(t, "", "maxNoOfPodsToEvictPerNamespace: 1")
	s.Apply(Pod("p0", "a"), Pod("p1", "a"), Pod("p2", "a", In("other")))
	s.ExpectEvicted("p0", "p2")

	s = tainted(t, "", "maxNoOfPodsToEvictTotal: 0")
	s.Apply(Pod("p0", "a"))
	s.ExpectEvicted()
	s.ExpectBlocked(sim.Blocked{"p0": rule.Limit})
}

func TestARefusalBacksOffAndFreesWhatTheMoveHeld(t *testing.T) {
	s := tainted(t, "", "maxNoOfPodsToEvictTotal: 1")
	s.Apply(Pod("p0", "a"))
	for _, tc := range []struct{ asked, want time.Duration }{{0, time.Second}, {0, 2 * time.Second}, {time.Minute, time.Minute}, {0, 8 * time.Second}} {
		s.Decide()
		s.Answer(s.Requests()[0], evict.Reply{Outcome: evict.Refused, Reason: rule.Throttled, RetryAfter: tc.asked})
		s.Clock.Step(tc.want - time.Millisecond)
		s.ExpectEvicted()
		s.ExpectBlocked(sim.Blocked{"p0": rule.Throttled})
		s.Clock.Step(time.Millisecond)
	}
	s.Apply(Pod("p1", "a"))
	s.Decide()
	s.Answer(s.Requests()[0], evict.Reply{Outcome: evict.Refused, Reason: rule.Refused})
	s.ExpectEvicted("p1")
}

func TestAPDBsRefusalEndsWithItsNextVersion(t *testing.T) {
	s := tainted(t, "")
	s.Apply(Budget("web", 1), Pod("web", "a"))
	s.Decide()
	s.Answer(s.Requests()[0], evict.Reply{Outcome: evict.Refused, Reason: rule.DisruptionBudget, RetryAfter: 10 * time.Second})
	s.ExpectEvicted()
	s.Apply(Budget("web", 1))
	s.ExpectEvicted("web")
}

func TestMovesReserveTheirRoom(t *testing.T) {
	for name, options := range map[string][]sim.Option{"real": nil, "dry run": {sim.DryRun}} {
		t.Run(name, func(t *testing.T) {
			s := sim.New(t, sim.Policy("RemovePodsViolatingNodeTaints", "", "nodeFit: true"), options...)
			s.Apply(Node("a", Taint("retire"), Allocatable("cpu=9")), Node("b"))
			for i := range 3 {
				s.Apply(Pod(fmt.Sprint("p", i), "a", Requests("cpu=3")))
			}
			s.ExpectEvicted("p0")
			s.Apply(Node("c"), Node("d"))
			s.ExpectEvicted("p1", "p2")
		})
	}
}

func TestADryRunReportsWhatIsStillDueEveryFiveMinutes(t *testing.T) {
	s := sim.New(t, sim.Policy("RemovePodsViolatingNodeTaints", "", "requireMajorityReady: true"), sim.DryRun)
	s.Apply(Node("a", Taint("retire")), Node("b"), Budget("web", 1))
	pods := Replicas("web", 3, "a")
	s.ApplyPods(pods)
	s.ExpectEvicted("web-0", "web-1", "web-2")
	s.Delete(pods[1])
	s.Clock.Step(5 * time.Minute)
	s.ExpectEvicted("web-0", "web-2")
}

func TestWithoutNodeFitOnePodWithNowhereToGoGoes(t *testing.T) {
	s := tainted(t, "")
	gpu := NodeLabels("pool=gpu")
	s.Apply(Node("a", Taint("retire"), NodeLabels("pool=cpu")), Node("b", Taint("retire"), gpu),
		Pod("p0", "a", Selecting("pool=cpu")), Pod("p1", "a"), Pod("train", "b", Selecting("pool=gpu")))
	s.ExpectEvicted("p0", "train")
	s.Apply(Pod("scout", "", Of("p0")), Pod("train-scout", "", Of("train")))
	s.ExpectEvicted()
	s.ExpectBlocked(sim.Blocked{"p1": rule.AwaitingCapacity})

	s.Apply(Node("c"))
	s.ExpectEvicted("p1")
}

func TestARefusedMoveHandsOnTheReplacementItTook(t *testing.T) {
	s := tainted(t, "")
	s.ApplyPods(Replicas("web", 3, "a"))
	s.Apply(Pod("web-0", "a", Of("web"), NotReady))
	s.Decide()
	sick, healthy := s.Requests()[0], s.Requests()[1]
	s.Answer(healthy, evict.Reply{Outcome: evict.Done})
	s.Apply(Pod("new", "b", Of("web")))
	s.Answer(sick, evict.Reply{Outcome: evict.Refused, Reason: rule.Refused})
	s.ExpectEvicted("web-1", "web-2")
}

func TestAWorkloadWithOnlyFinishedPodsGivesUpItsRoom(t *testing.T) {
	s := tainted(t, "nodeFit: true")
	workflow := OwnedBy("example.com/v1", "Workflow", "run")
	step := Pod("step-2", "a", workflow, Requests("cpu=3"))
	s.Apply(Pod("step-1", "b", workflow, Phase(v1.PodSucceeded)), step)
	s.ExpectEvicted("step-2")
	s.Delete(step)
	s.Apply(Pod("web", "a", Requests("cpu=2")))
	s.ExpectEvicted()
	s.Clock.Step(time.Minute)
	s.ExpectEvicted("web")
}

func TestASlotPassesToTheSuccessorOfALostReplacement(t *testing.T) {
	s := tainted(t, "")
	s.ApplyPods(Replicas("web", 2, "a"))
	s.ExpectEvicted("web-0")
	s.Apply(Pod("first", "b", Of("web"), NotReady), Pod("second", "b", OfRevision("web", "r2"), NotReady))
	s.Delete(Pod("first", "b"))
	s.Clock.Step(time.Hour)
	s.ExpectEvicted()
}
