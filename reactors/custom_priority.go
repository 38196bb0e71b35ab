package reactors

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/planner"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// customPriority is Koordinator's rule CustomPriority. It moves pods from the nodes of dear tiers to those of cheaper
// ones, one node at a time.
type customPriority struct {
	koordinatorSelection
	Tiers      []nodeTier   `json:"evictionOrder"`
	Mode       priorityMode `json:"mode"`
	AutoCordon bool         `json:"autoCordon"`
	Steering   bool         `json:"steering"`
	Paused     bool         `json:"paused"`
	DryRun     bool         `json:"dryRun"`
	// NodeFit has no effect, because an optional move always needs a destination.
	NodeFit bool `json:"nodeFit"`
}

type nodeTier struct {
	Name         string                `json:"name"`
	NodeSelector *metav1.LabelSelector `json:"nodeSelector"`
	// Koordinator accepts the two thresholds and never reads them.
	KeepThreshold   map[v1.ResourceName]float64 `json:"keepThreshold"`
	RejectThreshold map[v1.ResourceName]float64 `json:"rejectThreshold"`

	selector labels.Selector
}

type priorityMode string

const (
	// bestEffort moves each pod that has a place, and drainNode moves a node's pods only if all have one.
	bestEffort priorityMode = "BestEffort"
	drainNode  priorityMode = "DrainNode"
)

func defaultCustomPriority() *customPriority { return &customPriority{Steering: true, NodeFit: true} }

func (r *customPriority) Complete(path *field.Path) field.ErrorList {
	errs := r.koordinatorSelection.Complete(path)
	r.Mode = cmp.Or(r.Mode, bestEffort)
	if r.Mode != bestEffort && r.Mode != drainNode {
		errs = append(errs, field.NotSupported(path.Child("mode"), r.Mode, []priorityMode{bestEffort, drainNode}))
	}
	if len(r.Tiers) < 2 {
		errs = append(errs, field.Required(path.Child("evictionOrder"), "two or more tiers of nodes, the dearest first"))
	}
	for i := range r.Tiers {
		tier, tierPath := &r.Tiers[i], path.Child("evictionOrder").Index(i)
		if tier.Name == "" {
			errs = append(errs, field.Required(tierPath.Child("name"), "a name for the tier"))
		} else if slices.ContainsFunc(r.Tiers[:i], func(earlier nodeTier) bool { return earlier.Name == tier.Name }) {
			errs = append(errs, field.Duplicate(tierPath.Child("name"), tier.Name))
		}
		if tier.NodeSelector == nil {
			errs = append(errs, field.Required(tierPath.Child("nodeSelector"), "a label selector for the tier's nodes"))
		}
		tier.selector = policy.ParseLabelSelector(tier.NodeSelector, tierPath.Child("nodeSelector"), &errs)
	}
	return errs
}

func (r *customPriority) Reactors() []rule.Reactor {
	if r.Paused {
		return nil
	}
	return []rule.Reactor{r}
}

func (r *customPriority) Describe() rule.Descriptor {
	return rule.Descriptor{
		Steers:          r.Steering,
		OwnDryRun:       r.DryRun,
		PlanTime:        planner.RecoveryTimeout,
		VetoDestination: r.vetoDestination,
		WhyNodeStays:    r.whyNodeStays,
	}
}

func (r *customPriority) KeysFor(_ *rule.View, change cluster.Change, enqueue func(rule.Subject)) {
	if change.Is(planChanges) {
		enqueue(rule.Everything)
	}
}

// tierOf returns the position of the first tier that selects the node.
func (r *customPriority) tierOf(view *rule.View, node *cluster.Node) (position int, inTier bool) {
	position = slices.IndexFunc(r.Tiers, func(tier nodeTier) bool { return tier.selector.Matches(node.Labels) })
	return position, position >= 0 && r.selectsNode(view, node) && !node.Virtual
}

func (r *customPriority) React(view *rule.View, subject rule.Subject) []rule.Action {
	if subject != rule.Everything {
		return nil
	}
	draft := rule.NewDraft(view)
	if block := r.takeNextSteps(draft); block != nil {
		draft.Add(rule.Wait{Cause: "pods run on nodes of a dearer tier", Block: block})
	}
	return draft.Actions()
}

