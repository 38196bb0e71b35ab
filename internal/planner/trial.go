package planner

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// trial is a what-if in which the nodes already have the taints that their roles ask for.
type trial struct {
	view *rule.View
	fork cluster.WhatIf
	// steers is false if the rule cannot count on taints.
	steers bool
	// changed names the nodes whose assignment the trial has changed.
	changed []string
}

func newTrial(view *rule.View, goal *Goal) *trial {
	return newTrialSyncing(view, goal, laggingNodes(view, goal))
}

// newTrialSyncing is newTrial for a caller that already has the laggingNodes.
func newTrialSyncing(view *rule.View, goal *Goal, lagging []string) *trial {
	fork := view.WhatIf()
	t := &trial{view: view.On(fork), fork: fork, steers: goal.Steers(view)}
	for _, name := range lagging {
		t.syncTaints(view.Node(name))
	}
	return t
}

// laggingNodes names the nodes whose taints have yet to follow their roles, if the rule can count on that.
func laggingNodes(view *rule.View, goal *Goal) (names []string) {
	if !goal.Steers(view) {
		return nil
	}
	for _, node := range view.Nodes() {
		if taintsLag(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

func taintsLag(node *cluster.Node) bool {
	return node.WantedTaints()&cluster.PlanRoles != node.Roles()&cluster.PlanRoles
}

func (t *trial) syncTaints(node *cluster.Node) {
	if t.steers && taintsLag(node) {
		t.fork.SetTaints(node.Name, node.WantedTaints()&cluster.PlanRoles)
	}
}

func (t *trial) assign(name string, assignment cluster.Assignment) {
	assignment.Rule = t.view.ID
	t.fork.Assign(name, assignment)
	t.syncTaints(t.view.Node(name))
	t.changed = append(t.changed, name)
}

func (t *trial) setExtra(node *cluster.Node, extra cluster.SteeringRole) {
	if assignment := t.view.Assignment(node); assignment.Extra != extra {
		assignment.Extra = extra
		t.assign(node.Name, assignment)
	}
}

// liftFullTaints takes back the steering of earlier replacements, and reports whether there was any.
func (t *trial) liftFullTaints() (lifted bool) {
	full := nodesWithExtra(t.view, cluster.Full)
	for _, node := range full {
		t.setExtra(node, t.view.Assignment(node).Extra&^cluster.Full)
	}
	return len(full) > 0
}

// nodesWithExtra returns the nodes that the rule has given any of the taints, to steer replacements.
func nodesWithExtra(view *rule.View, taints cluster.SteeringRole) (nodes []*cluster.Node) {
	for _, node := range view.Nodes() {
		if view.Assignment(node).Extra&taints != cluster.NoRole {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// differsFrom names the nodes that are to have other taints in the trial than in the view. A taint that the trial has
// lifted and set again is no difference.
func (t *trial) differsFrom(view *rule.View) []string {
	return slices.DeleteFunc(slices.Clone(t.changed), func(name string) bool {
		return t.view.Assignment(t.view.Node(name)).Taints() == view.Assignment(view.Node(name)).Taints()
	})
}

// applyTo gives the draft's nodes the assignments that they have in the trial. The trial cannot be used afterwards.
func (t *trial) applyTo(draft *rule.Draft) {
	assignments := make([]cluster.Assignment, len(t.changed))
	for i, name := range t.changed {
		assignments[i] = t.view.Assignment(t.view.Node(name))
	}
	for i, name := range t.changed {
		draft.Put(name, assignments[i])
	}
}

// LiftSteering removes the taints that were set only to steer replacements. It is for when no pod is about to move.
func LiftSteering(draft *rule.Draft) {
	for _, node := range nodesWithExtra(draft.View, ^cluster.NoRole) {
		assignment := draft.View.Assignment(node)
		assignment.Extra = cluster.NoRole
		draft.Put(node.Name, assignment)
	}
}

// checkTaintsShown blocks until the watch shows the taints that the rule has asked for.
func checkTaintsShown(view *rule.View, goal *Goal) *rule.Block {
	if !goal.Steers(view) {
		return nil
	}
	for _, node := range view.Nodes() {
		missing := view.Assignment(node).Taints() &^ node.Roles()
		if missing != cluster.NoRole {
			return rule.Blocked(rule.Steering, "node %s is about to be tainted", node.Name)
		}
	}
	return nil
}
