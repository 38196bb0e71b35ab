package reactors

import (
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/planner"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/price"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// consolidate is the rule Consolidate. It empties whole nodes, so that an autoscaler can remove them.
//
// A node goes through these roles:
//
//   - Sparse: it is under the threshold.
//   - Donor: the planner has found that the cluster is cheaper without it.
//   - Emptying: it is one of the donors whose pods are moving now.
//   - Emptied: its pods are gone.
//
// An empty node that is to take the pods of dearer ones has the role Receiver.
type consolidate struct {
	NodeSelector string                     `json:"nodeSelector"`
	Threshold    float64                    `json:"threshold"`
	Ceiling      *float64                   `json:"ceiling"`
	Weights      map[v1.ResourceName]uint32 `json:"resourceWeights"`
	MinNodes     uint32                     `json:"minNodes"`
	SettleTime   metav1.Duration            `json:"settleTime"`
	Steering     bool                       `json:"steering"`
	// MaxEmptyingNodes is a number, or a percentage of the nodes that the rule covers.
	MaxEmptyingNodes string `json:"maxEmptyingNodes"`
	// MoveCostPercent is the saving that each move has to bring, in percent of what the average pod costs.
	MoveCostPercent float64 `json:"moveCostPercent"`
	price.Args

	selector    labels.Selector
	maxEmptying intstr.IntOrString
	// resources has the keys of Weights, sorted.
	resources []v1.ResourceName
}

// leavingRoles are the roles of the nodes that do not stay.
const leavingRoles = cluster.Donor | cluster.Emptying | cluster.Emptied

// defaultCeiling is the ceiling, in percent, if the args give none and the pod's scheduler does not pack.
const defaultCeiling = 85

func defaultConsolidate() *consolidate {
	return &consolidate{
		Threshold:  50,
		Weights:    map[v1.ResourceName]uint32{v1.ResourceCPU: 1, v1.ResourceMemory: 1, "nvidia.com/gpu": 1},
		MinNodes:   1,
		SettleTime: metav1.Duration{Duration: 5 * time.Minute},
		Steering:   true,

		MaxEmptyingNodes: "10%",
		MoveCostPercent:  5,
	}
}

func (r *consolidate) Complete(path *field.Path) field.ErrorList {
	errs := policy.NotNegative(r.SettleTime, path.Child("settleTime"))
	errs = append(errs, r.Args.Complete(path)...)
	r.selector = policy.ParseSelector(r.NodeSelector, path.Child("nodeSelector"), &errs)
	r.resources = slices.Sorted(maps.Keys(r.Weights))

	validatePercent := func(arg string, percent float64) {
		if percent <= 0 || percent > 100 {
			errs = append(errs, field.Invalid(path.Child(arg), percent, "must be more than 0 and at most 100"))
		}
	}
	validatePercent("threshold", r.Threshold)
	if r.Ceiling != nil {
		validatePercent("ceiling", *r.Ceiling)
	}
	if r.MinNodes == 0 {
		errs = append(errs, field.Invalid(path.Child("minNodes"), 0, "must be 1 or more"))
	}
	r.maxEmptying = intstr.Parse(r.MaxEmptyingNodes)
	if count, err := intstr.GetScaledValueFromIntOrPercent(&r.maxEmptying, 100, true); err != nil || count < 1 {
		const detail = "must be 1 or more, or a percentage such as 10%"
		errs = append(errs, field.Invalid(path.Child("maxEmptyingNodes"), r.MaxEmptyingNodes, detail))
	}
	if r.MoveCostPercent < 0 {
		errs = append(errs, field.Invalid(path.Child("moveCostPercent"), r.MoveCostPercent, "must not be negative"))
	}
	for _, name := range r.resources {
		errs = append(errs, validateResourceName(name, path.Child("resourceWeights"))...)
	}
	if !slices.ContainsFunc(r.resources, func(name v1.ResourceName) bool { return r.Weights[name] > 0 }) {
		errs = append(errs, field.Required(path.Child("resourceWeights"), "a weight above 0 for some resource"))
	}
	return errs
}

func (r *consolidate) Describe() rule.Descriptor {
	below := map[v1.ResourceName]float64{}
	for _, name := range r.resources {
		below[name] = r.Threshold
	}
	return rule.Descriptor{
		Steers:          r.Steering,
		LeadTime:        r.SettleTime.Duration,
		PlanTime:        planner.RecoveryTimeout,
		Packs:           &rule.Packing{Below: below},
		VetoDestination: r.vetoDestination,
		WhyNodeStays:    r.whyNodeStays,
	}
}

// KeysFor ignores few changes, because whether a donor can be emptied depends on all its pods and on every other node.
func (r *consolidate) KeysFor(_ *rule.View, change cluster.Change, enqueue func(rule.Subject)) {
	if change.Is(planChanges) {
		enqueue(rule.Everything)
	}
}

func (r *consolidate) React(view *rule.View, subject rule.Subject) []rule.Action {
	if subject != rule.Everything {
		return nil
	}
	pass := &consolidationPass{consolidate: r, draft: rule.NewDraft(view)}
	pass.view = pass.draft.View
	pass.run()
	if pass.wait != nil {
		cause := fmt.Sprintf("nodes are under %g%% of their allocatable", r.Threshold)
		pass.draft.Add(rule.Wait{Cause: cause, Block: pass.wait.UntilTime(pass.deadline)})
	} else if !pass.deadline.IsZero() {
		pass.draft.Add(rule.Revisit{Subject: subject, At: pass.deadline})
	}
	return pass.draft.Actions()
}

// vetoDestination keeps other rules from adding to a node that is to be emptied.
func (r *consolidate) vetoDestination(view *rule.View, step *rule.Step) func(*cluster.Node) bool {
	vetoed := leavingRoles
	if step.Destination.MayRefill {
		vetoed &^= cluster.Emptied
	}
	return func(node *cluster.Node) bool { return view.Assignment(node).Role&vetoed != cluster.NoRole }
}

func (r *consolidate) goal() *planner.Goal {
	return &planner.Goal{
		Cause: func(pod *cluster.Pod) string {
			return "node " + pod.Node + " is being emptied, as its pods fit on others"
		},
		CauseOnStayingNode: "it makes room for the pods of a node that is being emptied",
		Holds:              r.holds,
		Receives: func(view *rule.View, node *cluster.Node) bool {
			role := view.Assignment(node).Role
			return (isInUse(node) || role == cluster.Receiver) && role&leavingRoles == cluster.NoRole && view.InScope(node)
		},
		Ceiling: r.ceilingFor,
		// A replacement that is alone on its node has only swapped one node in use for another, unless that was the plan.
		Ineffective: func(view *rule.View, node *cluster.Node) bool {
			return hasLeavingRole(view, node) || node.PodsToDrain == 1 && view.Assignment(node).Role != cluster.Receiver
		},
		Steering: r.Steering,
		MayTaint: r.covers,
		Shuns:    hasLeavingRole,
	}
}

// holds keeps the planner from moving a pod off a node that stays, if that is not the rule's or was just moved there.
func (r *consolidate) holds(view *rule.View, pod *cluster.Pod) *rule.Block {
	node := view.Node(pod.Node)
	if !r.covers(view, node) {
		return rule.Blocked(rule.NotCandidate, "the rule does not cover its node")
	}
	if pod.WasRebalanced() && !hasLeavingRole(view, node) {
		return checkNothingJustArrived(view, node)
	}
	return nil
}

// covers reports whether the rule may empty or taint the node.
func (r *consolidate) covers(view *rule.View, node *cluster.Node) bool {
	return !node.ControlPlane && !node.Virtual && !node.Cordoned && view.InScope(node) && r.selector.Matches(node.Labels)
}

// steers reports whether a node with the role gets that role's taint. Karpenter takes a PreferNoSchedule taint for a
// hard one, so its nodes get those only from the planner, while a replacement has to be kept away from them.
func (r *consolidate) steers(node *cluster.Node, role cluster.SteeringRole) bool {
	return r.Steering && (role == cluster.Emptying || !node.Karpenter)
}

func hasLeavingRole(view *rule.View, node *cluster.Node) bool {
	return view.Assignment(node).Role&leavingRoles != 0
}

// utilization returns the weighted mean of the requests, in percent, over the resources that the node has.
func (r *consolidate) utilization(requests nodeRequests) float64 {
	var sum, totalWeight float64
	for _, name := range r.resources {
		if hasResource(requests.node, name) {
			weight := float64(r.Weights[name])
			sum += requests.percent(name) * weight
			totalWeight += weight
		}
	}
	return sum / max(totalWeight, 1)
}

// underThreshold is false for a node that has none of the weighted resources. Such a node is not idle,
// but of another kind than the rule is meant for.
func (r *consolidate) underThreshold(node *cluster.Node) bool {
	hasWeightedResource := slices.ContainsFunc(r.resources, func(name v1.ResourceName) bool {
		return r.Weights[name] > 0 && hasResource(node, name)
	})
	return hasWeightedResource && (r.Threshold == 100 || r.utilization(requestsOf(node)) < r.Threshold)
}

func (r *consolidate) ceilingFor(view *rule.View, pod *cluster.Pod) float64 {
	if r.Ceiling != nil {
		return *r.Ceiling
	}
	if percent, packs := view.Schedulers.PacksUpTo(pod); packs {
		return float64(percent)
	}
	return defaultCeiling
}
