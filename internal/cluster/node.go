package cluster

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// Node is the record kept in place of a v1.Node, with the pods on it. A *Node is valid only until its
// store next changes, so code that needs the node for longer must keep its name.
type Node struct {
	Name string
	NodeSpec

	// Pods are bound or assumed here, in any phase, in order of arrival.
	Pods []*Pod
	// Requested and Running add up the Pods that are not finished.
	Requested Requested
	Running   int64
	// PodsToDrain counts the Pods that keep the node from being empty.
	PodsToDrain int
	// SiblingPairs counts the pairs of Pods that have the same controller. PodsWithSpread counts the
	// unfinished Pods with a topology spread constraint. They let a rule skip a node where they are 0.
	SiblingPairs, PodsWithSpread int

	// leaving and leavingPods are the part of Requested and Running that belongs to pods that are leaving.
	leaving     Resources
	leavingPods int64
	// assumed counts the stand-ins.
	assumed int
	// newestRebalanced is when the newest pod that an optional move brought here was created, in Unix seconds.
	newestRebalanced uint32
	// assignments has at most one entry for each rule.
	assignments []Assignment
	// slot is the node's index in every current Topology.
	slot         int
	revision     uint64
	stamp        cow.Stamp
	firstSeen    time.Time
	labelChanges map[string]time.Time
}

// NodeSpec is what the API server says about a node.
type NodeSpec struct {
	Labels      labels.Set
	Taints      []Taint
	Conditions  []NodeCondition
	Allocatable Resources
	MaxPods     int64
	Addresses   []string
	// Ready is also true for a node with no Ready condition.
	Ready    bool
	Cordoned bool
	Paused   bool
	// DrainUntil is the value of DrainAnnotation, or the zero time.
	DrainUntil time.Time
	// ControlPlane marks a node with the role control-plane or master.
	ControlPlane bool
	// Virtual marks a node with no machine of its own, such as a virtual kubelet or a Fargate node.
	Virtual bool
	// Retiring marks a node that is being removed, or that an autoscaler means
	// to remove.
	Retiring bool
	// ScaleDownDisabledBy is the annotation that keeps an autoscaler from removing the node, or "".
	ScaleDownDisabledBy string
	// Karpenter marks a node that Karpenter manages. It takes a PreferNoSchedule taint on such a node for a hard one.
	Karpenter bool
	Price     AnnotatedPrice

	images []image
	// created is the creationTimestamp, in Unix seconds.
	created uint32
	// listed is false while the node is known only from the pods bound to it.
	listed bool
	// lastMatch caches the result for the node affinity that was matched last, because the next pod
	// usually has the same one. It is part of NodeSpec so that an update of the node clears it.
	lastMatch *atomic.Pointer[affinityMatch]
}

// Taint is a node's taint. Since is when the taint was added, or else when Reflex first saw it.
type Taint struct {
	v1.Taint
	Since time.Time
}

func (t Taint) same(other Taint) bool {
	return t.Key == other.Key && t.Value == other.Value && t.Effect == other.Effect
}

// DrainAnnotation is on a node while `reflex drain` clears it. Its value is a time, which the drain keeps moving
// forward, so that the annotation of a drain that was killed expires.
const DrainAnnotation = "reflex.descheduler.io/drain-until"

// RemovalTaints are set by autoscalers on the nodes that they mean to remove.
var RemovalTaints = []string{
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
	"karpenter.sh/disrupted", "karpenter.sh/disruption",
}

// keepNodeAnnotations keep an autoscaler from removing a node when they are "true". Karpenter
// read the last one before its version 1.
var keepNodeAnnotations = []string{
	"cluster-autoscaler.kubernetes.io/scale-down-disabled",
	DoNotDisruptAnnotation,
	"karpenter.sh/do-not-consolidate",
}

func scaleDownDisabledBy(annotations map[string]string) string {
	for _, key := range keepNodeAnnotations {
		if strings.EqualFold(strings.TrimSpace(annotations[key]), "true") {
			return key
		}
	}
	return ""
}

// isKarpenters also knows the label that Karpenter set before its version 0.32.
func isKarpenters(nodeLabels labels.Set) bool {
	return nodeLabels.Has("karpenter.sh/nodepool") || nodeLabels.Has("karpenter.sh/provisioner-name")
}

func isControlPlane(nodeLabels labels.Set) bool {
	return nodeLabels.Has("node-role.kubernetes.io/control-plane") || nodeLabels.Has("node-role.kubernetes.io/master")
}

