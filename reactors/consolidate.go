package reactors

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/replacement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// consolidate empties whole nodes. It takes a node through the roles Sparse, Donor,
// Emptying and Emptied.
type consolidate struct {
	NodeSelector string                     `json:"nodeSelector"`
	Threshold    float64                    `json:"threshold"`
	Ceiling      *float64                   `json:"ceiling"`
	Weights      map[v1.ResourceName]uint32 `json:"resourceWeights"`
	MinNodes     uint32                     `json:"minNodes"`
	SettleTime   metav1.Duration            `json:"settleTime"`
	Steering     bool                       `json:"steering"`

	nodes     labels.Selector
	resources []v1.ResourceName
}

func defaultConsolidate() *consolidate {
	return &consolidate{
		Threshold: 50, Weights: map[v1.ResourceName]uint32{v1.ResourceCPU: 1, v1.ResourceMemory: 1, "nvidia.com/gpu": 1},
		MinNodes: 1, SettleTime: metav1.Duration{Duration: 5 * time.Minute}, Steering: true,
	}
}

func (r *consolidate) Complete(path *field.Path) field.ErrorList {
	errs := policy.NotNegative(r.SettleTime, path.Child("settleTime"))
	r.nodes, r.resources = policy.ParseSelector(r.NodeSelector, path.Child("nodeSelector"), &errs), slices.Sorted(maps.Keys(r.Weights))
	for arg, percent := range map[string]*float64{"threshold": &r.Threshold, "ceiling": r.Ceiling} {
		if percent != nil && (*percent <= 0 || *percent > 100) {
			errs = append(errs, field.Invalid(path.Child(arg), *percent, "must be more than 0 and at most 100"))
		}
	}
	if r.MinNodes == 0 {
		errs = append(errs, field.Invalid(path.Child("minNodes"), 0, "must be 1 or more"))
	}
	for _, name := range r.resources {
		errs = append(errs, checkResource(name, path.Child("resourceWeights"))...)
	}
	if !slices.ContainsFunc(r.resources, func(name v1.ResourceName) bool { return r.Weights[name] > 0 }) {
		errs = append(errs, field.Required(path.Child("resourceWeights"), "a weight above 0 for some resource"))
	}
	return errs
}

func (r *consolidate) Steers() bool { return r.Steering }

func (r *consolidate) PacksBelow() (map[v1.ResourceName]float64, bool) {
	below := map[v1.ResourceName]float64{}
	for _, name := range r.resources {
		below[name] = r.Threshold
	}
	return below, false
}

// Concerns leaves out little: a proof rests on every pod of a donor, and every other node.
func (r *consolidate) Concerns(_ *rule.View, change cluster.Change, concerned func(rule.Subject)) {
	if change.Is(^(cluster.LoadPolled | cluster.LoadCrossed | cluster.PodRestarted)) {
		concerned(rule.Everything)
	}
}

// Objects keeps other rules from adding to a node that is to be empty.
func (r *consolidate) Objects(view *rule.View, _ *rule.Proposal) func(*cluster.Node) bool {
	return func(node *cluster.Node) bool { return view.Holds[node.Name].Role&vacated != 0 }
}

// vacated are the roles of the nodes that do not stay.
const vacated = cluster.Donor | cluster.Emptying | cluster.Emptied

func occupied(node *cluster.Node) bool { return node.Tenants > 0 }

// utilization is the weighted mean over the resources that the node has.
func (r *consolidate) utilization(l load) float64 {
	var sum, weights float64
	for _, name := range r.resources {
		if hasResource(l.node, name) {
			sum, weights = sum+l.percent(name)*float64(r.Weights[name]), weights+float64(r.Weights[name])
		}
	}
	return sum / max(weights, 1)
}

// packing is the rule at work.
type packing struct {
	*consolidate
	view  *rule.View
	yield func(*rule.Proposal) bool
	// stopped is set once yield has reported false.
	stopped bool
	// wait is why nothing moves for now, if there is a reason.
	wait     *rule.Block
	deadline time.Time
	effort   int
	// from is the candidate at which the choice starts, and untried the one at which it ran
	// out of effort.
	from, untried string
}

func (r *consolidate) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	return func(yield func(*rule.Proposal) bool) {
		if subject.Group != rule.Everything.Group {
			return
		}
		p := &packing{consolidate: r, view: view, yield: yield, from: subject.Node}
		defer p.chooseOnLater()
		if p.from != "" {
			p.chooseOn()
		} else {
			p.lookAtEverything()
		}
		if p.wait != nil && p.from == "" {
			p.propose(&rule.Proposal{Cause: fmt.Sprintf("nodes are under %g%% of their allocatable", r.Threshold), Wait: p.wait.UntilTime(p.deadline)})
		} else if !p.deadline.IsZero() {
			p.propose(&rule.Proposal{Revisit: &rule.Revisit{Subject: subject, At: p.deadline}})
		}
	}
}

func (p *packing) lookAtEverything() {
	p.survey()
	paused := p.yieldToPendingPods()
	for more := !paused; more && !p.stopped; {
		more = p.advance()
	}
	if p.current() != nil {
		return
	}
	for _, node := range p.withRole(cluster.Full) {
		p.give(node, 0)
	}
	p.awaitLastPods()
}

func (p *packing) propose(proposal *rule.Proposal) { p.stopped = p.stopped || !p.yield(proposal) }

