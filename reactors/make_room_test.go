package reactors_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/plan"
	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

func refused(options ...PodOption) *v1.Pod {
	return Pod("big", "", append([]PodOption{unschedulable(lacksCPU)}, options...)...)
}

// scattered has 2 cores free on each of two nodes. Only the pod on a may move.
func scattered() objects {
	return objects{Node("a"), Pod("web", "a", Requests("cpu=2")), Node("b"), Pod("fixed", "b", Bare, Requests("cpu=2"))}
}

func forNode(name string) PodOption {
	return func(pod *v1.Pod) {
		field := v1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpIn, Values: []string{name}}
		terms := []v1.NodeSelectorTerm{{MatchFields: []v1.NodeSelectorRequirement{field}}}
		pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: terms},
		}}
	}
}

func TestRoomIsMadeWithTheFewestMoves(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	gpus, port := Allocatable(gpu+"=2"), HostPort("", 80, "")
	chain := objects{
		Node("a", NodeLabels("wanted=yes")), Pod("first", "a", Requests("cpu=2")),
		Node("b"), Pod("fixed-b", "b", Bare, Requests("cpu=2")), Pod("second", "b", Requests("cpu=1")),
		Node("c"), Pod("fixed-c", "c", Bare, Requests("cpu=3")),
		refused(Requests("cpu=4"), Selecting("wanted=yes")),
	}
	for name, tc := range map[string]struct {
		args    string
		cluster objects
		want    string
	}{
		"CPU": {cluster: append(scattered(), refused(Requests("cpu=3"))), want: "web>b"},
		"one move beats two": {
			cluster: append(scattered(), refused(Requests("cpu=4")),
				Node("c"), Pod("x", "c", Requests("cpu=1200m")), Pod("y", "c", Requests("cpu=1200m"))),
			want: "web>b",
		},
		"GPUs": {
			cluster: objects{
				Node("a", gpus), Pod("web", "a", Requests(gpu+"=1")), Node("b", gpus), Pod("fixed", "b", Bare, Requests(gpu+"=1")),
				refused(Requests(gpu + "=2")),
			},
			want: "web>b",
		},
		"a host port": {
			cluster: objects{Node("a", NodeLabels("edge=yes")), Pod("web", "a", port), Node("b"), refused(port, Selecting("edge=yes"))},
			want:    "web>b",
		},
		"anti-affinity": {
			cluster: objects{
				Node("a", NodeLabels("edge=yes")), Pod("web", "a"), Node("b"),
				refused(Avoiding(Required, Term(Host, "app=web")), Selecting("edge=yes")),
			},
			want: "web>b",
		},
		"a DaemonSet's own node": {
			cluster: append(scattered(), Node("c", Taint("closed")),
				refused(Requests("cpu=3"), OwnedBy("apps/v1", "DaemonSet", "agent"), forNode("a"))),
			want: "web>b",
		},
		"a chain":                 {cluster: chain, want: "second>c first>b"},
		"a chain beyond maxMoves": {args: "maxMoves: 1", cluster: chain},
		"a victim without a place": {
			cluster: append(scattered(), Pod("more", "b", Bare), refused(Requests("cpu=3"))),
		},
		"a victim under a PDB": {cluster: append(scattered(), Budget("web", 0), refused(Requests("cpu=3")))},
		"a preemption":         {cluster: append(scattered(), refused(Requests("cpu=3"), Nominated("b")))},
		"a pod that is not selected": {
			args: "namespaces: {include: [other]}", cluster: append(scattered(), refused(Requests("cpu=3"))),
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := expectPlan(t, sim.Policy("MakeRoom", tc.args, ""), tc.cluster, tc.want)
			if tc.want != "" && len(p.Blocked) > 0 {
				t.Errorf("the pod still waits: %+v", p.Blocked)
			}
		})
	}
}

func TestRoomIsMadeForOnePodAfterAnother(t *testing.T) {
	all := append(scattered(), refused(Requests("cpu=4")), Pod("also", "", unschedulable(lacksCPU), Requests("cpu=4")),
		Node("c"), Pod("api", "c", Requests("cpu=2")), Node("d"), Pod("fixed-d", "d", Bare, Requests("cpu=2")))
	for _, mayPatchPods := range []bool{true, false} {
		w := newPlanWorld(t, sim.Policy("MakeRoom", "", ""), all)
		w.SetPermissions(true, mayPatchPods)
		p, err := w.Plan(t.Context(), noProgress)
		if err != nil {
			t.Fatal(err)
		}
		if len(p.Moves) != 2 || len(p.Blocked) > 0 {
			t.Errorf("may patch pods: %t; moves: %+v; blocked: %+v", mayPatchPods, p.Moves, p.Blocked)
		}
	}
}

