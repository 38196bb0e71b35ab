package binpack_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reflex-descheduler/reflex/internal/binpack"
)

// randomCluster has a few nodes that are about half full. Some pods cannot move, and some shun one node.
type randomCluster struct {
	binpack.Problem
	podsOn map[*binpack.Node][]*binpack.Pod
	fixed  map[*binpack.Pod]bool
	shuns  map[*binpack.Pod]*binpack.Node
}

func newRandomCluster(random *rand.Rand) *randomCluster {
	c := &randomCluster{podsOn: map[*binpack.Node][]*binpack.Pod{}, fixed: map[*binpack.Pod]bool{}, shuns: map[*binpack.Pod]*binpack.Node{}}
	c.Problem = binpack.Problem{Cluster: c, Resources: binpack.FirstOtherResource, MaxSteered: []int{0, 32, 32}[random.IntN(3)]}
	for i := range 3 + random.IntN(4) {
		capacity := binpack.Vector{8 << random.IntN(2), 8 << random.IntN(3), 10}
		c.Nodes = append(c.Nodes, &binpack.Node{Index: i, Capacity: capacity, Free: capacity, Receives: random.IntN(8) > 0})
	}
	for range 3 * len(c.Nodes) {
		node := c.Nodes[random.IntN(len(c.Nodes))]
		needs := binpack.Vector{1 + random.Int64N(4), 1 + random.Int64N(5), 1}
		fits := take(&node.Free, needs, 1)
		if !fits {
			take(&node.Free, needs, -1)
			continue
		}
		pod := &binpack.Pod{Home: node, Holds: needs, Needs: needs, Ceiling: 1}
		c.podsOn[node] = append(c.podsOn[node], pod)
		c.fixed[pod] = random.IntN(10) == 0
		if random.IntN(4) == 0 {
			c.shuns[pod] = c.Nodes[random.IntN(len(c.Nodes))]
		}
	}
	return c
}

// take subtracts an amount some times, and reports whether there was enough.
func take(free *binpack.Vector, amount binpack.Vector, times int64) bool {
	for r := range free {
		free[r] -= times * amount[r]
	}
	return slices.Min(free[:]) >= 0
}

func (c *randomCluster) PodsOn(node *binpack.Node) []*binpack.Pod { return c.podsOn[node] }

func (c *randomCluster) LoadOf(node *binpack.Node) (load binpack.Load) {
	for _, pod := range c.podsOn[node] {
		load.Add(&pod.Holds, pod.Priority)
	}
	return load
}

func (c *randomCluster) Movable(pod *binpack.Pod) bool { return !c.fixed[pod] }

func (c *randomCluster) MayJoin(*binpack.Pod, *binpack.Node, []*binpack.Pod) bool { return true }

func (c *randomCluster) Access(pod *binpack.Pod, node *binpack.Node) binpack.Access {
	if c.shuns[pod] == node {
		return binpack.Infeasible
	}
	return binpack.Wanted
}

// replay checks that each move is allowed and has room when it is made. It returns the free room at the end.
func (c *randomCluster) replay(t *testing.T, seed uint64, moves []binpack.Move) []binpack.Vector {
	t.Helper()
	var free []binpack.Vector
	for _, node := range c.Nodes {
		free = append(free, node.Free)
	}
	moved := map[*binpack.Pod]bool{}
	for i, move := range moves {
		pod := move.Pod
		allowed := !moved[pod] && !c.fixed[pod] && move.To != pod.Home && move.To != c.shuns[pod] && move.To.Receives
		hasRoom := take(&free[move.To.Index], pod.Needs, 1)
		if !allowed || !hasRoom {
			t.Fatalf("seed %d: move %d is allowed: %t, and has room: %t", seed, i, allowed, hasRoom)
		}
		take(&free[pod.Home.Index], pod.Holds, -1)
		moved[pod] = true
	}
	return free
}

const seeds = 150

func TestAConsolidationCanBeCarriedOut(t *testing.T) {
	orders := map[binpack.Order]int{}
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := newRandomCluster(random)
		terms := binpack.Terms{MaxDonors: 1 + random.IntN(len(c.Nodes)), MoveCost: 0.01}
		for _, node := range c.Nodes[1:] {
			terms.Offers = append(terms.Offers, binpack.Offer{Node: node, Price: random.Float64()})
		}

		plan := c.Consolidate(terms)
		free := c.replay(t, seed, plan.Moves)
		for _, donor := range plan.Donors {
			if donor == c.Nodes[0] || free[donor.Index] != donor.Capacity {
				t.Errorf("seed %d: donor %d was not offered, or is not empty", seed, donor.Index)
			}
		}
		if len(plan.Donors) > terms.MaxDonors || len(plan.Moves) > 0 && plan.Saving <= 0 {
			t.Errorf("seed %d: %d donors of at most %d save %g", seed, len(plan.Donors), terms.MaxDonors, plan.Saving)
		}
		if len(plan.Donors) > 0 {
			orders[plan.Order]++
		}
	}
	if orders[binpack.AnyOrder] == 0 || orders[binpack.GivenOrder] == 0 {
		t.Errorf("the clusters lack one kind of plan: %v", orders)
	}
}

func TestRoomThatIsMadeFitsThePod(t *testing.T) {
	const maxMoves = 4
	longest := 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		c := newRandomCluster(random)
		node := c.Nodes[0]
		pending := &binpack.Pod{Ceiling: 1, Needs: binpack.Vector{node.Free[binpack.CPU] + 1 + random.Int64N(5), 1, 1}}

		room := c.MakeRoom(pending, []binpack.Target{{Node: node}}, maxMoves)
		if room == nil {
			continue
		}
		free := c.replay(t, seed, room.Moves)
		fits := take(&free[node.Index], pending.Needs, 1)
		if !fits || len(room.Moves) > maxMoves {
			t.Errorf("seed %d: after %d moves the pod fits: %t", seed, len(room.Moves), fits)
		}
		longest = max(longest, len(room.Moves))
	}
	if longest < 3 {
		t.Errorf("the longest plan has only %d moves", longest)
	}
}
