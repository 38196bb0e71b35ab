package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/controller"
	"github.com/reflex-descheduler/reflex/internal/engine"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
	"github.com/reflex-descheduler/reflex/reactors"
)

var seeds = flag.Uint64("seeds", 150, "how many random histories the property tests try")

// Once events stop, evaluating everything from scratch finds nothing that the
// reactive path has not already done or parked.
func TestNothingIsMissed(t *testing.T) {
	seen := sets.New[string]()
	recordReasons := func(w *world) {
		for _, parked := range w.Parked() {
			seen.Insert(string(parked.Block.Reason))
		}
		// Only `reflex explain` gives this reason, since a rule plans no move for what is not a candidate.
		if w.explainedReasons().Has(rule.NotCandidate) {
			seen.Insert(string(rule.NotCandidate))
		}
	}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := newWorld(t, random, randomPolicy(random, true), append(Some(random, 0.1, sim.Option(sim.DryRun)), asLeader)...)
			switch seed % 5 {
			case 0:
				w.startHealthy()
			case 1:
				w.startDraining()
				recordReasons(w)
			case 2:
				w.startFragmented()
				recordReasons(w)
			case 3:
				w.startSeparated()
			case 4:
				w.startUnderOneRule(seed / 5)
			}
			for range 8 {
				w.changeNode()
				w.createPod()
			}
			for range 400 {
				Pick(random, events...)(w)
				if random.IntN(4) == 0 {
					w.rest()
					w.checkSweepFindsNothing()
					w.Update(w.checkPodsToDrain)
					recordReasons(w)
				}
			}
			w.rest()
			w.checkFreshStartFindsNothing()
			for _, move := range w.Moves {
				seen.Insert(move.Why.Strategy)
			}
		})
	}
	checkCoverage(t, seen)
}

// The rules that pass over pods are queued by so many changes that a lost wake-up seldom shows in a random history. So
// each of these histories begins with the rule's moves blocked by a PDB, and ends with that PDB allowing them.
func TestNothingIsMissedByARuleThatPassesOverPods(t *testing.T) {
	for _, name := range passingOver {
		for seed := range *seeds / 5 {
			t.Run(fmt.Sprint(name, " seed ", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 0))
				w := newWorld(t, random, sim.Policy(name, "", ""))
				w.startCrowded()
				for range random.IntN(40) {
					Pick(random, events...)(w)
				}
				w.rest()
				w.checkSweepFindsNothing()

				w.put(Budget("web", 1))
				w.rest()
				w.checkSweepFindsNothing()
			})
		}
	}
}

func (w *world) startCrowded() {
	w.Synced(w.Engine)
	w.put(Node("n0"))
	w.put(Node("n1"))
	w.put(Budget("web", 0))
	for i := range 4 {
		w.create(Pod(fmt.Sprint("web-", i), "n0", Of("web"), Spreading(Host, 1, "app=web")))
	}
	w.rest()
	if parked := w.Parked(); len(parked) == 0 || parked[0].Block.Reason != rule.DisruptionBudget {
		w.t.Fatalf("blocked are %v, want moves that the PDB holds", w.Details())
	}
}

// startHealthy gives Consolidate a chance. It needs a calm cluster, which random events seldom make.
func (w *world) startHealthy() {
	for i, app := range appNames[:2] {
		w.put(Node(nodeNames[i]))
		w.create(Pod(app, nodeNames[i], Of(app)))
	}
	w.rest()
	w.Clock.Step(time.Minute)
	w.rest()
}

// startSeparated gives RemovePodsViolatingPodAffinity a chance: a pod's companion runs on another node.
func (w *world) startSeparated() {
	w.put(Node("n0"))
	w.put(Node("n1"))
	w.create(Pod("web", "n0", Of("web"), Near(Required, Term(Host, "app=db"))))
	w.create(Pod("db", "n1", Of("db")))
	w.rest()
	w.Clock.Step(time.Minute)
	w.rest()
}