// holdingRoom has moved web to b, and waits for the scheduler to bind the Pending pod to a.
func holdingRoom(t *testing.T) *sim.Sim {
	s := sim.New(t, sim.Policy("MakeRoom", "", ""))
	s.Apply(scattered()...)
	s.Apply(refused(Requests("cpu=3"), createdAt(s.Clock.Now())))
	s.RunUntilIdle()
	s.ExpectEvicted()
	s.ExpectBlocked(sim.Blocked{"": rule.Settling})

	s.Clock.Step(30 * time.Second)
	s.RunUntilIdle()
	s.ExpectEvicted("web")
	replace(s, "web", "b")
	s.Delete(s.Pod("web"))
	expectRoles(t, s, roles{"a": cluster.Reserved})
	if !cluster.NewPod(s.Pod("big")).MayTolerate(cluster.Reserved) {
		t.Fatal("the Pending pod has not been given the toleration")
	}
	return s
}

func TestHeldRoomIsLetGo(t *testing.T) {
	for name, end := range map[string]func(*sim.Sim){
		"the pod is bound":    func(s *sim.Sim) { s.Apply(Pod("big", "a", Requests("cpu=3"))) },
		"the pod is deleted":  func(s *sim.Sim) { s.Delete(s.Pod("big")) },
		"the time is up":      func(s *sim.Sim) { s.Clock.Step(10 * time.Minute) },
		"the room is taken":   func(s *sim.Sim) { s.Apply(Pod("intruder", "a", Requests("cpu=1500m"))) },
		"the rule is removed": func(s *sim.Sim) { s.Reload(sim.Policy("RemoveDuplicates", "", "")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := holdingRoom(t)
			end(s)
			expectRoles(t, s, nil)
			s.ExpectEvicted()
		})
	}
}

func TestAPodWhoseRoomWasTakenRests(t *testing.T) {
	s := holdingRoom(t)
	s.Apply(Pod("intruder", "a", Requests("cpu=1500m")), Node("c", Allocatable("cpu=2")))
	s.RunUntilIdle()
	s.ExpectEvicted()
	s.ExpectBlocked(sim.Blocked{"": rule.Cooldown})

	s.Clock.Step(30 * time.Minute)
	s.RunUntilIdle()
	s.ExpectEvicted("intruder")
}

func TestNoRoomIsMadeWhileAnAutoscalerAddsANode(t *testing.T) {
	s := sim.New(t, sim.Policy("MakeRoom", "pendingFor: 0s", ""))
	big := refused(Requests("cpu=3"))
	s.Apply(append(scattered(), big)...)
	event := cluster.NewScaleUpEvent(&v1.Event{
		InvolvedObject: v1.ObjectReference{Kind: "Pod", UID: big.UID},
		Reason:         "TriggeredScaleUp",
		LastTimestamp:  metav1.NewTime(s.Clock.Now()),
	})
	s.Update(func(store *cluster.Store) { store.SetScaleUpEvent(event) })
	s.RunUntilIdle()
	s.ExpectEvicted()
	expectReason(t, s, "is adding a node")

	s.Clock.Step(time.Hour)
	s.RunUntilIdle()
	s.ExpectEvicted("web")
}

func TestExplainSaysWhatWouldMakeRoom(t *testing.T) {
	for reason, all := range map[string]objects{
		"":                            append(scattered(), refused(Requests("cpu=3"))),
		"than all nodes together":     append(scattered(), refused(Requests("cpu=4")), Pod("more", "a")),
		"such as default/":            append(scattered(), refused(Requests("cpu=3")), Budget("web", 0)),
		"even if its pods were moved": append(scattered(), refused(Selecting("disk=ssd"))),
		"the scheduler has nominated": append(scattered(), refused(Requests("cpu=3"), Nominated("a"))),
	} {
		explanation, err := newPlanWorld(t, sim.Policy("MakeRoom", "", ""), all).ExplainPod(t.Context(), Namespace, "big", noProgress)
		if err != nil {
			t.Fatal(err)
		}
		room := explanation.Room[0]
		if !hasReason(room.Obstacle, reason) || reason == "" && (room.Node != "a" || room.Moves[0].To != "b") {
			t.Errorf("got %+v with %+v, want the reason %q", room, room.Obstacle, reason)
		}
	}
}

