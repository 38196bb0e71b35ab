package reactors_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

const taintsRule = "RemovePodsViolatingNodeTaints"

func TestWhichTaintsMovePods(t *testing.T) {
	for _, tc := range []struct {
		taint, args string
		moves       bool
	}{
		{"retire=true", "", true},
		{"retire:NoExecute", "", false},
		{"retire:PreferNoSchedule", "", false},
		{"retire:PreferNoSchedule", "includePreferNoSchedule: true", true},
		{"tolerated", "", false},

		{"retire=true", "excludedTaints: [retire]", false},
		{"retire=true", "excludedTaints: [retire=true]", false},
		{"retire=soon", "excludedTaints: [retire=true]", true},
		{"retire=true", "includedTaints: [retire]", true},
		{"retire=true", "includedTaints: [other]", false},
		{"retire=true", "includedTaints: []", false},

		{"node.kubernetes.io/unschedulable", "", false},
		{"node.kubernetes.io/disk-pressure", "", false},
		{"node.cilium.io/agent-not-ready", "", false},
		{"ToBeDeletedByClusterAutoscaler=1700000000", "", false},
		{"startup-taint.cluster-autoscaler.kubernetes.io/gpu", "", false},
		{"karpenter.sh/disrupted", "", false},
		{"readiness.k8s.io/network", "", false},
		{"node-role.kubernetes.io/control-plane", "", true},
		{"node.kubernetes.io/out-of-service", "", true},
		{"cloud.google.com/impending-node-termination", "", true},

		{"node.kubernetes.io/unschedulable", "includedTaints: [node.kubernetes.io/unschedulable]", true},
		{"node.kubernetes.io/unschedulable", "includedSystemTaints: [node.kubernetes.io/unschedulable]", true},
		{"node.kubernetes.io/disk-pressure", "includedSystemTaints: [node.kubernetes.io/unschedulable]", false},
		{"retire", "includedSystemTaints: [node.kubernetes.io/unschedulable]", true},
		{"karpenter.sh/disrupted", "includedSystemTaints: ['*']", true},
		{"karpenter.sh/disrupted", "includedSystemTaints: ['*'], excludedTaints: [karpenter.sh/disrupted]", false},

		{"retire", "namespaces: {include: [default]}", true},
		{"retire", "namespaces: {include: [other]}", false},
		{"retire", "namespaces: {exclude: [default]}", false},
		{"retire", "labelSelector: {matchLabels: {app: web}}", true},
		{"retire", "labelSelector: {matchLabels: {app: db}}", false},
	} {
		t.Run(tc.taint+" "+tc.args, func(t *testing.T) {
			s := sim.New(t, sim.Policy(taintsRule, tc.args, ""))
			s.Apply(Node("a"), Node("b"), Pod("web", "a", Tolerating("tolerated")))
			s.ExpectEvicted()
			s.Apply(Node("a", Taint(tc.taint)))
			s.ExpectEvicted(onlyIf(tc.moves, "web")...)
			s.ExpectBlocked(nil)
		})
	}
}

func onlyIf(condition bool, names ...string) []string {
	if condition {
		return names
	}
	return nil
}

func TestVictimOrder(t *testing.T) {
	class := func(qos v1.PodQOSClass) PodOption { return func(pod *v1.Pod) { pod.Status.QOSClass = qos } }
	s := sim.New(t, sim.Policy(taintsRule, "", ""))
	s.Apply(Node("a"), Node("b"),
		Pod("important", "a", Priority(1), class(v1.PodQOSBestEffort)),
		Pod("guaranteed", "a", class(v1.PodQOSGuaranteed)),
		Pod("a-reluctant", "a", Annotated("descheduler.alpha.kubernetes.io/prefer-no-eviction", "")),
		Pod("burstable", "a"),
		Pod("filler", "a", Priority(-10)),
		Pod("done", "a", Phase(v1.PodSucceeded)),
		Pod("going", "a", Terminating),
	)
	s.ExpectEvicted()
	s.Apply(Node("a", Taint("retire")))
	s.ExpectEvicted("filler", "burstable", "a-reluctant", "guaranteed", "important")
}

func TestTaintMustSettle(t *testing.T) {
	s := sim.New(t, sim.Policy(taintsRule, "settleTime: 1m", ""))
	s.Apply(Node("a", Taint("retire")), Node("b"), Pod("web", "a"))
	s.ExpectEvicted()
	s.ExpectBlocked(sim.Blocked{"web": rule.Settling})

	s.Clock.Step(40 * time.Second)
	s.Apply(Node("a"), Node("a", Taint("retire"))) // a flap starts the wait again
	s.Clock.Step(40 * time.Second)
	s.Apply(Node("a", Taint("another"), Taint("retire"))) // a second taint does not
	s.ExpectEvicted()

	s.Clock.Step(20 * time.Second)
	s.ExpectEvicted("web")
}

func TestOnlyReadyNodesInScopeAreEmptied(t *testing.T) {
	s := sim.New(t, sim.Policy(taintsRule, "", "", "nodeSelector: pool=spot"))
	spot := NodeLabels("pool=spot")
	s.Apply(Node("outside", Taint("retire")), Node("down", spot, Taint("retire"), NodeNotReady), Node("b", spot), Node("c", spot),
		Pod("web", "outside"), Pod("db", "down"))
	s.ExpectEvicted()
	s.Apply(Node("outside", spot, Taint("retire")))
	s.ExpectEvicted("web")
	s.Apply(Node("down", spot, Taint("retire")))
	s.ExpectEvicted("db")
}

func TestSoftTaintNeverSendsAPodToAnother(t *testing.T) {
	s := sim.New(t, sim.Policy(taintsRule, "includePreferNoSchedule: true", ""))
	soft := Taint("avoid:PreferNoSchedule")
	s.Apply(Node("a", soft), Node("b", soft), Pod("web", "a"))
	s.ExpectEvicted()
	s.ExpectBlocked(sim.Blocked{"web": rule.NoRoom})
	s.Apply(Node("b"))
	s.ExpectEvicted("web")
}

func TestAPodScheduledOntoATaintWaitsForNewsOfTheNode(t *testing.T) {
	s := sim.New(t, sim.Policy(taintsRule, "", ""))
	s.Apply(Node("a", Taint("retire")), Node("b"), Node("c", Taint("retire")), Pod("web", ""), Pod("db", ""))
	s.Clock.Step(time.Hour)
	s.Apply(Pod("web", "a"), Pod("db", "c"))
	s.ExpectEvicted()

	s.Apply(Node("a"))
	s.Clock.Step(2 * time.Second)
	s.ExpectEvicted("db")
}
