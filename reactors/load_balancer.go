package reactors

import (
	"cmp"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// loadBalancer moves pods off the nodes whose measured load is too high. It is the reactor of
// ReduceHighLoadNode, of LowNodeLoad, and of LowNodeUtilization with metricsUtilization.
type loadBalancer struct {
	loadArgs
	loadMonitor
	// sustainedPolls is how many polls must find a node hot before its pods move.
	sustainedPolls int
	// No pod moves unless at least minNodes are Ready, and at least minCoolNodes are cool.
	minNodes, minCoolNodes int
	selectsPod             func(*cluster.Pod) bool
	eviction               rule.Eviction
	// spreads is set for LowNodeUtilization, which may oppose a rule that packs.
	spreads  *rule.Spreading
	dryRun   bool
	remedies loadRemedies
}

// loadRemedies holds the remedies that differ by rule, because each rule has its own names for the args.
type loadRemedies struct {
	measuring       string
	tooFewCoolNodes string
}

func (b *loadBalancer) Describe() rule.Descriptor {
	return rule.Descriptor{
		Steers:          b.Steering,
		OwnDryRun:       b.dryRun,
		LeadTime:        time.Duration(b.sustainedPolls-1) * b.pollInterval,
		Load:            &rule.LoadUse{Query: b.loadQuery(), Judge: b.judge},
		Spreads:         b.spreads,
		VetoDestination: b.vetoDestination,
		SkipReason:      b.skipReason,
	}
}

func (b *loadBalancer) KeysFor(view *rule.View, change cluster.Change, enqueue func(rule.Subject)) {
	series := view.LoadSeries(view.LoadSeriesName)
	if series == nil {
		return
	}
	if change.Is(cluster.LoadPolled) && change.ID == view.LoadSeriesName {
		// LoadCrossed is not enough. It misses a hot node whose last reading was hot too, but had expired.
		for _, node := range view.Nodes() {
			if series.Readings[node.Name].HotPolls > 0 || view.Assignment(node).Role != cluster.NoRole {
				enqueue(rule.Subject{Node: node.Name})
			}
		}
	}
	if change.Is(cluster.LoadCrossed) {
		enqueue(rule.Subject{Node: change.Node})
	}
	if !change.Is(cluster.NodeScopeChanged | cluster.AnyPodChange) {
		return
	}
	isHot := series.Readings[change.Node].HotPolls > 0
	hasRole := view.Assignment(view.Node(change.Node)).Role != cluster.NoRole
	if isHot || hasRole || series.Departures[change.Node] != nil {
		enqueue(rule.Subject{Node: change.Node})
	}
}

func (b *loadBalancer) React(view *rule.View, subject rule.Subject) []rule.Action {
	node := view.Node(subject.Node)
	if node == nil {
		return nil
	}
	draft := rule.NewDraft(view)
	if !b.needsAttention(view, node) {
		draft.Assign(node, cluster.NoRole, false)
		return draft.Actions()
	}

	// A nodeLoad does not show later actions of the draft, so it is read again after each of them.
	levels := b.currentLevels(view, view.LoadSeries(view.LoadSeriesName).Readings)
	source := newNodeLoad(b, draft.View, levels, node.Name)
	draft.Assign(node, source.role(), b.wantsTaint(source))
	source = source.reread(draft.View)

	if !source.isHotOrCoolingDown() {
		if source.role() != cluster.NoRole {
			draft.Add(rule.Revisit{Subject: subject, At: source.keepsRoleUntil()})
		}
		return draft.Actions()
	}
	if b.blockFor(source) == nil {
		relieveHotNode(draft, source)
		source = source.reread(draft.View)
	}

	// The node itself stays parked, so that it is looked at again after each poll.
	block := b.blockFor(source)
	if block == nil {
		block = rule.Blocked(rule.NoVictim, "no more of its pods can move")
	}
	block.Until(cluster.LoadPolled, view.LoadSeriesName).
		Until(cluster.AnyNodeChange, node.Name).
		UntilAny(cluster.NodeScopeChanged|moves.Cancelled|moves.ReplacementBound|cluster.SteeringChanged, nil).
		UntilTime(source.nextExpiry())
	// If each hot node's taint woke all the others at once, their decisions would grow with the square of their number.
	block.Eventually(cluster.AnyNodeChange | cluster.WorkloadChanged)
	if source.node.Karpenter {
		block.UntilAny(moves.Ended|moves.BecameOverdue, nil) // Its taint goes with its last move.
	}
	draft.Add(rule.Wait{Cause: source.cause(), Block: block})
	return draft.Actions()
}

// needsAttention is a cheap test that spares React the mean over all nodes for a node that is fine.
func (b *loadBalancer) needsAttention(view *rule.View, node *cluster.Node) bool {
	series := view.LoadSeries(view.LoadSeriesName)
	if series == nil || !b.covers(view, node) {
		return false
	}
	reading, _ := series.Fresh(node.Name, view.Now, b.maxSampleAge)
	hasRole := view.Assignment(node).Role != cluster.NoRole
	return reading.HotPolls > 0 || series.Departures[node.Name] != nil || hasRole
}

// blockFor returns why no pod may leave the node for now, or nil.
func (b *loadBalancer) blockFor(source *nodeLoad) *rule.Block {
	hotPolls := source.reading.HotPolls
	switch {
	case source.batch == nil && hotPolls < b.sustainedPolls:
		return rule.Blocked(rule.Measuring, "the load has lasted %d of %d polls", hotPolls, b.sustainedPolls).
			WithRemedy("%s", b.remedies.measuring)
	case !source.isKnown() || !source.needsRelief():
		const detail = "the last batch moved %d of its pods, and the readings get %v to show that"
		return rule.Blocked(rule.Cooldown, detail, len(source.batch), b.Cooldown.Duration).
			WithRemedy("wait, or lower the rule's cooldown")
	case !source.view.HasNodes(b.minNodes):
		return rule.Blocked(rule.TooFewNodes, "fewer than %d nodes are Ready", b.minNodes).
			WithRemedy("add nodes, or lower the rule's minNodes")
	case b.awaitsTaint(source):
		return rule.Blocked(rule.Steering, "the node is about to be tainted")
	}
	coolNodes := source.countCoolNodes(b.minCoolNodes)
	if coolNodes < b.minCoolNodes {
		const detail = "%d nodes are known to be below the target, and %d must be"
		return rule.Blocked(rule.TooFewNodes, detail, coolNodes, b.minCoolNodes).
			WithRemedy("%s", b.remedies.tooFewCoolNodes)
	}
	return nil
}

func (b *loadBalancer) steers(view *rule.View) bool { return b.Steering && view.CanSteer() }

func (b *loadBalancer) skipReason(view *rule.View, pod *cluster.Pod) string {
	series := cmp.Or(view.LoadSeries(view.LoadSeriesName), &cluster.LoadSeries{})
	_, known := series.Fresh(pod.Node, view.Now, b.maxSampleAge)
	switch {
	case !b.inPool(view.Node(pod.Node)):
		return "its node is in none of the rule's pools"
	case !b.selectsPod(pod):
		return "the rule's namespaces or selectors leave it out"
	case !known:
		return "the load of its node is unknown"
	}
	return ""
}

// vetoDestination keeps other rules from adding to a node that is hot.
func (b *loadBalancer) vetoDestination(view *rule.View, _ *rule.Step) func(*cluster.Node) bool {
	return func(node *cluster.Node) bool { return view.Assignment(node).Role == cluster.Hot }
}