// startUnderOneRule gives the packing rules a sure chance in turn, as in a random policy some other rule nearly always
// vetoes their moves. The random policy takes over while the move is under way.
func (w *world) startUnderOneRule(turn uint64) {
	policies := []string{
		sim.Policy("HighNodeUtilization", "thresholds: {cpu: 30}", ""),
		sim.Policy("Consolidate", "settleTime: 0s", ""),
		sim.Policy("MakeRoom", "pendingFor: 0s", ""),
		sim.Policy("CustomPriority", "evictionOrder: [{name: dear, nodeSelector: {matchLabels: {disk: ssd}}}, {name: cheap, nodeSelector: {}}]", ""),
	}
	policy := policies[turn%uint64(len(policies))]
	w.Reload(policy)
	w.put(Node("n0", Taint("avoid:PreferNoSchedule"), NodeLabels("disk=ssd")))
	w.put(Node("n1"))
	w.create(Pod("web", "n0", Of("web"), Requests("cpu=1")))
	w.create(Pod("db", "n1", Of("db"), Requests("cpu=2100m")))
	if strings.Contains(policy, "MakeRoom") {
		w.create(Pod("large", "", Requests("cpu=3500m"), refused(w.Clock.Now())))
	}
	w.rest()
	w.Reload(w.policy)
}

func asLeader(config *engine.Config) {
	config.Self = cluster.Key(Namespace, "leader")
	config.SelfMove = guard.HandsOver
}

// startDraining gives SurgeOnDrain and the handover a chance. Each needs more things at once than random events bring together.
func (w *world) startDraining() {
	w.Synced(w.Engine)
	w.put(Node("n0", Cordoned))
	w.put(Node("n1", Taint("retire")))
	w.put(Node("n2"))
	w.put(Deployment("web", 1))
	w.put(neverAllowing("web"))
	w.create(Pod("web", "n0", Of("web")))
	w.put(Deployment("db", 2))
	w.create(Pod("standby", "n2", Of("db")))
	w.create(Pod("leader", "n1", Of("db")))
	w.rest()
	w.create(Pod("web-next", "n2", Of("web")))
	w.rest()
}

// explainedReasons asks the rules what `reflex explain` would about one node, and about each Pending pod.
func (w *world) explainedReasons() sets.Set[rule.Reason] {
	var blocks []*rule.Block
	for _, r := range w.Rules() {
		if nodes := r.View.Nodes(); r.WhyNodeStays != nil && len(nodes) > 0 {
			blocks = append(blocks, r.WhyNodeStays(r.View, nodes[w.uids%len(nodes)]))
		}
		if r.RoomFor == nil {
			continue
		}
		for _, pod := range r.View.Unschedulable() {
			_, block := r.RoomFor(r.View, pod)
			blocks = append(blocks, block)
		}
	}
	reasons := sets.New[rule.Reason]()
	for _, block := range blocks {
		if block != nil {
			reasons.Insert(block.Reason)
		}
	}
	return reasons
}

// checkCoverage keeps the property from passing for want of cases.
func checkCoverage(t *testing.T, seen sets.Set[string]) {
	for _, reason := range rule.Reasons {
		if !seen.Has(string(reason)) {
			t.Errorf("no history has a move blocked by %s", reason)
		}
	}
	for _, plugin := range reactors.Plugins() {
		if !seen.Has(plugin.Name) {
			t.Errorf("no history has a move by %s", plugin.Name)
		}
	}
}

// passingOver are the rules that park only a few of the pods that they could move.
var passingOver = []string{"EvenPodCount", "RemoveDuplicates", "RemovePodsViolatingTopologySpreadConstraint"}

