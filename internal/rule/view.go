package rule

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/placement"
)

// View is the cluster as one rule sees it at one instant. Nothing can be changed through it.
type View struct {
	*cluster.Reader
	Moves *moves.Index
	Now   time.Time
	*Settings
	Guard Guard
	// Search is the zero value, except in some decisions that follow a PassedOver.
	Search Search
}

// Search has a balancer try some of the pods that it would pass over: as many as Tries, after the first Skip.
type Search struct{ Skip, Tries int }

// Settings are the parts of the policy, beyond its own args, that a rule goes by.
type Settings struct {
	ID cluster.RuleID
	// LoadSeriesName names the rule's measured load in the store, if it reads any.
	LoadSeriesName string
	// Scope is the nodeSelector of the policy and of the rule's profile.
	Scope      labels.Selector
	Order      cluster.VictimOrder
	Schedulers placement.Schedulers
	// MaxMissChance is the evictor's maxMissPercent, from 0 to 1. It limits placement.Landing's MissChance.
	MaxMissChance float64
	// MinNodesPerWorkload is the evictor's minNodesPerWorkload.
	MinNodesPerWorkload int
	// DryRun is true if the rule's moves and taints are only simulated.
	DryRun bool
}

// Guard answers a reactor's questions about moves that it has yet to plan.
type Guard interface {
	// Probe returns what would block a step. It leaves out the destination, and whatever would only
	// make the step wait its turn.
	Probe(*View, *Step) *Block
	// CheckLimits blocks if the policy's eviction limits do not leave room for all of the pods now.
	CheckLimits(*View, []*cluster.Pod) *Block
	// Destinations returns the tests that the guard would apply to the step's destination, fit aside.
	Destinations(*View, *Step) Destinations
	// Distinction returns what the protections and budgets make of the pod's own labels and PVCs.
	Distinction(*View, *cluster.Pod) Distinction
	// Fork points the view at a fork of the cluster, and returns the means to change that fork. It is for Draft.
	Fork(*View) Sandbox
}

// Distinction is all by which the protections and budgets can tell apart two pods of a StatefulSet or an indexed Job.
type Distinction struct {
	MatchesEvictorLabels bool
	HasProtectedPVC      bool
	// PDBs has the keys of the PodDisruptionBudgets that select the pod, in one string so that it can be compared.
	PDBs string
}

// Destinations tests nodes for one optional step.
type Destinations interface {
	// Allows reports whether the replacement may land on the node.
	Allows(*cluster.Node) bool
	// Objection says what a move to the node would worsen, or which other rule would undo it. It is nil if nothing.
	Objection(*cluster.Node) *placement.FilterReason
}

// On returns the same view of a what-if.
func (v *View) On(whatIf cluster.WhatIf) *View {
	view := *v
	view.Reader = whatIf.Reader
	return &view
}

// NewQuery returns the placement query for a pod's replacement.
func (v *View) NewQuery(pod *cluster.Pod) *placement.Query {
	return v.Schedulers.NewQuery(v.Reader, pod)
}

// UnknownScheduler returns the reason for a bad landing if that is only for want of the profile of the pod's scheduler.
// It returns nil if Reflex has the profile.
func (v *View) UnknownScheduler(pod *cluster.Pod) *Block {
	if v.Schedulers.Profile(pod.Scheduler) != nil {
		return nil
	}
	return Blocked(BadLanding, "Reflex cannot tell where the scheduler %s would put pod %s, as no --scheduler-config describes it",
		pod.Scheduler, pod.Key).
		WithRemedy("pass a KubeSchedulerConfiguration that has a profile named %s with --scheduler-config", pod.Scheduler)
}

// InScope reports whether the rule applies to the node, which may be nil.
func (v *View) InScope(node *cluster.Node) bool {
	return node != nil && node.Ready && v.Scope.Matches(node.Labels)
}

// InScopeIfIdle is InScope for a rule that ClearsIdlePods. Kubernetes evicts the running pods of a node that is not
// Ready in its own time, so such a rule takes only the idle ones there.
func (v *View) InScopeIfIdle(node *cluster.Node, pod *cluster.Pod) bool {
	return node != nil && (node.Ready || pod.Idle()) && v.Scope.Matches(node.Labels)
}

// HasNodes reports whether at least the given number of nodes are in scope.
func (v *View) HasNodes(wanted int) bool {
	found := 0
	for _, node := range v.Nodes() {
		if found >= wanted {
			break
		}
		if v.InScope(node) {
			found++
		}
	}
	return found >= wanted
}

// Assignment returns the role that this rule has given a node, which may be nil.
func (v *View) Assignment(node *cluster.Node) cluster.Assignment {
	if node == nil {
		return cluster.Assignment{Rule: v.ID}
	}
	return node.AssignmentBy(v.ID)
}

// CanSteer is false while the API server does not let Reflex taint nodes. A dry run needs no permission.
func (v *View) CanSteer() bool { return v.DryRun || !v.SteeringDenied() }

// IsOutage is the node controller's own test for when so many nodes look unhealthy that the fault is more likely
// to lie elsewhere, such as in the network.
func IsOutage(unhealthyNodes, allNodes int) bool {
	const (
		minUnhealthyNodes   = 3
		minUnhealthyPercent = 55
	)
	return unhealthyNodes >= minUnhealthyNodes && 100*unhealthyNodes >= minUnhealthyPercent*allNodes
}
