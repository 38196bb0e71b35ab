package reactors_test

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/engine"
	"github.com/reflex-descheduler/reflex/internal/report"
	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

var balancersOfRebalance = []string{"RemoveDuplicates", "RemovePodsViolatingTopologySpreadConstraint", "EvenPodCount"}

// blockedPods collects the pods that would get a MoveBlocked Event.
type blockedPods struct {
	report.Silent
	keys sets.Set[string]
}

func (b blockedPods) Parked(parked rule.Parked) { b.keys.Insert(parked.Pod.Key) }

func (b blockedPods) listen(config *engine.Config) { config.Reporter = b }

func softSpreadArgs(name string) string {
	if name == "RemovePodsViolatingTopologySpreadConstraint" {
		return "constraints: [ScheduleAnyway]"
	}
	return ""
}

// layWide puts 2,000 replicas on 90 nodes, and adds ten empty nodes with the options.
func layWide(s *sim.Sim, options ...NodeOption) {
	for i := range 100 {
		if i < 90 {
			s.Apply(Node(fmt.Sprint("n", i)))
		} else {
			s.Apply(Node(fmt.Sprint("n", i), options...))
		}
	}
	for i := range 2000 {
		s.Apply(Pod(fmt.Sprint("web-", i), fmt.Sprint("n", i%90), Of("web"), Spreading(Host, 1, "app=web", Softly)))
	}
}

func TestABalancerParksFewOfManyReplicas(t *testing.T) {
	for _, tc := range []struct {
		reason rule.Reason
		lay    func(*sim.Sim)
		want   int
	}{
		{rule.BadLanding, func(s *sim.Sim) { layWide(s, Taint("spot:PreferNoSchedule")) }, 8},
		{rule.NoRoom, func(s *sim.Sim) { layWide(s, Allocatable("cpu=10m")) }, 8},
		{rule.DisruptionBudget, func(s *sim.Sim) {
			layWide(s)
			s.Apply(Budget("web", 0))
		}, 2},
	} {
		for _, name := range balancersOfRebalance {
			t.Run(fmt.Sprint(name, " ", tc.reason), func(t *testing.T) {
				blocked := blockedPods{keys: sets.New[string]()}
				s := sim.New(t, sim.Policy(name, softSpreadArgs(name), ""), blocked.listen)
				tc.lay(s)
				s.RunUntilIdle()
				// Other pods come and go, and each has the rule decide again.
				for i := range 10 {
					job := Pod(fmt.Sprint("job-", i), "n89", Requests("cpu=1m"))
					s.Apply(job)
					s.Clock.Step(time.Second)
					s.Delete(job)
					s.RunUntilIdle()
				}
				parked := s.Parked()
				if len(parked) != tc.want || parked[0].Block.Reason != tc.reason {
					t.Errorf("parked are %v, want %d as %v", s.Details(), tc.want, tc.reason)
				}
				if blocked.keys.Len() > tc.want {
					t.Errorf("%d pods were reported as blocked, want %d", blocked.keys.Len(), tc.want)
				}
			})
		}
	}
}

func TestEvenPodCountStopsAtTheSlowStart(t *testing.T) {
	s := sim.New(t, sim.Policy("EvenPodCount", "", ""), sim.SlowStart)
	lay(s, []int{20, 20, 20, 0}, "")
	s.RunRetries()
	if moving, parked := len(s.Requests()), len(s.Parked()); moving != 2 || parked != 1 {
		t.Errorf("%d pods move and %d are parked, want 2 and 1", moving, parked)
	}
}

func TestAStuckPoolDoesNotHoldUpAnother(t *testing.T) {
	s := sim.New(t, sim.Policy("EvenPodCount", "", ""))
	s.Apply(Node("a-full", NodeLabels("pool=a")), Node("a-tiny", NodeLabels("pool=a"), Allocatable("cpu=10m")))
	s.Apply(Node("b-full", NodeLabels("pool=b")), Node("b-empty", NodeLabels("pool=b")))
	for i := range 30 {
		s.Apply(Pod(fmt.Sprint("a-", i), "a-full", Selecting("pool=a")))
	}
	s.Apply(Pod("b-0", "b-full", Selecting("pool=b")), Pod("b-1", "b-full", Selecting("pool=b")))
	s.RunUntilIdle()
	if len(s.Moves) != 1 || s.Moves[0].To != "b-empty" {
		t.Errorf("there are %d moves, want one to b-empty; blocked: %v", len(s.Moves), s.Details())
	}
}

