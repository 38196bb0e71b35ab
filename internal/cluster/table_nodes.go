package cluster

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// nodeTable holds the nodes.
type nodeTable struct {
	// byName also has a placeholder for each node that is known only from its pods. Watches are not
	// ordered across kinds, so a pod can arrive before its node.
	byName cow.Map[string, *Node]
	sorted cow.Slice[*Node]

	// underDrain has the sorted names of the nodes that have DrainAnnotation.
	underDrain cow.Slice[string]
	unready    int
	withImage  cow.Map[ImageID, int]
	labelCache *labelCache
	// Each node has a slot, which is its index in a Topology. slots counts the slots that have been given
	// out, and freeSlots are those that deleted nodes have left.
	slots     int
	freeSlots cow.Slice[int]
}

// Node returns the named node, or nil.
func (t *nodeTable) Node(name string) *Node {
	if node := t.byName.Get(name); node != nil && node.exists() {
		return node
	}
	return nil
}

// Nodes returns all nodes, sorted by name. The caller must not change the slice.
func (t *nodeTable) Nodes() []*Node { return t.sorted.Items() }

// NodePosition returns the index in Nodes of a node that exists.
func (t *nodeTable) NodePosition(name string) int { return positionOf(name, t.Nodes()) }

// UnreadyNodes counts the nodes that are not Ready.
func (t *nodeTable) UnreadyNodes() int { return t.unready }

// NodeBeingDrained returns a node that `reflex drain` is clearing at the given time, or nil.
func (t *nodeTable) NodeBeingDrained(now time.Time) *Node {
	for _, name := range t.underDrain.Items() {
		if node := t.Node(name); node.DrainUntil.After(now) {
			return node
		}
	}
	return nil
}

func (t *nodeTable) setUnderDrain(w *cow.Writer, name string, annotated bool) {
	position, listed := slices.BinarySearch(t.underDrain.Items(), name)
	switch {
	case annotated && !listed:
		t.underDrain.Edit(w, func(names []string) []string { return slices.Insert(names, position, name) })
	case listed && !annotated:
		t.underDrain.Edit(w, cow.Remove(name))
	}
}

// NodesWithImage counts the nodes that have pulled an image.
func (t *nodeTable) NodesWithImage(id ImageID) int { return t.withImage.Get(id) }

// Topology returns the nodes' domains for a label key.
func (t *nodeTable) Topology(key string) *Topology {
	return t.labelCache.topology(key, t.Nodes(), t.slots)
}

// Current reports whether no node has come, gone or been relabelled since the Topology was made.
func (t *nodeTable) Current(topology *Topology) bool { return topology.labelCache == t.labelCache }

// BestPreference is the highest Preference that any node gets from a template.
func (t *nodeTable) BestPreference(template *Template) int64 {
	return t.labelCache.bestPreference(template, t.Nodes())
}

// Preferences returns affinity.Preference for a pass over many nodes. Nodes with the same labels
// are matched once.
func (t *nodeTable) Preferences(affinity *NodeAffinity) func(*Node) int64 {
	const maxCombinations = 1024
	if affinity.preferred == nil || affinity.readsName {
		return affinity.Preference
	}
	var topologies []*Topology
	combinations := 1
	for _, key := range sets.List(sets.New(affinity.NodeLabelKeys...)) {
		topology := t.Topology(key)
		topologies = append(topologies, topology)
		combinations *= topology.domains + 1
		if combinations > maxCombinations {
			return affinity.Preference
		}
	}
	scores := make([]int64, combinations)
	known := make([]bool, combinations)
	return func(node *Node) int64 {
		// i numbers the node's combination of domains, with one digit for each label key.
		i := 0
		for _, topology := range topologies {
			i = i*(topology.domains+1) + int(topology.Of(node)-NoDomain)
		}
		if !known[i] {
			scores[i] = affinity.Preference(node)
			known[i] = true
		}
		return scores[i]
	}
}

var lastNodeRevision atomic.Uint64

// editNode returns a record of the node that may be changed. It adds a placeholder if there is none.
func (t *nodeTable) editNode(w *cow.Writer, name string) *Node {
	node := t.byName.Get(name)
	switch {
	case node == nil:
		node = &Node{Name: name}
	case w.Owns(node.stamp):
		node.revision = lastNodeRevision.Add(1)
		return node
	default:
		node = node.clone()
	}
	node.stamp = w.Stamp()
	node.revision = lastNodeRevision.Add(1)
	t.byName.Set(w, node.Name, node)
	if node.exists() {
		t.sorted.Edit(w, func(nodes []*Node) []*Node {
			nodes[positionOf(name, nodes)] = node
			return nodes
		})
	}
	return node
}

func positionOf(name string, sorted []*Node) int {
	position, _ := slices.BinarySearchFunc(sorted, name, func(node *Node, name string) int {
		return strings.Compare(node.Name, name)
	})
	return position
}

// setNode stores a node's spec, and returns what changed.
func (t *nodeTable) setNode(w *cow.Writer, name string, spec NodeSpec, now time.Time) ChangeKind {
	node := t.editNode(w, name)
	oldImages := node.images
	recreated := node.created != spec.created
	t.countUnready(node, -1)
	changed := node.update(spec, now)
	t.countUnready(node, 1)
	t.setUnderDrain(w, name, !node.DrainUntil.IsZero())
	if changed&(NodeAdded|NodeImagesChanged) != 0 {
		t.countImages(w, oldImages, -1)
		t.countImages(w, node.images, 1)
	}
	if recreated || changed&(NodeAdded|NodeLabelsChanged) != 0 {
		t.labelCache = newLabelCache()
	}
	if changed == NodeAdded {
		node.slot = t.takeSlot(w)
		t.sorted.Edit(w, func(nodes []*Node) []*Node { return slices.Insert(nodes, positionOf(name, nodes), node) })
	}
	return changed
}

// deleteNode leaves a placeholder for as long as pods are bound to the node.
func (t *nodeTable) deleteNode(w *cow.Writer, name string) {
	node := t.editNode(w, name)
	t.countImages(w, node.images, -1)
	t.countUnready(node, -1)
	t.setUnderDrain(w, name, false)
	t.sorted.Edit(w, cow.Remove(node))
	t.freeSlots.Edit(w, cow.Append(node.slot))
	t.labelCache = newLabelCache()
	node.NodeSpec = NodeSpec{}
	node.assignments = nil
	t.dropIfUnused(w, node)
}

func (t *nodeTable) dropIfUnused(w *cow.Writer, node *Node) {
	if !node.exists() && len(node.Pods) == 0 {
		t.byName.Delete(w, node.Name)
	}
}

func (t *nodeTable) takeSlot(w *cow.Writer) int {
	free := t.freeSlots.Items()
	if len(free) == 0 {
		t.slots++
		return t.slots - 1
	}
	slot := free[0]
	t.freeSlots.Edit(w, cow.Remove(slot))
	return slot
}

func (t *nodeTable) countUnready(node *Node, sign int) {
	if node.exists() && !node.Ready {
		t.unready += sign
	}
}

func (t *nodeTable) countImages(w *cow.Writer, images []image, sign int) {
	for _, image := range images {
		cow.Count(&t.withImage, w, image.id, sign)
	}
}
