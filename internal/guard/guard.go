// Package guard allows a proposed move, or blocks it with a reason and with
// what would lift the block.
package guard

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/memory"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/replacement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Config is what a guard needs to know.
type Config struct {
	Policy *policy.Policy
	// Window is the span over which the policy's limits count.
	Window time.Duration
	// Self is the key of Reflex's own pod, if it runs in one, and Home its namespace.
	Self, Home string
	// DryRun says that every move is only rehearsed.
	DryRun bool
	// Instance tells this Reflex from another in the same cluster.
	Instance string
	// InitialWindow is how many optional moves may await their replacements at first. Zero means two.
	InitialWindow int
}

// Guard holds what the checks remember between moves. Like the state, it is
// used by one goroutine at a time.
type Guard struct {
	moves      *moves.Tracker
	self, home string
	instance   string
	dryRun     bool
	limits     []limit
	window     time.Duration
	// limitsNamespaces says that an object limiter shares those accounts.
	limitsNamespaces bool

	ledger   ledger
	credit   credit
	buckets  map[*policy.Evictor]*rate.Limiter
	refusals map[string]*refusal
	backOffs map[backOffKey]memory.BackOff
	notices  []Notice
	brake    brake
}

// New returns a guard that remembers nothing yet.
func New(config Config, tracker *moves.Tracker) *Guard {
	g := &Guard{
		moves: tracker,
		self:  config.Self, instance: config.Instance, home: config.Home, dryRun: config.DryRun, ledger: ledger{accounts: map[account]memory.Tally{}},
		refusals: map[string]*refusal{}, backOffs: map[backOffKey]memory.BackOff{}, brake: newBrake(cmp.Or(config.InitialWindow, defaultInitialWindow)),
	}
	g.SetPolicy(config.Policy, config.Window)
	return g
}

// SetPolicy takes over a policy's limits. What has been spent stays spent.
func (g *Guard) SetPolicy(p *policy.Policy, window time.Duration) {
	former := slices.Collect(maps.Values(g.buckets))
	g.limits, g.window, g.limitsNamespaces, g.credit.block = limitsOf(p.Limits), window, false, 0
	g.ledger.keep, g.buckets = map[memory.Scope]time.Duration{memory.Churn: churnWindow}, map[*policy.Evictor]*rate.Limiter{}
	for _, l := range g.limits {
		g.ledger.track(l.scope, g.window)
		g.credit.allow(l.max)
	}
	for i := range p.Profiles {
		evictor := &p.Profiles[i].Evictor
		g.limitsNamespaces = g.limitsNamespaces || evictor.Budgets.Namespace.On()
		for _, enabled := range p.Profiles[i].Rules {
			if spreader, ok := enabled.Args.(rule.Spreader); ok && spreader.NodeLimit() != nil {
				g.ledger.track(memory.RuleNode, g.window)
				g.credit.allow(int(min(*spreader.NodeLimit(), memory.Everything)))
			}
		}
		g.buckets[evictor] = bucketFor(&evictor.Budgets, &former)
		for scope, limiter := range map[memory.Scope]policy.Limiter{memory.Workload: evictor.Budgets.Workload, memory.Namespace: evictor.Budgets.Namespace} {
			if limiter.On() {
				g.ledger.track(scope, limiter.Window)
				g.credit.allow(limiter.Max.Of(limiter.Max.Value))
			}
		}
	}
}

// review is one proposal on its way through the checks.
type review struct {
	*Guard
	*rule.Proposal
	view    *rule.View
	evictor *policy.Evictor
	node    *cluster.Node
	// workload is nil for a bare pod.
	workload *cluster.Workload
	owners   []cluster.Ancestor
	// prediction is set once the method has been chosen.
	prediction *replacement.Prediction
	// move is filled in as the checks pass.
	move *moves.Move
}

func (g *Guard) newReview(view *rule.View, evictor *policy.Evictor, proposal *rule.Proposal, move *moves.Move) *review {
	pod := proposal.Pod
	return &review{
		Guard: g, Proposal: proposal, view: view, evictor: evictor,
		node: view.Node(pod.Node), workload: view.Workload(pod), owners: view.Ancestors(pod), move: move,
	}
}

// permissions say whether the pod may be touched at all.
var permissions = []func(*review) *rule.Block{
	(*review).neverMoved,
	(*review).ownersKnown,
	(*review).consent,
	(*review).protections,
	(*review).namespaceSelected,
	(*review).chooseMethod,
	(*review).predict,
	(*review).expectedReplicas,
	(*review).notPaused,
	(*review).viewCurrent,
	(*review).noOutage,
}