func TestAReplicaThatWasPassedOverMovesOnceItMay(t *testing.T) {
	for _, name := range balancersOfRebalance {
		t.Run(name, func(t *testing.T) {
			s := sim.New(t, sim.Policy(name, softSpreadArgs(name), ""))
			spread := Spreading(Host, 1, "app=web", Softly)
			lay(s, []int{5, 0}, "web", spread, NotReady)
			s.RunUntilIdle()
			if len(s.Parked()) != 2 {
				t.Fatalf("parked are %v, want two", s.Details())
			}
			s.Apply(Pod("n0-4", "n0", Of("web"), spread))
			s.RunUntilIdle()
			s.ExpectEvicted("n0-4")
		})
	}
}

func TestWorkloadsTakeTheSlowStartsRoomInTurn(t *testing.T) {
	const workloads = 10
	s := sim.New(t, sim.Policy("RemoveDuplicates", "", ""), sim.SlowStart)
	s.Apply(Node("a"), Node("b"))
	for i := range workloads {
		s.ApplyPods(Replicas(fmt.Sprint("app", i), 2, "a"))
	}
	for arrived := range workloads {
		s.RunUntilIdle()
		if len(s.Moves) <= arrived {
			t.Fatalf("after %d moves, the rest stay blocked: %v", arrived, s.Details())
		}
		victim := s.Moves[arrived].Victim
		s.Delete(s.Pod(victim.Name()))
		s.Apply(Pod(victim.Name()+"-next", "b", Of(victim.Labels.Get("app"))))
	}
}

// layStuck puts the pods of one workload on nodes, two on each, and adds as many empty nodes. Port 80 is taken
// on those. optionsOf gives each pod its port, and whatever else it needs.
func layStuck(s *sim.Sim, pods int, optionsOf func(pod int) []PodOption) {
	for i := range pods {
		node := fmt.Sprintf("n%02d", i/2)
		s.Apply(Node(node))
		options := append(optionsOf(i), Of("web"), Spreading(Host, 1, "app=web", Softly))
		s.Apply(Pod(fmt.Sprintf("web-%02d", i), node, options...))
	}
	for i := range pods / 2 {
		node := fmt.Sprint("spare", i)
		agent := Pod(node, node, OwnedBy("apps/v1", "DaemonSet", "agent"), takenPort)
		s.Apply(Node(node, Allocatable("cpu=64,memory=256Gi")), agent)
	}
}

var (
	takenPort = HostPort("", 80, v1.ProtocolTCP)
	freePort  = HostPort("", 81, v1.ProtocolTCP)
)

// layStuckAndOne lays a hundred pods, of which only the two on the last node may run on the empty nodes.
func layStuckAndOne(s *sim.Sim) {
	layStuck(s, 100, func(pod int) []PodOption {
		if pod >= 98 {
			return []PodOption{freePort}
		}
		return []PodOption{takenPort}
	})
}

func budgetOfLast(allowed int32) *policyv1.PodDisruptionBudget {
	budget := Budget("last", allowed)
	budget.Spec.Selector = Selector("role=last")
	return budget
}

func runFor(s *sim.Sim, seconds int) {
	for range seconds {
		s.Clock.Step(time.Second)
		s.RunUntilIdle()
	}
}

func TestBlockedPodsDoNotHideOneThatCanMove(t *testing.T) {
	for _, name := range balancersOfRebalance {
		t.Run(name, func(t *testing.T) {
			blocked := blockedPods{keys: sets.New[string]()}
			s := sim.New(t, sim.Policy(name, softSpreadArgs(name), ""), blocked.listen)
			layStuckAndOne(s)
			runFor(s, 30)
			s.ExpectEvicted("web-98")
			if blocked.keys.Len() > 9 {
				t.Errorf("%d pods were reported as blocked, want at most 9", blocked.keys.Len())
			}
		})
	}
}

