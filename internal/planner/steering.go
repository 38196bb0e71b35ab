package planner

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/binpack"
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/replacement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// negligibleMissChance is the chance of a bad landing above which the shunned nodes are closed. It is far below
// maxMissPercent, because a plan may have thousands of moves.
const negligibleMissChance = 0.002

// PendingTimeout is how long a plan waits for a Pending pod that is in its way. Most pods are scheduled within it.
const PendingTimeout = time.Minute

// steering finds the taints under which the scheduler puts one replacement on a good node.
type steering struct {
	*trial
	model *model
	route *binpack.Route
	pod   *binpack.Pod

	step         *rule.Step
	destinations rule.Destinations
	// contested names the nodes on which the replacement is not known to leave room for the plan's other pods.
	// For those in detourTried it is known not to.
	contested, detourTried sets.Set[string]
	fullNodes              int
	// triedLifting is set once the taints of full nodes have been lifted, which is done only once.
	triedLifting bool
}

func newSteering(t *trial, m *model, route *binpack.Route, pod *binpack.Pod) *steering {
	contested := sets.New[string]()
	for _, node := range route.Contested(pod) {
		contested.Insert(m.nodeOf(node).Name)
	}
	victim, hold := m.victimOf(pod), m.hold
	newPod := replacement.Pod(t.view.Reader, victim)
	step := m.goal.stepFor(t.view, victim, func(view *rule.View, node *cluster.Node) bool {
		return contested.Has(node.Name) || hold.bars(view, newPod, node)
	})
	return &steering{
		trial:        t,
		model:        m,
		route:        route,
		pod:          pod,
		step:         step,
		destinations: t.view.Guard.Destinations(t.view, step),
		contested:    contested,
		detourTried:  sets.New[string](),
	}
}

// run changes the trial's taints until the replacement lands well. It returns the node that it most likely lands on.
func (s *steering) run() (*cluster.Node, *rule.Block) {
	query := s.view.NewQuery(s.step.Pod)
	for {
		landing := query.Landing()
		node, block := s.judgeOrSteer(query, landing)
		landing.Release()
		if node != nil || block != nil {
			return node, block
		}
	}
}

// judgeOrSteer returns neither a node nor a block if it has changed taints, which calls for a new Landing.
func (s *steering) judgeOrSteer(query *placement.Query, landing *placement.Landing) (*cluster.Node, *rule.Block) {
	unwanted := slices.DeleteFunc(slices.Clone(landing.Top), s.isGood)
	// The best nodes are asked first, because each contested node that is asked costs a search for a detour.
	if len(unwanted) == len(landing.Top) && !slices.ContainsFunc(landing.Feasible, s.isGood) {
		return nil, s.noRoomBlock(landing)
	}
	missChance := 1.0
	if len(unwanted) == 0 {
		missChance = landing.MissChance(s.destinations.Allows)
	}
	if missChance <= negligibleMissChance {
		return s.likeliestNode(query, landing)
	}
	// Taints are left as they are for as long as they do no harm, which saves node patches.
	if !s.triedLifting {
		s.triedLifting = true
		lifted := s.liftFullTaints()
		if lifted {
			return nil, nil
		}
	}

	if len(unwanted) > 0 {
		return nil, s.taintAll(unwanted)
	}
	narrowed := s.narrowSample(landing)
	switch {
	case narrowed:
		return nil, nil
	case missChance <= s.view.MaxMissChance:
		return s.likeliestNode(query, landing)
	}
	const detail = "the scheduler scores only %d of the %d nodes that fit pod %s, and would miss the good ones %.0f%% of the time"
	return nil, rule.Blocked(rule.BadLanding, detail, landing.SampleSize(), len(landing.Feasible), s.step.Pod.Key, 100*missChance).
		WithRemedy("raise the scheduler's percentageOfNodesToScore and pass --scheduler-config, or raise the evictor's maxMissPercent")
}

// isGood reports whether the replacement may land on the node. A contested node is, if there is another route.
func (s *steering) isGood(node *cluster.Node) bool {
	if s.contested.Has(node.Name) && !s.detourTried.Has(node.Name) {
		s.detourTried.Insert(node.Name)
		if s.route.CanDetour(s.pod, s.model.nodeNamed(node.Name)) {
			s.contested.Delete(node.Name)
		}
	}
	return s.destinations.Allows(node)
}

func (s *steering) likeliestNode(query *placement.Query, landing *placement.Landing) (*cluster.Node, *rule.Block) {
	node, fitError := query.FirstFit(landing.Top, query.Fit)
	if node != nil {
		return node, nil
	}
	const detail = "Pending pod %s would take the room that pod %s needs"
	block := rule.Blocked(rule.AwaitingCapacity, detail, fitError.PendingPods[0].Key, s.step.Pod.Key)
	for _, pending := range fitError.PendingPods {
		block.UntilTime(pending.PendingSince().Add(PendingTimeout))
	}
	return nil, block
}

