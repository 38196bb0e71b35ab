package reactors_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

type roles = map[string]cluster.SteeringRole

func expectRoles(t *testing.T, s *sim.Sim, want roles) {
	t.Helper()
	if s.RunUntilIdle(); !maps.Equal(s.Roles(), want) {
		t.Fatalf("the roles are %v, want %v; blocked: %v", s.Roles(), want, s.Details())
	}
}

// fragmented has two sparse nodes, and room for both on a third. Node a has the largest pod, so it is emptied first.
func fragmented(t *testing.T, args string, options ...sim.Option) *sim.Sim {
	s := sim.New(t, sim.Policy("Consolidate", args, ""), options...)
	agent := OwnedBy("apps/v1", "DaemonSet", "agent")
	addBusyNode(s)
	s.Apply(Node("a"), Pod("agent-a", "a", agent), Pod("a1", "a", Requests("cpu=200m")), Pod("a2", "a"))
	s.Apply(Node("b"), Pod("agent-b", "b", agent, Requests("cpu=800m")), Pod("b1", "b", Requests("cpu=150m")))
	return s
}

func TestDonorsAreChosenTogetherAndEmptiedInTurn(t *testing.T) {
	s := fragmented(t, "")
	expectRoles(t, s, nil)
	s.Clock.Step(5 * time.Minute)
	expectRoles(t, s, roles{"a": cluster.Emptying, "b": cluster.Donor})
	for _, next := range []string{"a1", "a2", "b1"} {
		s.ExpectEvicted(next)
		s.Apply(Pod("new-"+next, "busy", Of(next), func(pod *v1.Pod) { pod.Spec.Containers = s.Pod(next).Spec.Containers }))
		s.RunUntilIdle()
	}
	expectRoles(t, s, roles{"a": cluster.Emptying, "b": cluster.Emptying})
	s.Delete(s.Pod("a1"), s.Pod("a2"), s.Pod("b1"))
	expectRoles(t, s, roles{"a": cluster.Emptied, "b": cluster.Emptied})

	s.Apply(Pod("late", "b"))
	expectRoles(t, s, roles{"a": cluster.Emptied})
}

func TestLargePodsMoveWhileTheGapsAreWide(t *testing.T) {
	s := sim.New(t, sim.Policy("Consolidate", "settleTime: 0s", ""), sim.DryRun)
	s.Apply(Node("busy", Allocatable("cpu=16")), Pod("ballast", "busy", Requests("cpu=9,memory=9Gi")), Node("a"), Node("b"), Node("c"), Pod("smallest", "a"),
		Pod("small1", "b", Requests("cpu=300m")), Pod("small2", "b", Requests("cpu=300m")), Pod("large", "c", Requests("cpu=1")))
	s.RunUntilIdle()
	s.ExpectEvicted("large", "small1", "small2", "smallest")
}

func TestANodeIsAllOrNothing(t *testing.T) {
	unschedulable := Pod("waiting", "", Requests("cpu=3900m"), func(pod *v1.Pod) {
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionFalse, Reason: v1.PodReasonUnschedulable}}
	})
	for name, obstacle := range map[string]runtime.Object{
		"a pod opts out":       Pod("a2", "a", Annotated(cluster.EvictAnnotation, "false")),
		"a Job arrives":        Pod("train", "a", OwnedBy("batch/v1", "Job", "train")),
		"the room is taken":    Pod("rival", "busy", Requests("cpu=1250m")),
		"a pod waits for room": unschedulable,
	} {
		for _, midway := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				s := fragmented(t, "settleTime: 0s, nodeSelector: kubernetes.io/hostname!=b")
				s.Apply(Node("b", Cordoned))
				if midway {
					s.RunUntilIdle()
					s.ExpectEvicted("a1")
					s.Apply(Pod("new", "busy", Of("a1"), Requests("cpu=200m")))
				}
				s.Apply(obstacle)
				expectRoles(t, s, nil)
				s.ExpectEvicted()
			})
		}
	}
}

func TestAShutBudgetIsWaitedForOnlyAWhile(t *testing.T) {
	s := fragmented(t, "settleTime: 0s")
	s.Apply(Node("b", Cordoned))
	s.RunUntilIdle()
	s.Apply(Budget("a2", 0), Pod("new", "busy", Of("a1"), Requests("cpu=200m")))
	expectRoles(t, s, roles{"a": cluster.Emptying})
	s.ExpectBlocked(sim.Blocked{"a2": rule.DisruptionBudget})
	s.Clock.Step(10 * time.Minute)
	expectRoles(t, s, nil)
}

func TestHowManyNodesAreEmptied(t *testing.T) {
	for args, want := range map[string]int{
		"": 2, "minNodes: 2": 1, "ceiling: 56": 1, "threshold: 6": 1, "threshold: 1": 0, "resourceWeights: {memory: 1}, threshold: 1": 2,
		"steering: false": 1, // the stock scheduler moves b's pod to a, the emptiest node
	} {
		s := fragmented(t, "settleTime: 0s, "+args, sim.DryRun)
		if s.RunUntilIdle(); s.Status().Emptied != want {
			t.Errorf("%s: %d are, want %d; blocked: %v", args, s.Status().Emptied, want, s.Details())
		}
	}
}

