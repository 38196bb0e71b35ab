package binpack_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/binpack"
)

// watchedCluster records the nodes whose pods a search has asked for, and the pods that it has thought of moving.
type watchedCluster struct {
	*randomCluster
	listed sets.Set[*binpack.Node]
	probed sets.Set[*binpack.Pod]
}

func newWatchedCluster() *watchedCluster {
	c := &watchedCluster{
		randomCluster: &randomCluster{podsOn: map[*binpack.Node][]*binpack.Pod{}, shuns: map[*binpack.Pod]*binpack.Node{}},
		listed:        sets.New[*binpack.Node](),
		probed:        sets.New[*binpack.Pod](),
	}
	c.Problem = binpack.Problem{Cluster: c, Resources: binpack.FirstOtherResource, MaxSteered: 32}
	return c
}

func (c *watchedCluster) PodsOn(node *binpack.Node) []*binpack.Pod {
	c.listed.Insert(node)
	return c.podsOn[node]
}

func (c *watchedCluster) Movable(pod *binpack.Pod) bool {
	c.probed.Insert(pod)
	return true
}

func podWithCPU(cpu int64) *binpack.Pod {
	needs := binpack.Vector{cpu, 1, 1}
	return &binpack.Pod{Holds: needs, Needs: needs, Ceiling: 1}
}

// addNode adds a node with 20 cores, and with a pod for each of the requests.
func (c *watchedCluster) addNode(requests ...int64) binpack.Target {
	capacity := binpack.Vector{20, 100, 100}
	node := &binpack.Node{Index: len(c.Nodes), Capacity: capacity, Free: capacity, Receives: true}
	c.Nodes = append(c.Nodes, node)
	for _, cpu := range requests {
		pod := podWithCPU(cpu)
		pod.Home = node
		take(&node.Free, pod.Needs, 1)
		c.podsOn[node] = append(c.podsOn[node], pod)
	}
	return binpack.Target{Node: node}
}

func TestRoomIsFoundInALargeClusterFromThePodsOfOneNode(t *testing.T) {
	c := newWatchedCluster()
	var targets []binpack.Target
	for range 5000 {
		targets = append(targets, c.addNode(slices.Repeat([]int64{1}, 10)...))
	}
	room := c.MakeRoom(podWithCPU(18), targets, 8)
	if room == nil || len(room.Moves) != 8 {
		t.Fatalf("the room is %+v, want one of 8 moves", room)
	}
	if c.listed.Len() != 1 {
		t.Errorf("the search asked for the pods of %d nodes, want 1", c.listed.Len())
	}
}

func TestAPodAsLargeAsThePendingOneIsNoVictim(t *testing.T) {
	c := newWatchedCluster()
	targets := []binpack.Target{c.addNode(16), c.addNode(2, 2, 2, 2), c.addNode(2, 2, 2, 2, 2)}
	room := c.MakeRoom(podWithCPU(16), targets, 8)
	if room == nil || room.Node != targets[1].Node || len(room.Moves) != 2 {
		t.Fatalf("the room is %+v, want 2 moves from node 1", room)
	}
	if large := c.podsOn[targets[0].Node][0]; c.probed.Has(large) {
		t.Error("the search tried to move the large pod")
	}
}

func TestALargePodMayGoWhereThePendingOneCannot(t *testing.T) {
	c := newWatchedCluster()
	target := c.addNode(16)
	elsewhere := c.addNode(2, 2, 2).Node
	room := c.MakeRoom(podWithCPU(16), []binpack.Target{target}, 8)
	if room == nil || len(room.Moves) != 2 || room.Moves[1].To != elsewhere {
		t.Errorf("the room is %+v, want a small pod to give way to the large one", room)
	}
}