func (p *packing) role(node *cluster.Node) cluster.Role { return p.view.Holds[node.Name].Role }

func (p *packing) give(node *cluster.Node, role cluster.Role) {
	if hold := p.view.Holds[node.Name]; hold.Role != role || role != 0 && hold.Steer != p.Steering {
		p.propose(&rule.Proposal{Hold: &rule.Hold{Node: node.Name, Role: role, Steer: p.Steering}})
	}
}

func (p *packing) steers() bool { return p.Steering && !p.view.SteeringDenied }

func (p *packing) lookAgainAt(t time.Time) { p.deadline = cluster.Earliest(p.deadline, t) }

func (p *packing) covers(node *cluster.Node) bool {
	controlPlane := node.Labels.Has("node-role.kubernetes.io/control-plane") || node.Labels.Has("node-role.kubernetes.io/master")
	return p.view.InScope(node) && p.nodes.Matches(node.Labels) && !node.Virtual && !node.Cordoned && !controlPlane
}

// survey keeps each node's role in step with its pods and its marks.
func (p *packing) survey() {
	for _, node := range p.view.Nodes() {
		role := p.roleByLoad(node)
		if role&vacated != 0 && scaleDownBlock(node, p.view.Now) != nil {
			role = cluster.Sparse
		}
		p.give(node, role)
	}
}

func (p *packing) roleByLoad(node *cluster.Node) cluster.Role {
	role := p.role(node)
	// The taint of an emptied node outlives the process that set it.
	emptied := role == cluster.Emptied || role == 0 && p.Steering && node.Roles()&cluster.Emptied != 0
	switch {
	case emptied && p.nodes.Matches(node.Labels) && p.remainingPod(node) == nil:
		return cluster.Emptied
	case !p.covers(node):
		return 0
	case role == cluster.Full, role == cluster.Emptying:
		return role
	case !p.underThreshold(node):
		return 0
	case role == cluster.Donor:
		return role
	}
	return cluster.Sparse
}

// underThreshold is false for a node that has none of the weighted resources. It is not idle,
// but of another kind than the rule is meant for.
func (r *consolidate) underThreshold(node *cluster.Node) bool {
	weighed := slices.ContainsFunc(r.resources, func(name v1.ResourceName) bool { return r.Weights[name] > 0 && hasResource(node, name) })
	return weighed && r.utilization(loadOf(node)) < r.Threshold
}

func (p *packing) withRole(roles cluster.Role) []*cluster.Node {
	nodes := slices.DeleteFunc(slices.Clone(p.view.Nodes()), func(node *cluster.Node) bool { return p.role(node)&roles == 0 })
	costs := make(map[*cluster.Node]float64, len(nodes))
	for _, node := range nodes {
		if occupied(node) {
			costs[node] = 1 + p.utilization(loadOf(node))
		}
	}
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int {
		return cmp.Or(cmp.Compare(costs[a], costs[b]), cmp.Compare(a.Running, b.Running))
	})
	return nodes
}

// advance takes the next step, and reports whether another may follow at once.
func (p *packing) advance() bool {
	if node := p.current(); node != nil {
		return p.empty(node)
	}
	donors := p.withRole(cluster.Donor)
	switch {
	case len(donors) == 0:
		donors = p.choose()
	case p.staying() < int(p.MinNodes):
		return p.letGo(donors[len(donors)-1])
	default:
		p.coarsestFirst(donors)
		block := p.rehearse(donors[0], p.role)
		if block != nil && p.waitOut(block) {
			return false
		}
		if block != nil {
			return p.letGo(donors[0])
		}
	}
	for _, node := range donors {
		p.give(node, cluster.Donor)
	}
	if len(donors) > 0 {
		p.give(donors[0], cluster.Emptying)
	}
	// A caller that only looks has given no roles.
	return len(donors) > 0 && p.role(donors[0]) == cluster.Emptying
}

// staying counts the nodes that will be left.
func (p *packing) staying() (count int) {
	for _, node := range p.view.Nodes() {
		if p.covers(node) && !node.Retiring && p.role(node)&vacated == 0 {
			count++
		}
	}
	return count
}

func (p *packing) move(pod *cluster.Pod, roleOf func(*cluster.Node) cluster.Role) *rule.Proposal {
	next := replacement.Pod(p.view.State, pod)
	return &rule.Proposal{
		Pod: pod, Cause: "node " + pod.Node + " is being emptied, as its pods fit on others", Optional: true,
		Helps: func(node *cluster.Node) bool { return roleOf(node)&vacated == 0 && p.receives(node, next) },
		// A replacement that is alone on its node has only swapped one node in use for another.
		Futile: func(node *cluster.Node) bool { return p.role(node)&vacated != 0 || node.Tenants == 1 },
	}
}

// receives reports whether a node that is in use has room under the ceiling.
func (p *packing) receives(node *cluster.Node, pod *cluster.Pod) bool {
	const spreadingCeiling = 85
	ceiling := float64(spreadingCeiling)
	if p.Ceiling != nil {
		ceiling = *p.Ceiling
	} else if percent, packs := p.view.Schedulers.Fills(pod); packs {
		ceiling = float64(percent)
	}
	after := loadOf(node).with(pod, 1)
	return !after.exceeds(bound{v1.ResourceCPU, ceiling}) && !after.exceeds(bound{v1.ResourceMemory, ceiling}) && p.view.InScope(node) && occupied(node)
}