// NewNode trims a node to its record.
func NewNode(node *v1.Node) *Node {
	spec := NodeSpec{
		Labels:      sharedLabels(node.Labels),
		Allocatable: newResources(node.Status.Allocatable),
		MaxPods:     node.Status.Allocatable.Pods().Value(),
		Ready:       true,
		Cordoned:    node.Spec.Unschedulable,
		Paused:      isEnabled(node.Annotations, PausedAnnotation),
		Virtual:     isVirtual(node),
		Karpenter:   isKarpenters(node.Labels),
		Price:       parsePrice(node.Annotations),
		Retiring:    node.DeletionTimestamp != nil,
		images:      newImages(node.Status.Images),
		created:     seconds(node.CreationTimestamp.Time),
		listed:      true,
		lastMatch:   &atomic.Pointer[affinityMatch]{},

		ControlPlane:        isControlPlane(node.Labels),
		ScaleDownDisabledBy: scaleDownDisabledBy(node.Annotations),
	}
	for _, taint := range node.Spec.Taints {
		spec.Taints = append(spec.Taints, Taint{Taint: taint})
		spec.Retiring = spec.Retiring || slices.Contains(RemovalTaints, taint.Key)
	}
	for i := range node.Status.Conditions {
		condition := &node.Status.Conditions[i]
		if condition.Type == v1.NodeReady {
			spec.Ready = condition.Status == v1.ConditionTrue
		} else {
			spec.Conditions = append(spec.Conditions, newNodeCondition(condition))
		}
	}
	if text, annotated := node.Annotations[DrainAnnotation]; annotated {
		spec.DrainUntil, _ = time.Parse(time.RFC3339, text) // Any other value was not written by reflex drain.
	}
	for _, address := range node.Status.Addresses {
		spec.Addresses = append(spec.Addresses, address.Address)
	}
	return &Node{Name: node.Name, NodeSpec: spec}
}

// Staying returns how much of a resource is requested by the pods that are not leaving, and how much
// is allocatable. The resource may be "pods".
func (n *Node) Staying(name v1.ResourceName) (taken, allocatable int64) {
	if name == v1.ResourcePods {
		return n.Running - n.leavingPods, n.MaxPods
	}
	return n.Requested.Requests.Of(name) - n.leaving.Of(name), n.Allocatable.Of(name)
}

// Revision is new after each change to a node of a store or to its pods. It is never zero, and never used again in any store.
func (n *Node) Revision() uint64 { return n.revision }

// HasStandIns reports whether the node has a stand-in for a pod that is on its way.
func (n *Node) HasStandIns() bool { return n.assumed > 0 }

// HasLeavingPods reports whether any unfinished pod on the node is leaving.
func (n *Node) HasLeavingPods() bool { return n.leavingPods > 0 }

// MayHaveReceivedAfter reports whether a move may have brought a pod to the node after t. That is so if
// the node has a stand-in, or has received the replacement of an optional move that was created after t.
func (n *Node) MayHaveReceivedAfter(t time.Time) bool {
	return n.HasStandIns() || n.LastReceived().After(t)
}

// Created is the node's creationTimestamp.
func (n *Node) Created() time.Time { return time.Unix(int64(n.created), 0) }

// LastReceived returns when the newest pod that an optional move brought to the node was created.
func (n *Node) LastReceived() time.Time { return time.Unix(int64(n.newestRebalanced), 0) }

// PercentTaken returns the result of Staying as a percentage of allocatable.
func (n *Node) PercentTaken(name v1.ResourceName) float64 {
	taken, allocatable := n.Staying(name)
	return 100 * float64(taken) / float64(max(allocatable, 1))
}

// LabelsSince returns since when the given labels have been as they are now,
// as far as Reflex has seen.
func (n *Node) LabelsSince(keys []string) time.Time {
	since := n.firstSeen
	for _, key := range keys {
		if changed := n.labelChanges[key]; changed.After(since) {
			since = changed
		}
	}
	return since
}

func (n *Node) exists() bool { return n.listed }

// clone returns a copy whose pods and totals can be changed.
func (n *Node) clone() *Node {
	node := *n
	node.Pods = slices.Clone(n.Pods)
	node.Requested.Requests.Extended = maps.Clone(n.Requested.Requests.Extended)
	node.Requested.NonZeroRequests.Extended = maps.Clone(n.Requested.NonZeroRequests.Extended)
	node.leaving.Extended = maps.Clone(n.leaving.Extended)
	return &node
}

func (n *Node) addPod(pod *Pod) {
	n.SiblingPairs += n.countSiblings(pod)
	n.Pods = append(n.Pods, pod)
	n.count(pod, 1)
}

func (n *Node) removePod(pod *Pod) {
	n.Pods = cow.Remove(pod)(n.Pods)
	n.SiblingPairs -= n.countSiblings(pod)
	n.count(pod, -1)
}

func (n *Node) replacePod(old, pod *Pod) {
	n.Pods = cow.Replace(old, pod)(n.Pods)
	n.count(old, -1)
	n.count(pod, 1)
}

// count adds a pod to the node's totals, or with a sign of -1 subtracts it.
func (n *Node) count(pod *Pod, sign int) {
	if pod.Finished() {
		return
	}
	if pod.NeedsDrain() {
		n.PodsToDrain += sign
	}
	if pod.Assumed {
		n.assumed += sign
	}
	if len(pod.Spreads) > 0 {
		n.PodsWithSpread += sign
	}
	n.Requested.Add(pod.Held(), int64(sign))
	n.Running += int64(sign)
	if pod.Leaving() {
		n.leaving.Add(&pod.Held().Requests, int64(sign))
		n.leavingPods += int64(sign)
	}
}

// countSiblings counts the pods on the node that have the same controller as the given pod.
func (n *Node) countSiblings(pod *Pod) int {
	if pod.Controller == nil {
		return 0
	}
	count := 0
	for _, other := range n.Pods {
		if other.ControllerUID == pod.ControllerUID && other.Controller != nil {
			count++
		}
	}
	return count
}
