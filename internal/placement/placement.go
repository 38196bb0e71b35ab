// Package placement answers where the replacement of a pod can run.
package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Misfit is why a pod cannot run on a node, worded to follow a count of nodes.
// It is empty when the pod can.
type Misfit string

// Selects reports whether the pod asks for nodes like this one.
func Selects(pod *cluster.Pod, node *cluster.Node) bool {
	return (pod.NamedNode == "" || pod.NamedNode == node.Name) && pod.MatchesNode(node)
}

// Admit checks what does not depend on other pods.
func Admit(pod *cluster.Pod, node *cluster.Node) Misfit {
	switch {
	case !node.Ready:
		return "not Ready"
	case node.Cordoned && !pod.Tolerates(&v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}):
		return "cordoned"
	case !Selects(pod, node):
		return "outside the pod's node affinity"
	}
	for i := range node.Taints {
		if taint := &node.Taints[i].Taint; taint.Effect != v1.TaintEffectPreferNoSchedule && !pod.Tolerates(taint) {
			return "tainted"
		}
	}
	return ""
}

// Fit checks whether the pod's replacement can run on the node. On the pod's
// own node it gets the pod's room.
func Fit(pod *cluster.Pod, node *cluster.Node) Misfit {
	if misfit := Admit(pod, node); misfit != "" || node.Name == pod.Node {
		return misfit
	}
	if node.Running >= node.MaxPods {
		return "out of pod slots"
	}
	names := []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourceEphemeralStorage}
	for _, name := range slices.AppendSeq(names, maps.Keys(pod.Requests.Extended)) {
		if wanted := pod.Requests.Of(name); wanted > 0 && wanted > node.Allocatable.Of(name)-node.Requested.Of(name) {
			return Misfit("short of " + name)
		}
	}
	return ""
}

// First returns the first node that passes check, or else says why none does.
func First(nodes []*cluster.Node, check func(*cluster.Node) Misfit) (*cluster.Node, string) {
	counts := map[Misfit]int{}
	for _, node := range nodes {
		misfit := check(node)
		if misfit == "" {
			return node, ""
		}
		counts[misfit]++
	}
	var reasons []string
	for _, misfit := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, fmt.Sprintf("%d %s", counts[misfit], misfit))
	}
	return nil, fmt.Sprintf("0/%d nodes fit: %s", len(nodes), strings.Join(reasons, ", "))
}