// checks run from the lasting reasons to the passing ones, so that a block
// names what really stands in the way. Placement is late because it costs most.
var checks = slices.Concat(permissions, []func(*review) *rule.Block{
	(*review).reactorReady,
	(*review).enoughNodes,
	(*review).inWindow,
	(*review).worthDisrupting,
	(*review).canSurge,
	(*review).replacementComes,
	(*review).notLooping,
	(*review).majorityReady,
	(*review).quorumKept,
	(*review).backedOff,
	(*review).budgetAllows,
	(*review).paced,
	(*review).earlierMovesAreBack,
	(*review).enoughAvailable,
	(*review).withinLimiters,
	(*review).withinLimits,
	(*review).withinNodeLimit,
	(*review).fewInFlight,
	(*review).replacementsStart,
	(*review).withinRate,
	(*review).onRecord,
	(*review).destination,
})

// Admit checks a proposal. If it passes, the move is assumed into the state and
// charged to the limits in the same step, so the next proposal cannot count on
// the same room or budget.
func (g *Guard) Admit(view *rule.View, evictor *policy.Evictor, proposal *rule.Proposal, why moves.Why) (*moves.Move, *rule.Block) {
	r := g.newReview(view, evictor, proposal, &moves.Move{
		Why: why,
		Spec: moves.Spec{
			Started:  view.Now,
			Timeout:  evictor.Timeout,
			Optional: proposal.Optional,
			InPlace:  proposal.InPlace,
			Recorded: evictor.Records,
			Reserved: evictor.ReservationFirst,
		},
		Victim:      proposal.Pod,
		Destination: moves.Destination{Ineffective: proposal.Futile},
		Shift:       proposal.Shift,
	})
	if block := r.run(checks); block != nil {
		return nil, block
	}
	g.moves.Assume(r.move)
	r.spend()
	g.brake.began(view.Moves, r.move)
	return r.move, nil
}

func (r *review) run(checks []func(*review) *rule.Block) *rule.Block {
	for _, check := range checks {
		if block := check(r); block != nil {
			return r.orUntilMethodChanges(block)
		}
	}
	return nil
}

// orUntilMethodChanges is needed because a workload's annotation picks the method,
// and the method decides which checks apply. The prediction rests on the owners too.
func (r *review) orUntilMethodChanges(block *rule.Block) *rule.Block {
	if r.move.Method == "" {
		return block
	}
	if r.prediction != nil && r.prediction.Pinned {
		block.Until(cluster.AnyNodeChange, r.node.Name) // a DaemonSet may give the node up, or want it again
	}
	return r.untilOwnersChange(block)
}

// Observe keeps what the guard remembers in step with a change to the state.
func (g *Guard) Observe(state *cluster.State, change cluster.Change) {
	if change.Is(cluster.PodRemoved) {
		delete(g.refusals, change.ID)
	}
	if !change.Is(cluster.PodAdded | cluster.PodChanged) {
		return
	}
	if move := moveFailingToStart(&g.moves.Index, state.Pod(change.ID)); move != nil && move.Stall == moves.NotStalled {
		g.brake.stall(move)
		state.Announce(cluster.BrakeChanged, "")
	}
}

// ObserveMove is Observe for a change to a move.
func (g *Guard) ObserveMove(state *cluster.State, event moves.Event, now time.Time) {
	switch {
	case event.Kind == moves.BecameOverdue:
		g.brake.stall(event.Move)
	case event.Kind == moves.Ended && event.Move.ExpectsReplacement:
		g.brake.ended(&g.moves.Index, event.Move, now)
	default:
		return
	}
	state.Announce(cluster.BrakeChanged, "")
}

// reactorReady also holds a replacement until its own move has been answered, and
// so can be judged.
func (r *review) reactorReady() *rule.Block {
	if r.Wait != nil || r.workload == nil {
		return r.Wait
	}
	if move := r.view.Moves.ReplacedBy(r.Pod); move != nil && move.Phase() == moves.Requested {
		return r.untilWorkloadChanges(rule.Blocked(rule.Syncing, "the eviction that it answers awaits its reply"))
	}
	return nil
}

// enoughNodes keeps the community descheduler's rule that a cluster of one node
// is left alone.
func (r *review) enoughNodes() *rule.Block {
	if r.view.HasNodes(2) {
		return nil
	}
	return rule.Blocked(rule.TooFewNodes, "fewer than 2 of the policy's nodes are Ready").UntilAny(cluster.NodeScopeChanged, nil)
}
