package binpack

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

// welcoming is a Cluster in which any pod may go anywhere.
type welcoming struct{ Cluster }

func (welcoming) Access(*Pod, *Node) Access { return Wanted }

func (welcoming) MayJoin(*Pod, *Node, []*Pod) bool { return true }

// randomProblem has few sizes of node, so that many scores are equal.
func randomProblem(random *rand.Rand) *Problem {
	p := &Problem{Cluster: welcoming{}, Resources: FirstOtherResource, MaxSteered: 32}
	for i := range 1 + random.IntN(70) {
		capacity := Vector{8 << random.IntN(2), 8 << random.IntN(2), 10}
		p.Nodes = append(p.Nodes, &Node{Index: i, Capacity: capacity, Free: capacity, Receives: random.IntN(8) > 0})
	}
	return p
}

// randomPod has one of more shapes than a layout has scoreboards.
func randomPod(random *rand.Rand, p *Problem) *Pod {
	needs := Vector{1 + random.Int64N(3), 1 + random.Int64N(2), 1}
	return &Pod{
		Home:    p.Nodes[random.IntN(len(p.Nodes))],
		Holds:   needs,
		Needs:   needs,
		Ceiling: []float64{0.5, 1}[random.IntN(2)],
		Packs:   random.IntN(2) == 0,
	}
}

func TestScoreboardsAgreeWithScoringEveryNode(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := newLayout(randomProblem(random))
		for step := range 300 {
			pod := randomPod(random, l.Problem)
			want := slices.DeleteFunc(slices.Clone(l.open), func(node *Node) bool { return !l.fits(pod, node) })
			slices.SortStableFunc(want, func(a, b *Node) int { return cmp.Compare(schedulerScore(l, pod, b), schedulerScore(l, pod, a)) })
			limit := 1 + random.IntN(len(l.Nodes))
			var got []*Node
			for node := range l.byScore(pod) {
				got = append(got, node)
				if len(got) == limit {
					break
				}
			}
			if !slices.Equal(got, want[:min(len(want), limit)]) {
				t.Fatalf("seed %d: the order of the nodes is wrong at step %d", seed, step)
			}

			switch action := random.IntN(40); {
			case action == 0:
				l.closeOnly([]*Node{pod.Home})
			case action < 4:
				l.rewind(random.IntN(len(l.moves) + 1))
			case action < 10 && l.closed[pod.Home.Index]:
				l.reopen(pod.Home)
			case len(got) > 0:
				l.move(pod, got[len(got)-1])
			}
		}
	}
}

func TestContestedAgreesWithAPassOverAllMoves(t *testing.T) {
	found := 0
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		p := randomProblem(random)
		route := p.Route(nil, AnyOrder)
		for range 3 * len(p.Nodes) {
			route.extend([]*Pod{randomPod(random, p)}, route.layout.placeAsScheduled)
		}
		for len(route.remaining) > 0 {
			next := route.remaining[0]
			contested := route.Contested(next.Pod)
			found += len(contested)
			for _, node := range p.Nodes {
				want := route.layout.fits(next.Pod, node) && !route.hasRoomToSpare(next.Pod, node, route.remaining)
				if got := slices.Contains(contested, node); got != want {
					t.Fatalf("seed %d: node %d is contested: %t, want %t", seed, node.Index, got, want)
				}
			}
			route.Advance(next.Pod, next.To)
		}
	}
	if found == 0 {
		t.Error("no node was ever contested")
	}
}

func TestBestOfAgreesWithSorting(t *testing.T) {
	isSuitable := func(node *Node) bool { return node.Receives }
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 2))
		var ranked []rankedNode
		for _, node := range randomProblem(random).Nodes {
			ranked = append(ranked, rankedNode{Node: node, value: float64(random.IntN(6))})
		}
		var want []*Node
		for _, candidate := range slices.SortedStableFunc(slices.Values(ranked), bestFirst) {
			if len(want) < chainBranches && isSuitable(candidate.Node) {
				want = append(want, candidate.Node)
			}
		}
		if !slices.Equal(bestOf(ranked, chainBranches, isSuitable), want) {
			t.Errorf("seed %d: other nodes were chosen than the best", seed)
		}
	}
}