// takeNextSteps returns why the rule waits, or nil if it has nothing to do or one of its moves is parked.
func (r *customPriority) takeNextSteps(draft *rule.Draft) *rule.Block {
	view := draft.View
	r.updateDrainedNodes(draft)
	if waiting := podsThatPausePlans(view); len(waiting) > 0 {
		r.stop(draft)
		return waiting[0].block(view)
	}
	for {
		node := planner.NodeWithClearance(view)
		if node == nil {
			started, block := r.startNextNode(draft)
			if !started {
				planner.LiftSteering(draft)
				return block
			}
			continue
		}
		deadline := view.Assignment(node).Since.Add(planner.RecoveryTimeout)
		tier, inTier := r.tierOf(view, node)
		progress := planner.Progress{Status: planner.Failed}
		if inTier && deadline.After(view.Now) {
			progress = planner.Continue(draft, r.goal(tier), node)
		}
		switch progress.Status {
		case planner.Waiting:
			return progress.Block.UntilTime(deadline)
		case planner.Parked:
			draft.Add(rule.Revisit{Subject: rule.Everything, At: deadline})
			return nil
		case planner.Failed:
			draft.Put(node.Name, planner.Rest(view))
		default:
			r.finish(draft, node)
		}
	}
}

func (r *customPriority) stop(draft *rule.Draft) {
	if node := planner.NodeWithClearance(draft.View); node != nil {
		draft.Put(node.Name, planner.Rest(draft.View))
	}
	planner.LiftSteering(draft)
}

// finish leaves a drained node with a taint if autoCordon is set. A cordon would outlast Reflex and its reasons.
func (r *customPriority) finish(draft *rule.Draft, node *cluster.Node) {
	assignment := cluster.Assignment{Extra: draft.View.Assignment(node).Extra}
	if r.Mode == drainNode && r.AutoCordon {
		assignment.Role = cluster.Donor
		assignment.Steer = r.Steering && !node.Karpenter
	}
	draft.Put(node.Name, assignment)
}

// updateDrainedNodes lifts the taint of autoCordon from a node that is no longer in a tier that gives pods away.
func (r *customPriority) updateDrainedNodes(draft *rule.Draft) {
	for _, node := range slices.Clone(draft.View.Nodes()) {
		assignment := draft.View.Assignment(node)
		if assignment.Role == cluster.Donor && assignment.Clearance == nil && (!r.AutoCordon || !r.isSource(draft.View, node)) {
			draft.Assign(node, cluster.NoRole, false)
		}
	}
}

func (r *customPriority) isSource(view *rule.View, node *cluster.Node) bool {
	tier, inTier := r.tierOf(view, node)
	return inTier && tier < len(r.Tiers)-1
}

// startNextNode gives the first node whose pods can move its Clearance. Otherwise it returns the first node's reason.
func (r *customPriority) startNextNode(draft *rule.Draft) (started bool, reason *rule.Block) {
	view := draft.View
	for tier, sources := range r.sourcesByTier(view) {
		clearer := r.clearerFor(view, tier)
		for _, node := range sources {
			clearance, block := r.planFor(view, node, clearer, reason == nil)
			if clearance != nil {
				extra := view.Assignment(node).Extra
				draft.Put(node.Name, cluster.Assignment{Role: r.role(), Steer: r.Steering, Since: view.Now, Extra: extra, Clearance: clearance})
				return true, nil
			}
			if block == nil {
				continue
			}
			if reason == nil {
				reason = rule.Blocked(block.Reason, "some pods stay on node %s: %s", node.Name, block.Detail).WithRemedy("%s", block.Remedy())
			}
			reason.UntilTime(block.Deadline)
		}
	}
	return false, reason
}

// sourcesByTier returns the nodes of each tier but the last, those with the fewest pods first.
func (r *customPriority) sourcesByTier(view *rule.View) [][]*cluster.Node {
	sources := make([][]*cluster.Node, len(r.Tiers)-1)
	for _, node := range view.Nodes() {
		if tier, inTier := r.tierOf(view, node); inTier && tier < len(sources) && node.PodsToDrain > 0 {
			sources[tier] = append(sources[tier], node)
		}
	}
	for _, nodes := range sources {
		slices.SortStableFunc(nodes, func(a, b *cluster.Node) int { return cmp.Compare(a.PodsToDrain, b.PodsToDrain) })
	}
	return sources
}

