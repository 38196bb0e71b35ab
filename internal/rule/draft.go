package rule

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Draft collects the actions of a reactor whose next step depends on the earlier ones. It tries each
// on a private fork of the cluster, so the live cluster is not touched.
type Draft struct {
	// View shows the cluster as it will be after the actions so far. A *Node or *Pod that was read
	// before an action does not show that action, and has to be looked up again.
	View *View

	// sandbox is nil until the first action that changes something.
	sandbox Sandbox
	actions []Action
}

// Sandbox changes a fork of the cluster as the engine would change the real one.
type Sandbox interface {
	// Try checks a plan, and commits it if it is allowed.
	Try(Plan) *Block
	Assign(AssignNode)
}

// NewDraft starts an empty draft.
func NewDraft(view *View) *Draft { return &Draft{View: new(*view)} }

// Try adds a plan of the given steps. It returns what blocks that plan, or nil if it is allowed.
func (d *Draft) Try(steps ...*Step) *Block {
	plan := Plan{Steps: steps, Assumed: AssumedAllowed}
	block := d.fork().Try(plan)
	if block != nil {
		plan.Assumed = AssumedBlocked
		plan.Block = block.Clone()
	}
	d.actions = append(d.actions, plan)
	return block
}

// Withdraw takes back the plan that Try has just found to be blocked. It is for the pods of a Search.
func (d *Draft) Withdraw() {
	last := len(d.actions) - 1
	plan := d.actions[last].(Plan)
	plan.Withdrawn = true
	d.actions[last] = plan
}

// Assign gives a node a role, unless it has that role already. The node keeps its Extra taints.
func (d *Draft) Assign(node *cluster.Node, role cluster.SteeringRole, steer bool) {
	assignment := d.View.Assignment(d.View.Node(node.Name))
	if assignment.Role != role {
		assignment = cluster.Assignment{Rule: d.View.ID, Role: role, Since: d.View.Now, Extra: assignment.Extra}
	}
	assignment.Steer = steer && role != cluster.NoRole
	d.Put(node.Name, assignment)
}

// Put replaces all that the rule has assigned to a node, unless that would change nothing.
func (d *Draft) Put(node string, assignment cluster.Assignment) {
	assignment.Rule = d.View.ID
	current := d.View.Assignment(d.View.Node(node))
	if assignment == current || assignment.IsEmpty() && current.IsEmpty() {
		return
	}
	action := AssignNode{Node: node, Assignment: assignment}
	d.fork().Assign(action)
	d.actions = append(d.actions, action)
}

// Add adds an action that changes nothing in the cluster: a Wait, a Revisit or a PassedOver.
func (d *Draft) Add(action Action) { d.actions = append(d.actions, action) }

// Actions returns what React should return.
func (d *Draft) Actions() []Action { return d.actions }

func (d *Draft) fork() Sandbox {
	if d.sandbox == nil {
		d.sandbox = d.View.Guard.Fork(d.View)
	}
	return d.sandbox
}