func (w *world) parkedMoves() sets.Set[string] {
	moves := sets.New[string]()
	for _, parked := range w.Parked() {
		subject := parked.Retry.Node
		switch {
		case slices.Contains(passingOver, parked.Why.Strategy):
			// Which pods stand for the rest depends on the reasons, and one reason can hide another with no wake-up.
			subject = parked.Retry.Group
		case parked.Pod != nil && !strings.Contains(parked.Why.Strategy, "Load"):
			// Which of a hot node's pods wait is settled anew at each poll.
			subject = parked.Pod.Key
		}
		moves.Insert(fmt.Sprint(parked.Why.ProfileIndex, " ", parked.Why.Strategy, " ", subject))
	}
	return moves
}

// checkSweepFindsNothing catches a change that queued no key, and a blocked move
// that was not woken.
func (w *world) checkSweepFindsNothing() {
	moves, parked, reasons := len(w.Moves), w.parkedMoves(), w.Details()
	w.Sweep()
	w.Decide()
	// A sweep only queues the workloads that have victims, and their keys then wait as after any change.
	w.EndBursts()
	w.Decide()
	if len(w.Requests()) > 0 || len(w.Moves) > moves {
		w.t.Fatalf("a sweep evicts %v and simulates %d; blocked before it: %v", w.Requests(), len(w.Moves)-moves, reasons)
	}
	if after := w.parkedMoves(); !after.Equal(parked) {
		w.t.Fatalf("a sweep parks %v and unparks %v; blocked before it: %v", sets.List(after.Difference(parked)),
			sets.List(parked.Difference(after)), reasons)
	}
}

func (w *world) checkPodsToDrain(state *cluster.Store) {
	for _, node := range state.Nodes() {
		toDrain := slices.DeleteFunc(slices.Clone(node.Pods), func(pod *cluster.Pod) bool { return !pod.NeedsDrain() })
		if len(toDrain) != node.PodsToDrain {
			w.t.Fatalf("node %s counts %d pods to drain, and has %d", node.Name, node.PodsToDrain, len(toDrain))
		}
	}
}

// checkFreshStartFindsNothing catches a state that has drifted from the truth. It leaves
// out balancing, whose choice of pods follows from the moves that came before.
func (w *world) checkFreshStartFindsNothing() {
	policy := regexp.MustCompile(`(?m)^    balance:.*\n`).ReplaceAllString(w.policy, "")
	fresh := sim.New(w.t, policy, sim.DryRun)
	fresh.Clock.SetTime(w.Clock.Now())
	fresh.List(all[runtime.Object](w)...)
	for _, move := range w.movesThatAllRulesSee() {
		if pod := fresh.Pod(move.Victim.Name()); pod != nil && pod.UID == move.Victim.UID {
			fresh.Delete(pod) // nothing need be found about it, and others count on its going
		}
	}
	fresh.Decide()

	found, handled := handledPods(fresh), handledPods(w.Sim)
	if missed := found.Difference(handled); missed.Len() > 0 {
		w.t.Fatalf("a fresh start finds the pods with UIDs %v; it blocks %v", sets.List(missed), fresh.Details())
	}
}

// movesThatAllRulesSee has the simulated moves too, if every profile is a dry run.
func (w *world) movesThatAllRulesSee() []*moves.Move {
	rules := w.Rules()
	if slices.ContainsFunc(rules, func(r *controller.Rule) bool { return !r.DryRun }) {
		return w.InFlight()
	}
	return slices.Concat(w.InFlight(), rules[0].View.Moves.All())
}

func handledPods(s *sim.Sim) sets.Set[types.UID] {
	pods := sets.New[types.UID]()
	for _, move := range s.Moves {
		pods.Insert(move.Victim.UID)
	}
	for _, move := range s.InFlight() {
		if move.Origin.Ours() {
			pods.Insert(move.Victim.UID)
		}
	}
	for _, parked := range s.Parked() {
		if parked.Pod != nil {
			pods.Insert(parked.Pod.UID)
		}
	}
	return pods
}
