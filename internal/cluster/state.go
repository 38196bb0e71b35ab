// Package cluster is Reflex's picture of the cluster: compact records of the
// API objects, with the moves in flight assumed into them.
package cluster

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
)

// State indexes the records and names every change to them. It is not safe for
// concurrent use: the engine lets one goroutine at a time read or write.
type State struct {
	clock clock.PassiveClock
	// restartHistory is how far back restarts are remembered.
	restartHistory time.Duration

	nodes        map[string]*Node
	nodeList     []*Node
	pods         map[string]*Pod
	workloads    map[string]*Workload
	owners       map[string]*Owner
	budgets      map[string][]*Budget
	namespaces   map[string]Namespace
	claims       map[string]*Claim
	gauges       map[string]*Gauge
	sources      map[Kind]Availability
	stale        map[Kind]bool
	unreadyNodes int

	volumes map[string]*Volume
	// attachLimits is keyed by node and driver, services by namespace and key.
	attachLimits map[string]map[string]int
	services     map[string]map[string]labels.Set

	quotas      byNamespace[*Quota]
	limitRanges byNamespace[*LimitRange]
	// shortOfQuota has, by namespace, the IDs of the owners whose pods a quota may be refusing.
	shortOfQuota map[string]sets.Set[string]

	cohorts    cohorts
	pending    []*Pod
	nominated  map[string][]*Pod
	claimUsers map[string]int64
	imageNodes map[ImageID]int
	derived    derived

	changes  []Change
	observer Observer
}

// NewState returns an empty state.
func NewState(clock clock.PassiveClock) *State {
	return &State{
		observer:     noObserver{},
		clock:        clock,
		nodes:        map[string]*Node{},
		pods:         map[string]*Pod{},
		workloads:    map[string]*Workload{},
		owners:       map[string]*Owner{},
		budgets:      map[string][]*Budget{},
		namespaces:   map[string]Namespace{},
		stale:        map[Kind]bool{},
		claims:       map[string]*Claim{},
		gauges:       map[string]*Gauge{},
		sources:      map[Kind]Availability{},
		volumes:      map[string]*Volume{},
		attachLimits: map[string]map[string]int{},
		services:     map[string]map[string]labels.Set{},
		quotas:       byNamespace[*Quota]{},
		limitRanges:  byNamespace[*LimitRange]{},
		shortOfQuota: map[string]sets.Set[string]{},
		cohorts:      newCohorts(),
		nominated:    map[string][]*Pod{},
		claimUsers:   map[string]int64{},
		imageNodes:   map[ImageID]int{},
		derived:      newDerived(),
	}
}

// SetRestartHistory says how far back restarts are to be remembered.
func (s *State) SetRestartHistory(history time.Duration) { s.restartHistory = history }

// TakeChanges returns what has changed since it was last called.
func (s *State) TakeChanges() []Change {
	changes := s.changes
	s.changes = nil
	return changes
}

// Announce names a change that is not to the state's own records.
func (s *State) Announce(kind ChangeKind, id string) { s.emit(kind, id) }

// AnnounceNode is Announce for a change about a node.
func (s *State) AnnounceNode(kind ChangeKind, node string) { s.emitNode(kind, node) }

// AnnouncePod is Announce for a change about a pod.
func (s *State) AnnouncePod(kind ChangeKind, pod *Pod) { s.emitPod(kind, pod) }

// AnnounceVictim is Announce for a change to the move of a pod.
func (s *State) AnnounceVictim(kind ChangeKind, victim *Pod) {
	s.changes = append(s.changes, Change{Kind: kind, ID: victim.Key, Pod: victim})
}

func (s *State) emit(kind ChangeKind, id string) {
	s.changes = append(s.changes, Change{Kind: kind, ID: id})
}

func (s *State) emitNode(kind ChangeKind, node string) {
	s.changes = append(s.changes, Change{Kind: kind, ID: node, Node: node})
}

// Node returns the named node, or nil.
func (s *State) Node(name string) *Node {
	if node := s.nodes[name]; node != nil && node.exists() {
		return node
	}
	return nil
}

// Nodes returns all nodes, sorted by name.
func (s *State) Nodes() []*Node { return s.nodeList }

// UnreadyNodes counts the nodes that are not Ready.
func (s *State) UnreadyNodes() int { return s.unreadyNodes }

func (s *State) countUnready(node *Node, sign int) {
	if node.exists() && !node.Ready {
		s.unreadyNodes += sign
	}
}

// SetNode adds or updates a node. A heartbeat names no change.
func (s *State) SetNode(update *Node) {
	node := s.nodeEntry(update.Name)
	oldImages := node.images
	s.countUnready(node, -1)
	changed := node.update(update.NodeSpec, s.clock.Now())
	s.countUnready(node, 1)
	if changed&(NodeAdded|NodeImagesChanged) != 0 {
		s.countImages(oldImages, -1)
		s.countImages(node.images, 1)
	}
	if changed&(NodeAdded|NodeLabelsChanged) != 0 {
		s.derived = newDerived()
	}
	if changed == NodeAdded {
		i, _ := slices.BinarySearchFunc(s.nodeList, node, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
		s.nodeList = slices.Insert(s.nodeList, i, node)
	}
	if changed != 0 {
		s.emitNode(changed, node.Name)
	}
}

// DeleteNode removes a node. Its pods stay until they are deleted themselves.
func (s *State) DeleteNode(name string) {
	node := s.Node(name)
	if node == nil {
		return
	}
	s.countImages(node.images, -1)
	s.countUnready(node, -1)
	node.NodeSpec, s.derived = NodeSpec{}, newDerived()
	s.nodeList = without(s.nodeList, node)
	s.dropIfUnused(node)
	s.emitNode(NodeRemoved, name)
}

// nodeEntry makes a placeholder if need be: watches are not ordered across
// kinds, so a pod can arrive before its node.
func (s *State) nodeEntry(name string) *Node {
	node := s.nodes[name]
	if node == nil {
		node = &Node{Name: name}
		s.nodes[name] = node
	}
	return node
}

func (s *State) dropIfUnused(node *Node) {
	if !node.exists() && len(node.Pods) == 0 {
		delete(s.nodes, node.Name)
	}
}