// clearerFor builds the model for a tier's nodes only once one of them has a pod to move.
func (r *customPriority) clearerFor(view *rule.View, tier int) func() *planner.Clearer {
	return sync.OnceValue(func() *planner.Clearer { return planner.NewClearer(view, r.goal(tier), r.role(), r.Mode == drainNode) })
}

// role is the one that a node has while its pods move.
func (r *customPriority) role() cluster.SteeringRole {
	if r.Mode == drainNode {
		return cluster.Emptying
	}
	return cluster.Donor
}

// planFor returns neither a plan nor a block for a node that has no pod to move.
func (r *customPriority) planFor(
	view *rule.View, node *cluster.Node, clearer func() *planner.Clearer, explain bool,
) (*cluster.Clearance, *rule.Block) {
	victims := slices.DeleteFunc(planner.PodsToMove(node), func(pod *cluster.Pod) bool { return !r.selectsPod(pod) })
	if len(victims) == 0 {
		return nil, nil
	}
	if until := view.Assignment(node).Since; until.After(view.Now) {
		return nil, rule.Blocked(rule.Cooldown, "an attempt to move them has just been given up").
			WithRemedy("wait for the next attempt").
			UntilTime(until)
	}
	// Koordinator takes the smallest pods first.
	slices.SortFunc(victims, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(a.Requests.CPU, b.Requests.CPU), cmp.Compare(a.Requests.Memory, b.Requests.Memory), cmp.Compare(a.Key, b.Key))
	})
	return clearer().Plan(victims, explain)
}

func (r *customPriority) goal(source int) *planner.Goal {
	isCheaper := func(view *rule.View, node *cluster.Node) bool {
		tier, inTier := r.tierOf(view, node)
		return inTier && tier > source
	}
	return &planner.Goal{
		Cause: func(pod *cluster.Pod) string {
			return fmt.Sprintf("node %s is in the tier %s, and a cheaper tier has room", pod.Node, r.Tiers[source].Name)
		},
		Holds:       func(*rule.View, *cluster.Pod) *rule.Block { return nil },
		Receives:    isCheaper,
		Ineffective: func(view *rule.View, node *cluster.Node) bool { return !isCheaper(view, node) },
		Steering:    r.Steering,
		MayTaint:    r.selectsNode,
		Shuns: func(view *rule.View, node *cluster.Node) bool {
			tier, inTier := r.tierOf(view, node)
			return inTier && tier <= source
		},
	}
}

// vetoDestination keeps other rules from moving a pod to a dearer tier, from which this rule would move it back.
func (r *customPriority) vetoDestination(view *rule.View, step *rule.Step) func(*cluster.Node) bool {
	if !r.selectsPod(step.Pod) {
		return nil
	}
	from, fromTier := r.tierOf(view, view.Node(step.Pod.Node))
	return func(node *cluster.Node) bool {
		to, toTier := r.tierOf(view, node)
		return toTier && to < len(r.Tiers)-1 && (!fromTier || to < from)
	}
}

func (r *customPriority) whyNodeStays(view *rule.View, node *cluster.Node) *rule.Block {
	if !r.isSource(view, node) {
		return rule.Blocked(rule.NotCandidate, "it is in the last tier, or in none").WithRemedy("change the rule's evictionOrder")
	}
	remaining := planner.PodsToMove(node)
	if len(remaining) == 0 {
		return nil
	}
	tier, _ := r.tierOf(view, node)
	clearance, block := r.planFor(view, node, r.clearerFor(view, tier), true)
	switch {
	case block != nil:
		return block
	case clearance != nil:
		return rule.Blocked(rule.Concurrency, "its pods have places, but their moves are held back").
			WithRemedy("see the blocked moves in reflex plan")
	}
	return rule.Blocked(rule.NotCandidate, "the rule does not select its pod %s", remaining[0].Key).
		WithRemedy("widen the rule's podSelectors or evictableNamespaces")
}