func TestAControlPlaneNodeIsNeitherFreedNorCounted(t *testing.T) {
	s := fragmented(t, "settleTime: 0s, minNodes: 3")
	s.Apply(Node("control", NodeLabels("node-role.kubernetes.io/control-plane="), Taint("node-role.kubernetes.io/control-plane:NoSchedule")))
	expectRoles(t, s, nil)
}

func TestAReloadKeepsTheDonors(t *testing.T) {
	s := fragmented(t, "")
	s.RunUntilIdle()
	s.Clock.Step(5 * time.Minute)
	s.RunUntilIdle()
	s.Reload(sim.Policy("Consolidate", "threshold: 40", ""))
	expectRoles(t, s, roles{"a": cluster.Emptying, "b": cluster.Donor})
	s.Reload(sim.Policy("Consolidate", "steering: false", ""))
	expectRoles(t, s, nil)
}

func TestOneNodesRefusalLeavesNoTaintOnAnother(t *testing.T) {
	s := fragmented(t, "settleTime: 0s")
	s.RunRetries()
	for _, request := range s.Requests() {
		if request.Name == "b" {
			s.Answer(request, evict.Reply{Outcome: evict.Refused})
		} else {
			s.Answer(request, evict.Reply{Outcome: evict.Done})
			s.Apply(sim.Steered(request, Node(request.Name)))
		}
	}
	s.Apply(Pod("a2", "a", Bare))
	expectRoles(t, s, nil)
}

func TestNodesThatCannotBeEmptiedHideNoneThatCan(t *testing.T) {
	s := sim.New(t, sim.Policy("Consolidate", "settleTime: 0s", ""))
	for i := range 1100 {
		name := fmt.Sprint("n", i)
		s.Apply(Node(name, NodeLabels("own="+name)), Pod("on-"+name, name, Selecting("own="+name)))
	}
	s.Apply(Node("last"), Pod("free", "last", Requests("cpu=500m")))
	s.RunUntilIdle()
	s.ExpectEvicted("free")
}

func TestANodeThatBecomesFreeToGoIsFoundAmongManyThatAreNot(t *testing.T) {
	s := sim.New(t, sim.Policy("Consolidate", "settleTime: 0s, steering: false", "minPodAge: 2m"))
	for i := range 300 {
		name := fmt.Sprintf("n%03d", i)
		s.Apply(Node(name), Pod(name, name, Bare))
	}
	s.Apply(Node("last"), Pod("movable", "last", Requests("cpu=1"), func(pod *v1.Pod) {
		pod.CreationTimestamp = metav1.NewTime(s.Clock.Now())
		pod.Status.StartTime = &pod.CreationTimestamp
	}))
	s.RunUntilIdle()
	s.ExpectEvicted()

	s.Clock.Step(2 * time.Minute)
	s.RunUntilIdle()
	s.ExpectEvicted("movable")
}

// The pods of a would land on b, so a can be emptied only if b stays.
func TestNoNodeThatCouldGoAloneIsPassedOver(t *testing.T) {
	s := sim.New(t, sim.Policy("Consolidate", "settleTime: 0s, steering: false", ""), sim.DryRun)
	size := Allocatable("cpu=10,memory=10Gi,pods=110")
	s.Apply(Node("a", size, Taint("x:NoSchedule")), Node("b", size), Node("c", size),
		Node("e", size, NodeLabels("node-role.kubernetes.io/control-plane=x"), Taint("cp:NoSchedule")),
		Pod("movable", "a", Requests("cpu=500m,memory=512Mi")), Pod("c", "c", Bare, Requests("cpu=6,memory=6Gi")))
	for i := range 10 {
		s.Apply(Pod(fmt.Sprint("a", i), "a", Requests("cpu=10m,memory=10Mi")))
		s.Apply(Pod(fmt.Sprint("b", i), "b", Tolerating("cp"), Requests("cpu=100m,memory=100Mi")))
	}
	s.RunUntilIdle()
	if len(s.Moves) != 11 || s.Moves[0].Victim.Name() != "movable" {
		t.Errorf("%d pods moved; blocked: %v", len(s.Moves), s.Details())
	}
}

func TestNoMoreDonorsAreClosedThanKeepTheMovesGoing(t *testing.T) {
	for name, tc := range map[string]struct {
		options    []PodOption
		wantClosed int
	}{
		"pods that can all move at once": {wantClosed: 2},
		"replicas that move in turn":     {options: []PodOption{Of("web")}, wantClosed: 3},
	} {
		s := sim.New(t, sim.Policy("Consolidate", "settleTime: 0s, maxEmptyingNodes: 100%", ""))
		for _, node := range []string{"busy", "crowded"} {
			s.Apply(Node(node, Allocatable("cpu=64,pods=500")), Pod("ballast-"+node, node, Requests("cpu=40,memory=9Gi")))
		}
		for _, node := range []string{"a", "b", "c"} {
			s.Apply(Node(node))
			for i := range 50 {
				s.Apply(Pod(fmt.Sprint(node, i), node, append(tc.options, Requests("cpu=10m,memory=1Mi"))...))
			}
		}
		s.RunUntilIdle()
		closed := s.Roles()
		maps.DeleteFunc(closed, func(_ string, role cluster.SteeringRole) bool { return role&cluster.Emptying == cluster.NoRole })
		if len(closed) != tc.wantClosed {
			t.Errorf("%s: the roles are %v, want %d nodes to be emptying; blocked: %v", name, s.Roles(), tc.wantClosed, s.Details())
		}
	}
}