const softRoles = cluster.Donor | cluster.Emptied | cluster.Full

// taintAll makes each of the nodes less attractive to the scheduler, or says why it cannot.
func (s *steering) taintAll(nodes []*cluster.Node) *rule.Block {
	goal := s.model.goal
	for _, stale := range nodes {
		node := s.view.Node(stale.Name)
		taints := node.WantedTaints()
		extra := s.view.Assignment(node).Extra
		switch {
		case taints != stale.WantedTaints():
			// It has just been tainted together with the other shunned nodes.
		case !s.steers || !goal.MayTaint(s.view, node) || taints&cluster.HardRoles != cluster.NoRole:
			return s.badLandingBlock(node)
		case goal.shuns(s.view, node) && taints&softRoles == cluster.NoRole:
			s.taintShunned(cluster.Donor)
		case goal.shuns(s.view, node):
			s.setExtra(node, extra|cluster.Emptying)
		case taints&softRoles == cluster.NoRole && s.fullNodes < maxSteered:
			s.fullNodes++
			s.setExtra(node, extra|cluster.Full)
		default:
			return s.badLandingBlock(node)
		}
	}
	return nil
}

// taintShunned gives a taint to each shunned node, and reports whether any lacked it. A node needs only one soft taint.
func (s *steering) taintShunned(taint cluster.SteeringRole) (tainted bool) {
	goal := s.model.goal
	for _, node := range slices.Clone(s.view.Nodes()) {
		hasIt := s.view.Assignment(node).Extra&taint != cluster.NoRole || taint&softRoles != 0 && node.WantedTaints()&softRoles != 0
		if !hasIt && goal.shuns(s.view, node) && goal.MayTaint(s.view, node) {
			s.setExtra(node, s.view.Assignment(node).Extra|taint)
			tainted = true
		}
	}
	return tainted
}

// narrowSample makes it likelier that the best node of the scheduler's sample is a good one, and reports whether it
// could. A PreferNoSchedule taint does not keep a node out of the sample, so the shunned nodes get NoSchedule.
func (s *steering) narrowSample(landing *placement.Landing) bool {
	if !s.steers {
		return false
	}
	closed := s.taintShunned(cluster.Emptying)
	if closed {
		return true
	}
	contestedBefore := s.contested.Len()
	unwanted := slices.DeleteFunc(slices.Clone(landing.Feasible), func(node *cluster.Node) bool {
		return s.isGood(node) || node.WantedTaints()&softRoles != cluster.NoRole || !s.model.goal.MayTaint(s.view, node)
	})
	if s.contested.Len() < contestedBefore {
		return true
	}
	if len(unwanted) == 0 || s.fullNodes+len(unwanted) > maxSteered {
		return false
	}
	block := s.taintAll(unwanted)
	return block == nil
}

func (s *steering) noRoomBlock(landing *placement.Landing) *rule.Block {
	// If only an objection of the guard is in the way, the user should hear of that.
	for _, node := range landing.Feasible {
		objection := s.destinations.Objection(node)
		if objection != nil && node.Name != s.step.Pod.Node && s.step.Destination.Improves(s.view, node) {
			return objectionBlock(s.step.Pod, node, objection)
		}
	}
	return s.model.goal.noRoomBlock(s.step.Pod)
}

func objectionBlock(pod *cluster.Pod, node *cluster.Node, objection *placement.FilterReason) *rule.Block {
	return rule.Blocked(rule.NoRoom, "pod %s has room on node %s, but that %s", pod.Key, node.Name, objection.One).
		WithRemedy("loosen the constraint or the other rule that the reason names, or make room on another node")
}

func (s *steering) badLandingBlock(node *cluster.Node) *rule.Block {
	if block := s.view.UnknownScheduler(s.step.Pod); block != nil {
		return block
	}
	why := "would not help"
	if objection := s.destinations.Objection(node); objection != nil {
		why = objection.One
	}
	block := rule.Blocked(rule.BadLanding, "the scheduler could put pod %s on %s, which %s", s.step.Pod.Key, node.Name, why)
	if s.steers {
		return block.WithRemedy("keep the pod off that node with a taint or an affinity, or let the rule's nodeSelector cover the node")
	}
	block.Detail += "; without steering that needs a scheduler that packs"
	if s.model.goal.Steering {
		return block.WithRemedy("let Reflex patch nodes, so that it can steer; reflex doctor checks that")
	}
	return block.WithRemedy("set the rule's steering: true, or have the scheduler score by MostAllocated")
}