func TestThePodOfLowerPriorityMakesRoom(t *testing.T) {
	for _, tc := range []struct {
		onA, onB int32
		want     string
	}{{1000, -10, "on-b>a"}, {-10, 1000, "on-a>b"}} {
		expectPlan(t, sim.Policy("MakeRoom", "", ""), objects{
			Node("a"), Pod("on-a", "a", Requests("cpu=2"), Priority(tc.onA)),
			Node("b"), Pod("on-b", "b", Requests("cpu=2"), Priority(tc.onB)),
			refused(Requests("cpu=3"), Priority(-10)),
		}, tc.want)
	}
}

func TestNoPlanStartsThatALimitWouldCutShort(t *testing.T) {
	s := twoPodsInTheWay(t, sim.Policy("MakeRoom", "", "", "maxNoOfPodsToEvictPerNode: 1"))
	expectRoles(t, s, nil)
	s.ExpectEvicted()
	s.ExpectBlocked(sim.Blocked{"": rule.Limit})
}

func TestAVictimThatFindsNoNodeGetsItsRoomBack(t *testing.T) {
	s := twoPodsInTheWay(t, sim.Policy("MakeRoom", "", ""))
	expectRoles(t, s, roles{"a": cluster.Reserved})
	s.ExpectEvicted("a1")

	s.Delete(s.Pod("a1"))
	s.Apply(Pod("x", "b", Bare, Requests("cpu=1350m")), Pod("y", "c", Bare, Requests("cpu=1350m")))
	s.Apply(Pod("new-a1", "", Of("a1"), Requests("cpu=700m"), unschedulable(lacksCPU), createdAt(s.Clock.Now())))
	expectRoles(t, s, nil)
	s.ExpectEvicted()
}

func TestTwoRulesDoNotBothMakeRoomForOnePod(t *testing.T) {
	const policy = `apiVersion: descheduler/v1alpha2
profiles:
- {name: one, pluginConfig: [{name: MakeRoom, args: {nodeSelector: pool=x}}], plugins: {balance: {enabled: [MakeRoom]}}}
- {name: two, pluginConfig: [{name: MakeRoom, args: {nodeSelector: pool=y}}], plugins: {balance: {enabled: [MakeRoom]}}}
`
	s := sim.New(t, policy)
	s.Apply(Node("a", NodeLabels("pool=x")), Pod("a1", "a", Requests("cpu=1")))
	s.Apply(Node("b", NodeLabels("pool=y")), Pod("b1", "b", Requests("cpu=1")))
	s.Apply(Node("c", Allocatable("cpu=3")), refused(Requests("cpu=4")))
	s.RunUntilIdle()
	if len(s.Moves) != 1 || len(s.Roles()) > 2 {
		t.Fatalf("%d pods moved, and the roles are %v", len(s.Moves), s.Roles())
	}
	replace(s, s.Moves[0].Victim.Name(), "c")
	s.RunUntilIdle()
	if len(s.Moves) != 1 {
		t.Errorf("%d pods moved", len(s.Moves))
	}
}

func TestRoomThatIsStillBeingVacatedIsReservedAgainAfterARestart(t *testing.T) {
	s := holdingRoom(t)
	s.Restart(s.Save(false), Node("a"), Pod("web", "a", Requests("cpu=2"), Terminating), s.Pod("big"))
	expectRoles(t, s, roles{"a": cluster.Reserved})
	s.ExpectEvicted()
}

func TestAPendingPodOutranksKeepingANodeEmpty(t *testing.T) {
	const policy = `apiVersion: descheduler/v1alpha2
profiles: [{pluginConfig: [{name: Consolidate, args: {settleTime: 0s}}], plugins: {balance: {enabled: [Consolidate, MakeRoom]}}}]`
	s := sim.New(t, policy)
	s.Apply(Node("a", Allocatable("cpu=8")), Pod("web", "a", Requests("cpu=3")), Pod("fixed", "a", Bare), Node("idle"))
	expectRoles(t, s, roles{"idle": cluster.Emptied})

	s.Apply(refused(Requests("cpu=6")))
	s.RunUntilIdle()
	s.ExpectEvicted("web")
}