func TestTheSearchEndsInAQuietCluster(t *testing.T) {
	s := sim.New(t, sim.Policy("RemoveDuplicates", "", ""))
	layStuckAndOne(s)
	s.Delete(s.Pod("web-99"))
	runFor(s, 30)
	s.Clock.Step(time.Minute)
	if s.Step() {
		t.Error("the rule is still being asked")
	}
}

// layMembers puts a StatefulSet on 90 nodes, and adds ten empty nodes. Each pod has labels and a PVC of its own.
func layMembers(s *sim.Sim, replicas int) {
	for i := range 100 {
		s.Apply(Node(fmt.Sprint("n", i)))
	}
	s.Apply(StatefulSet("db", int32(replicas)))
	for i := range replicas {
		name := fmt.Sprint("db-", i)
		claim := Claim(name, name, v1.ReadWriteOnce)
		claim.Spec.StorageClassName = new("fast")
		own := []PodOption{PodLabels(appsv1.StatefulSetPodNameLabel + "=" + name), Claiming(name), Spreading(Host, 1, "app=db", Softly)}
		s.Apply(Volume(name, ""), claim, Member("db", i, fmt.Sprint("n", i%90), own...))
	}
}

const protectsFastClaims = "podProtections: {extraEnabled: [PodsWithPVC], config: {PodsWithPVC: {protectedStorageClasses: [{name: fast}]}}}"

func TestABalancerParksFewPodsOfALargeStatefulSet(t *testing.T) {
	for _, tc := range []struct {
		reason  rule.Reason
		evictor string
	}{
		{reason: rule.DisruptionBudget},
		{reason: rule.Protected, evictor: protectsFastClaims},
	} {
		for _, name := range balancersOfRebalance {
			t.Run(fmt.Sprint(name, " ", tc.reason), func(t *testing.T) {
				s := sim.New(t, sim.Policy(name, softSpreadArgs(name), tc.evictor))
				s.Apply(Budget("db", 0))
				layMembers(s, 2000)
				s.RunUntilIdle()
				parked := s.Parked()
				if len(parked) != 2 || parked[0].Block.Reason != tc.reason {
					t.Errorf("%d pods are parked, want 2 as %v", len(parked), tc.reason)
				}
			})
		}
	}
}

func TestAPodOfAStatefulSetIsNotPassedOverForWhatHoldsOnlyTheOthers(t *testing.T) {
	const free = "db-199"
	for _, tc := range []struct {
		name    string
		evictor string
		add     func(*sim.Sim)
	}{
		{name: "PDB", add: func(s *sim.Sim) {
			budget := Budget("db", 0)
			budget.Spec.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{
				{Key: appsv1.StatefulSetPodNameLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{free}},
			}
			s.Apply(budget)
		}},
		{name: "storage class", evictor: protectsFastClaims, add: func(s *sim.Sim) {
			s.RunUntilIdle()
			claim := Claim(free, free, v1.ReadWriteOnce)
			claim.Spec.StorageClassName = new("slow")
			s.Apply(claim)
		}},
		{
			name:    "labelSelector",
			evictor: "labelSelector: {matchLabels: {" + appsv1.StatefulSetPodNameLabel + ": " + free + "}}",
			add:     func(*sim.Sim) {},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := sim.New(t, sim.Policy("RemoveDuplicates", "", tc.evictor))
			layMembers(s, 200)
			tc.add(s)
			runFor(s, 5)
			s.ExpectEvicted(free)
		})
	}
}

func TestAPodThatTheSearchFoundBlockedMovesOnceItMay(t *testing.T) {
	free := []PodOption{Of("web"), Spreading(Host, 1, "app=web", Softly), freePort, PodLabels("role=last")}
	createdNow := func(s *sim.Sim) PodOption {
		return func(pod *v1.Pod) { pod.CreationTimestamp = metav1.NewTime(s.Clock.Now()) }
	}
	for _, tc := range []struct {
		name        string
		evictor     string
		block, lift func(*sim.Sim)
	}{
		{
			name:  "by a change",
			block: func(s *sim.Sim) { s.Apply(budgetOfLast(0)) },
			lift:  func(s *sim.Sim) { s.Apply(budgetOfLast(1)) },
		},
		{
			name:    "by time",
			evictor: "minPodAge: 5m",
			block:   func(s *sim.Sim) { s.Clock.Step(time.Hour) },
			lift:    func(s *sim.Sim) { s.Clock.Step(5 * time.Minute) },
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := sim.New(t, sim.Policy("RemoveDuplicates", "", tc.evictor))
			tc.block(s)
			layStuckAndOne(s)
			for _, name := range []string{"web-98", "web-99"} {
				s.Delete(s.Pod(name))
				s.Apply(Pod(name+"-new", "n49", append(free, createdNow(s))...))
			}
			runFor(s, 30)
			s.ExpectEvicted()
			tc.lift(s)
			runFor(s, 30)
			s.ExpectEvicted("web-98-new")
		})
	}
}

