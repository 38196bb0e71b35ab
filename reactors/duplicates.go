package reactors

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// duplicates is the rule RemoveDuplicates. It cuts each node down to its share of a controller's pods.
type duplicates struct {
	Namespaces        policy.Namespaces `json:"namespaces"`
	ExcludeOwnerKinds []string          `json:"excludeOwnerKinds"`
}

func (r *duplicates) Complete(path *field.Path) field.ErrorList {
	return r.Namespaces.Validate(path.Child("namespaces"))
}

func (r *duplicates) Describe() rule.Descriptor {
	return rule.Descriptor{VetoDestination: r.vetoDestination, SkipReason: r.skipReason}
}

func (r *duplicates) KeysFor(view *rule.View, change cluster.Change, enqueue func(rule.Subject)) {
	switch {
	case change.Is(cluster.PlacementChanged) && change.Node != "" && r.selects(change.Pod):
		enqueue(rule.Subject{Group: change.Pod.Workload.ID})
	case change.Is(cluster.PodChanged):
		enqueueIfChanged(r, view, change, enqueue)
	case change.Is(cluster.OwnerChanged):
		// The owner's pod template decides which nodes its pods can use, and so what a node's share is.
		enqueue(rule.Subject{Group: change.ID})
	case change.Is(cluster.AnyNodeChange):
		enqueue(rule.Everything)
	}
}

func (r *duplicates) React(view *rule.View, subject rule.Subject) []rule.Action {
	return reactByWorkload(r, view, subject)
}

func (r *duplicates) selects(pod *cluster.Pod) bool {
	return pod.Workload != nil && r.Namespaces.Has(pod.Namespace) && !ownedByAny(pod, r.ExcludeOwnerKinds)
}

func (*duplicates) mayHaveCandidates(node *cluster.Node) bool { return node.SiblingPairs > 0 }

// isCandidate reports whether the pod is selected and has a duplicate on its node.
func (r *duplicates) isCandidate(node *cluster.Node, pod *cluster.Pod) bool {
	return r.selects(pod) && r.mayHaveCandidates(node) && slices.ContainsFunc(node.Pods, func(other *cluster.Pod) bool {
		return !other.Same(pod) && other.Live() && areDuplicates(pod, other)
	})
}

func (r *duplicates) selectVictims(view *rule.View, pods []*cluster.Pod) ([]*cluster.Pod, stepBuilder) {
	// A workload has several groups during a rollout. Each group is counted only once.
	var groups []*duplicateGroup
	groupOf := func(pod *cluster.Pod) *duplicateGroup {
		for _, group := range groups {
			if areDuplicates(group.example, pod) {
				return group
			}
		}
		group := newDuplicateGroup(view, pod)
		groups = append(groups, group)
		return group
	}
	countOnNode := func(pod *cluster.Pod) int { return groupOf(pod).podsOnNode[pod.Node] }

	var victims []*cluster.Pod
	for _, pod := range pods {
		node := view.Node(pod.Node)
		// A stand-in is no reason to evict, because its replacement may land elsewhere.
		if r.isCandidate(node, pod) && countBoundDuplicates(node, pod) > groupOf(pod).share {
			victims = append(victims, pod)
		}
	}
	sortVictims(view, victims, func(a, b *cluster.Pod) int { return cmp.Compare(countOnNode(b), countOnNode(a)) })
	return victims, func(pod *cluster.Pod) *rule.Step { return r.stepFor(pod, groupOf(pod)) }
}

func (r *duplicates) stepFor(pod *cluster.Pod, group *duplicateGroup) *rule.Step {
	return &rule.Step{
		Pod: pod,
		Cause: fmt.Sprintf("node %s has %d pods of %v, and its share is %d",
			pod.Node, group.podsOnNode[pod.Node], pod.Workload, group.share),
		Purpose: rule.FixConstraint,
		Timing:  rule.Timing{LapsesOn: cluster.AnyNodeChange},
		Destination: rule.Destination{
			Improves: func(view *rule.View, node *cluster.Node) bool {
				return view.InScope(node) && group.podsOnNode[node.Name] < group.share
			},
			Ineffective: func(_ *rule.View, node *cluster.Node) bool {
				return countBoundDuplicates(node, pod) > group.share
			},
		},
	}
}

// vetoDestination keeps other rules from taking a node over its share, unless the pod's own node is over it.
func (r *duplicates) vetoDestination(view *rule.View, step *rule.Step) func(*cluster.Node) bool {
	pod := step.Pod
	if !r.selects(pod) {
		return nil
	}
	group := newDuplicateGroup(view, pod)
	return func(node *cluster.Node) bool {
		destinationHasShare := group.podsOnNode[node.Name] >= max(group.share, 1)
		sourceWithinShare := group.podsOnNode[pod.Node] <= group.share
		return view.InScope(node) && destinationHasShare && sourceWithinShare
	}
}

func (r *duplicates) skipReason(_ *rule.View, pod *cluster.Pod) string {
	if pod.Workload != nil && !r.selects(pod) {
		return "the rule's namespaces or excludeOwnerKinds leave it out"
	}
	return ""
}

// countBoundDuplicates counts the pod too, if it is live and on the node.
func countBoundDuplicates(node *cluster.Node, pod *cluster.Pod) int {
	return countBoundPods(node, func(other *cluster.Pod) bool { return other.Live() && areDuplicates(pod, other) })
}

// countLive takes some of the node's unfinished pods.
func countLive(node *cluster.Node, pods []*cluster.Pod) int {
	if !node.HasLeavingPods() {
		return len(pods)
	}
	count := 0
	for _, pod := range pods {
		if pod.Live() {
			count++
		}
	}
	return count
}

func areDuplicates(a, b *cluster.Pod) bool {
	return a.ControllerUID == b.ControllerUID && slices.Equal(a.Images, b.Images)
}

// duplicateGroup describes how a pod and its duplicates are spread over the nodes.
type duplicateGroup struct {
	example    *cluster.Pod
	podsOnNode map[string]int
	// share is how many of the pods one node may have.
	share int
}

func newDuplicateGroup(view *rule.View, pod *cluster.Pod) *duplicateGroup {
	podsOnNode := map[string]int{}
	podCount := 0
	for _, class := range view.SiblingClasses(pod) {
		if !areDuplicates(pod, class.Pods[0]) {
			continue
		}
		for name, pods := range class.ByNode() {
			node := view.Node(name)
			if !view.InScope(node) {
				continue
			}
			if live := countLive(node, pods); live > 0 {
				podsOnNode[name] += live
				podCount += live
			}
		}
	}

	nodeCount := 0
	query := view.Schedulers.NewNodeQuery(view.Reader, pod)
	for _, node := range view.Nodes() {
		if !view.InScope(node) || node.Virtual || !query.FitIgnoringPods(node).Fits() {
			continue
		}
		nodeCount++
		if nodeCount >= podCount {
			// Once there is a node for each pod, more nodes cannot lower the share.
			break
		}
	}

	share := podCount
	if nodeCount > 1 {
		// The division rounds up.
		share = (podCount + nodeCount - 1) / nodeCount
	}
	return &duplicateGroup{example: pod, podsOnNode: podsOnNode, share: share}
}
