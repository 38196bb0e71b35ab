package rule

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Reach is what a rule's args let it act on at all, whatever state the cluster is in. `reflex doctor` goes by it.
type Reach struct {
	// Pod and Node report whether the args select an object. Nil selects all.
	Pod  func(*cluster.Pod) bool
	Node func(*cluster.Node) bool
	// MinNodes is how many of those nodes the rule needs, and MinNodesArg names the arg that lowers that number.
	MinNodes    int
	MinNodesArg string
}

// ReachOf returns a reactor's reach. A reactor that embeds policy.Selection, and has no other such arg, needs no
// method for it.
func ReachOf(reactor Reactor) Reach {
	switch r := reactor.(type) {
	case interface{ Reach() Reach }:
		return r.Reach()
	case interface {
		Selects(namespace string, podLabels labels.Labels) bool
	}:
		return Reach{Pod: func(pod *cluster.Pod) bool { return r.Selects(pod.Namespace, pod.Labels) }}
	}
	return Reach{}
}

// SelectsPod reports whether the args select the pod.
func (r Reach) SelectsPod(pod *cluster.Pod) bool { return r.Pod == nil || r.Pod(pod) }

// SelectsNode reports whether the args select the node.
func (r Reach) SelectsNode(node *cluster.Node) bool { return r.Node == nil || r.Node(node) }