func TestEachPendingPodWaitsForTheLastOneLikeIt(t *testing.T) {
	all := append(scattered(), Budget("web", 0), Pod("q-smaller", "", unschedulable(lacksCPU), Requests("cpu=3")))
	for _, name := range []string{"p1", "p2", "p3"} {
		all = append(all, Pod(name, "", unschedulable(lacksCPU), Requests("cpu=4")))
	}
	p := expectPlan(t, sim.Policy("MakeRoom", "", ""), all, "")
	want := []string{
		"pod default/p1 is Pending, but no set of up to 8 moves",
		"pod default/p2 is Pending, but pod default/p1 asks for the same",
		"pod default/p3 is Pending, but pod default/p2 asks for the same",
		"pod default/q-smaller is Pending, but no set of up to 8 moves",
	}
	if !slices.EqualFunc(p.Blocked, want, func(blocked plan.Blocked, start string) bool { return strings.HasPrefix(blocked.Reason, start) }) {
		t.Errorf("blocked: %+v, want %q", p.Blocked, want)
	}
}

func TestAReplicaThatAnotherPodKeepsOutDoesNotHoldUpTheNext(t *testing.T) {
	member := func(index string) *v1.Pod {
		return Pod("db-"+index, "", Of("db"), unschedulable(lacksCPU), Requests("cpu=4"), PodLabels(appsv1.PodIndexLabel+"="+index))
	}
	keepsOutTheFirst := Avoiding(Required, Term(Zone, appsv1.PodIndexLabel+"=0"))
	all := objects{
		Node("a", InZone("1")), Pod("web", "a", Requests("cpu=2")),
		Node("b", InZone("1")), Pod("fixed", "b", Bare, Requests("cpu=2"), keepsOutTheFirst),
		member("0"), member("1"),
	}
	expectPlan(t, sim.Policy("MakeRoom", "", ""), all, "web>b")
}

func TestTheNextPodInLineGetsItsTurnWhenRoomIsGivenUp(t *testing.T) {
	// The small pod takes the first room, which is not held for a pod that has no toleration.
	all := append(scattered(), Node("c"), Pod("api", "c", Requests("cpu=2")), Node("d"), Pod("fixed-d", "d", Bare, Requests("cpu=2")),
		Pod("p1", "", unschedulable(lacksCPU), Requests("cpu=4")), Pod("p2", "", unschedulable(lacksCPU), Requests("cpu=4")),
		Pod("a-small", "", unschedulable(lacksCPU), Requests("cpu=3"), PodLabels("skip=yes")))
	w := newPlanWorld(t, sim.Policy("MakeRoom", "labelSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}", ""), all)
	w.SetPermissions(true, false)
	p, err := w.Plan(t.Context(), noProgress)
	if err != nil {
		t.Fatal(err)
	}
	if len(p.Moves) != 2 || !strings.HasSuffix(p.Moves[1].Reason, "default/p2") {
		t.Errorf("moves: %+v, want one for p1 and one for p2; blocked: %+v", p.Moves, p.Blocked)
	}
}

func TestAPodWhoseRoomWentToItsEqualKeepsItsTurn(t *testing.T) {
	pending := func(name, requests string, options ...PodOption) *v1.Pod {
		return Pod(name, "", append(options, unschedulable(lacksCPU), Requests(requests))...)
	}
	all := objects{
		pending("other", "cpu=4", Priority(20), PodLabels("skip=yes")),
		pending("urgent", "cpu=4", Priority(10)),
		pending("later", "cpu=4,memory=1Gi"),
	}
	for _, name := range []string{"a", "b", "c"} {
		all = append(all, Node(name), Pod("web-"+name, name, Requests("cpu=2")))
		all = append(all, Node("z"+name), Pod("fixed-"+name, "z"+name, Bare, Requests("cpu=2")))
	}
	w := newPlanWorld(t, sim.Policy("MakeRoom", "labelSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}", ""), all)
	w.SetPermissions(true, false)
	p, err := w.Plan(t.Context(), noProgress)
	if err != nil {
		t.Fatal(err)
	}
	var served []string
	for _, move := range p.Moves {
		served = append(served, strings.TrimPrefix(move.Reason, "it makes room for Pending pod default/"))
	}
	if want := []string{"urgent", "urgent", "later"}; len(served) < len(want) || !slices.Equal(served[:len(want)], want) {
		t.Errorf("room was made for %v, want %v first; blocked: %+v", served, want, p.Blocked)
	}
}
