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
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/policy"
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
		if _, allocatable := l.node.Staying(name); allocatable > 0 {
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
	for more := !p.roomIsWanted(); more && !p.stopped; {
		more = p.advance()
	}
	if len(p.withRole(cluster.Emptying)) == 0 {
		for _, node := range p.withRole(cluster.Full) {
			p.give(node, 0)
		}
	}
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

// survey keeps each node's role in step with its pods.
func (p *packing) survey() {
	for _, node := range p.view.Nodes() {
		role := p.role(node)
		// The taint of an emptied node outlives the process that set it.
		emptied := role == cluster.Emptied || role == 0 && p.Steering && node.Roles()&cluster.Emptied != 0
		switch {
		case emptied && p.nodes.Matches(node.Labels) && !slices.ContainsFunc(node.Pods, func(pod *cluster.Pod) bool { return pod.Tenant() && !pod.Assumed }):
			role = cluster.Emptied
		case role == cluster.Full && p.covers(node):
		case !p.covers(node) || role != cluster.Emptying && p.utilization(loadOf(node)) >= p.Threshold:
			role = 0
		case role == 0, role == cluster.Emptied:
			role = cluster.Sparse
		}
		p.give(node, role)
	}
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

// roomIsWanted gives up every donor while some pod waits for a node of a kind that exists.
func (p *packing) roomIsWanted() bool {
	for _, pod := range p.view.Unschedulable() {
		if slices.ContainsFunc(p.view.Nodes(), func(node *cluster.Node) bool { return placement.Selects(pod, node) }) {
			for _, node := range p.withRole(cluster.Donor | cluster.Emptying) {
				p.give(node, cluster.Sparse)
			}
			p.wait = rule.Blocked(rule.AwaitingCapacity, "pod %s is waiting for room", pod.Key)
			return true
		}
	}
	return false
}

// advance takes the next step, and reports whether another may follow at once.
func (p *packing) advance() bool {
	if emptying := p.withRole(cluster.Emptying); len(emptying) > 0 {
		return p.empty(emptying[0])
	}
	donors := p.withRole(cluster.Donor)
	if len(donors) == 0 {
		donors = p.choose()
	} else if p.staying() < int(p.MinNodes) {
		p.give(donors[len(donors)-1], cluster.Sparse)
		return true
	} else if p.coarsestFirst(donors); p.rehearse(donors[0], p.role) != nil {
		p.give(donors[0], cluster.Sparse)
		return true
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

// patience is how long a node that is being emptied waits for a workload to recover.
const patience = 10 * time.Minute

// empty moves the node's next pod. Each is bound before the next goes, so that the scheduler
// sees them in the order of the proof.
func (p *packing) empty(node *cluster.Node) (done bool) {
	if p.wait = p.awaited(node); p.wait != nil {
		return false
	}
	pods := p.tenants(node)
	if len(pods) == 0 {
		p.give(node, cluster.Emptied)
		return p.role(node) == cluster.Emptied
	}
	recovering, patientUntil := []rule.Reason{rule.DisruptionBudget, rule.TooFewReady, rule.Syncing, rule.Stale, rule.Throttled}, p.view.Holds[node.Name].Since.Add(patience)
	block := p.mayMove(pods, func(block *rule.Block) bool {
		return slices.Contains(recovering, block.Reason) && patientUntil.After(p.view.Now)
	})
	full, badLanding := p.land(node, p.role)
	if block != nil || badLanding != nil {
		p.give(node, cluster.Sparse)
		return p.role(node) == cluster.Sparse
	}
	for _, other := range p.view.Nodes() {
		if slices.Contains(full, other) {
			p.give(other, cluster.Full)
		} else if p.role(other) == cluster.Full && p.receives(other, pods[0]) {
			p.give(other, 0)
		}
	}
	if p.wait = p.awaited(node); p.wait != nil {
		return false
	}
	if patientUntil.After(p.view.Now) {
		p.lookAgainAt(patientUntil)
	}
	p.propose(p.move(pods[0], p.role))
	if pods[0].Leaving() {
		p.wait = p.awaited(node)
		return p.wait == nil
	}
	return false
}

func (p *packing) awaited(emptying *cluster.Node) *rule.Block {
	for _, pod := range emptying.Pods {
		if move := pod.Move(); move != nil && move.Unanswered() {
			return rule.Blocked(rule.Concurrency, "the eviction of pod %s awaits its reply", pod.Key)
		}
	}
	for _, move := range p.view.Moves() {
		if move.From == emptying.Name && move.Replaced && move.Arrived() == nil && !move.Rehearsed() && !move.Overdue() {
			return rule.Blocked(rule.Concurrency, "the replacement of pod %s is not bound yet", move.Victim.Key)
		}
	}
	for _, node := range p.view.Nodes() {
		if p.steers() && node.Roles()&p.role(node) != p.role(node)&^cluster.Sparse {
			return rule.Blocked(rule.Steering, "node %s is about to be tainted", node.Name)
		}
	}
	return nil
}

func (p *packing) move(pod *cluster.Pod, roleOf func(*cluster.Node) cluster.Role) *rule.Proposal {
	return &rule.Proposal{
		Pod: pod, Cause: "node " + pod.Node + " is being emptied, as its pods fit on others", Optional: true,
		Helps:  func(node *cluster.Node) bool { return roleOf(node)&vacated == 0 && p.receives(node, pod) },
		Futile: func(node *cluster.Node) bool { return p.role(node)&vacated != 0 },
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
