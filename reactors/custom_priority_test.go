package reactors_test

import (
	"testing"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

const twoTiers = `evictionOrder: [{name: dear, nodeSelector: {matchLabels: {tier: dear}}},
  {name: cheap, nodeSelector: {matchLabels: {tier: cheap}}}], `

// tiered has two pods on a dear node, and the given room on a cheap one.
func tiered(room string) objects {
	return objects{
		Node("dear", NodeLabels("tier=dear")), Pod("small", "dear", Requests("cpu=1")), Pod("large", "dear", Requests("cpu=2")),
		Node("cheap", NodeLabels("tier=cheap"), Allocatable("cpu="+room)),
	}
}

func TestPodsMoveToACheaperTier(t *testing.T) {
	for name, tc := range map[string]struct {
		args    string
		cluster objects
		want    string
	}{
		"all that have room":             {"", tiered("4"), "small>cheap large>cheap"},
		"as many as have room":           {"", tiered("2"), "small>cheap"},
		"DrainNode moves all":            {"mode: DrainNode", tiered("4"), "small>cheap large>cheap"},
		"or none":                        {"mode: DrainNode", tiered("2"), ""},
		"none if one of them may not":    {"mode: DrainNode", append(tiered("4"), Pod("fixed", "dear", Bare)), ""},
		"only the selected pods":         {"podSelectors: [{selector: {matchLabels: {app: large}}}]", tiered("4"), "large>cheap"},
		"not to an emptier dear node":    {"", append(tiered("2"), Node("other", NodeLabels("tier=dear"))), "small>cheap"},
		"not to a node outside any tier": {"", append(tiered("2"), Node("other")), "small>cheap"},
		"nothing while it is paused":     {"paused: true", tiered("4"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			expectPlan(t, sim.Policy("CustomPriority", twoTiers+tc.args, ""), tc.cluster, tc.want)
		})
	}
}

func TestADrainedNodeKeepsATaintOnlyWithAutoCordon(t *testing.T) {
	for args, want := range map[string]roles{"": nil, "autoCordon: true": {"dear": cluster.Donor}} {
		s := sim.New(t, sim.Policy("CustomPriority", twoTiers+"mode: DrainNode, "+args, ""))
		s.Apply(tiered("4")...)
		for _, victim := range []string{"small", "large"} {
			expectRoles(t, s, roles{"dear": cluster.Emptying})
			s.ExpectEvicted(victim)
			replace(s, victim, "cheap")
			s.Delete(s.Pod(victim))
		}
		expectRoles(t, s, want)
	}
}

func TestANodeThatCannotBeDrainedTakesNoRoomFromTheNext(t *testing.T) {
	dear := NodeLabels("tier=dear")
	all := append(tiered("3"), Node("a", dear), Pod("fits", "a", Requests("cpu=2")), Pod("too-large", "a", Requests("cpu=2")))
	expectPlan(t, sim.Policy("CustomPriority", twoTiers+"mode: DrainNode", ""), all, "small>cheap large>cheap")
}