func TestEvenPodCountStopsWhileTheBestNodesAreSpokenFor(t *testing.T) {
	s := sim.New(t, sim.Policy("EvenPodCount", "", ""))
	lay(s, []int{0, 0}, "")
	// No eight pods in a row are similar. Each empty node is good for only one of them.
	sizes := []string{"cpu=250m,memory=1Gi", "cpu=500m,memory=2Gi", "cpu=1,memory=4Gi"}
	for i := range 10 {
		node := fmt.Sprint("full-", i)
		s.Apply(Node(node, InZone(node)))
		for j := range 2 {
			s.Apply(Pod(fmt.Sprint(node, "-", j), node, Requests(sizes[i%len(sizes)])))
		}
	}
	s.RunUntilIdle()
	if moving, parked := len(s.Moves), len(s.Parked()); moving != 1 || parked != 8 {
		t.Fatalf("%d pods move and %d are parked, want 1 and 8: %v", moving, parked, s.Details())
	}

	replace(s, s.Moves[0].Victim.Name(), "n1")
	s.RunUntilIdle()
	if len(s.Moves) != 2 || s.Moves[1].To != "n0" {
		t.Errorf("there are %d moves, want a second one to n0; blocked: %v", len(s.Moves), s.Details())
	}
}

func TestABlockThatIsLiftedDuringAnyDecisionOfAShortSearchIsNoticed(t *testing.T) {
	for liftedDuring := range 5 {
		s := sim.New(t, sim.Policy("RemoveDuplicates", "", ""))
		s.Apply(budgetOfLast(0))
		layStuck(s, 40, func(pod int) []PodOption {
			if pod >= 38 {
				return []PodOption{freePort, PodLabels("role=last")}
			}
			return []PodOption{takenPort}
		})
		decisions := 0
		liftInTurn := func() {
			if decisions == liftedDuring {
				s.Apply(budgetOfLast(1))
			}
			decisions++
		}
		for range 20 {
			for busy := true; busy; {
				busy = s.StepDuring(liftInTurn)
			}
			s.Clock.Step(time.Second)
		}
		runFor(s, 60)
		if len(s.Moves) != 1 {
			t.Errorf("%d pods move if the PDB is lifted during decision %d of %d, want one", len(s.Moves), liftedDuring, decisions)
		}
	}
}

func TestASearchThatALimitHoldsUpIsNotWokenByADeadlineThatHasPassed(t *testing.T) {
	for _, name := range balancersOfRebalance {
		t.Run(name, func(t *testing.T) {
			s := sim.New(t, sim.Policy(name, softSpreadArgs(name), "minPodAge: 5m", "maxNoOfPodsToEvictTotal: 1"))
			s.Clock.Step(time.Hour)
			nearlyOldEnough := func(pod *v1.Pod) { pod.CreationTimestamp = metav1.NewTime(s.Clock.Now().Add(-280 * time.Second)) }
			layStuck(s, 200, func(pod int) []PodOption {
				switch pod / 2 {
				case 15:
					return []PodOption{takenPort, nearlyOldEnough}
				case 60:
					return []PodOption{freePort}
				}
				return []PodOption{takenPort}
			})
			runFor(s, 40)

			parked := s.Parked()
			if len(parked) != 1 || parked[0].Block.Reason != rule.Limit {
				t.Fatalf("parked are %v, want one move at the limit", s.Details())
			}
			if wait := parked[0].Block.Deadline.Sub(s.Clock.Now()); wait <= 0 {
				t.Errorf("the move is due in %v, so it would be decided again and again", wait)
			}
		})
	}
}
