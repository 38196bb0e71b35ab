package placement_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
)

// numberedNodes returns a store with the Pending pod p, and with nodes whose names sort by their numbers.
func numberedNodes(count int, options func(number int) []NodeOption) *cluster.Store {
	store := storeOf(Pod("p", "", Requests("cpu=1")))
	for _, name := range []string{"a", "b", "c"} {
		store.DeleteNode(name)
	}
	for i := range count {
		Store(store, Node(fmt.Sprintf("n%04d", i), options(i)...), Epoch)
	}
	return store
}

func landingOf(store *cluster.Store, percentage int) *placement.Landing {
	profile := placement.DefaultProfile()
	profile.PercentageOfNodesToScore = percentage
	schedulers := placement.Schedulers{Profiles: map[string]*placement.Profile{v1.DefaultSchedulerName: profile}}
	return schedulers.NewQuery(store.Reader, store.Pod("default/p")).Landing()
}

var (
	// roomy makes a node good, and gives it the highest score.
	roomy  = []NodeOption{Allocatable("cpu=64,memory=256Gi"), NodeLabels("good=true")}
	joined = func(node *v1.Node) { node.CreationTimestamp = metav1.NewTime(Epoch.Add(time.Hour)) }
)

func isGood(node *cluster.Node) bool { return node.Labels.Has("good") }

func TestSampleSize(t *testing.T) {
	for _, tc := range []struct{ nodes, percentage, want int }{
		{99, 0, 99}, {100, 0, 100}, {101, 0, 100}, {300, 0, 144}, {1523, 0, 578}, {6000, 0, 300},
		{300, 10, 100}, {300, 70, 210}, {300, 100, 300},
	} {
		landing := landingOf(numberedNodes(tc.nodes, func(int) []NodeOption { return nil }), tc.percentage)
		if landing.SampleSize() != tc.want || landing.Sampled() != (tc.want < tc.nodes) {
			t.Errorf("%+v: the sample has %d nodes, and Sampled is %t", tc, landing.SampleSize(), landing.Sampled())
		}
	}
}

func TestMissChance(t *testing.T) {
	only := func(chosen bool, options ...NodeOption) []NodeOption {
		if chosen {
			return options
		}
		return nil
	}
	// The sample has 144 of the 300 nodes.
	for name, tc := range map[string]struct {
		options    func(i int) []NodeOption
		percentage int
		want       float64
	}{
		"no sampling":    {func(i int) []NodeOption { return only(i == 7, roomy...) }, 100, 0},
		"one good node":  {func(i int) []NodeOption { return only(i == 7, roomy...) }, 0, 156.0 / 300},
		"two, far apart": {func(i int) []NodeOption { return only(i%150 == 0, roomy...) }, 0, 156.0 / 300 * 155 / 299},
		"thirty that joined together": {
			func(i int) []NodeOption { return only(i%10 == 0, roomy[0], roomy[1], joined) }, 0, 127.0 / 300,
		},
		"thirty of all ages": {func(i int) []NodeOption { return only(i%10 == 0, roomy...) }, 0, 0},
		"a zone of their own spreads out a hundred": {
			func(i int) []NodeOption {
				return append([]NodeOption{InZone("old")}, only(i >= 200, roomy[0], roomy[1], joined, InZone("new"))...)
			}, 0, 0,
		},
		"few nodes are feasible": {
			func(i int) []NodeOption { return append(only(i == 7, roomy...), only(i >= 144, Cordoned)...) }, 0, 0,
		},
		"a tie for second place, in which the first 74 are good": {
			// 156 samples lack the best node. Between them they have 74 + 73 + ... + 1 good nodes.
			func(i int) []NodeOption {
				return append(only(i == 0, roomy...), only(i < 75, NodeLabels("good=true"))...)
			},
			0, (156 - 2775.0/144) / 300,
		},
		"no feasible node": {func(int) []NodeOption { return []NodeOption{Cordoned} }, 0, 1},
	} {
		got := landingOf(numberedNodes(300, tc.options), tc.percentage).MissChance(isGood)
		if math.Abs(got-tc.want) > 1e-9 {
			t.Errorf("%s: the chance is %.4f, want %.4f", name, got, tc.want)
		}
	}
}

func TestMissChanceAsksOnlyAboutNodesThatCouldWin(t *testing.T) {
	store := numberedNodes(300, func(i int) []NodeOption {
		switch {
		case i == 0:
			return []NodeOption{Allocatable("cpu=128,memory=512Gi")}
		case i%10 == 0:
			return []NodeOption{Allocatable("cpu=16,memory=64Gi")}
		}
		return nil
	})
	asked := 0
	landingOf(store, 0).MissChance(func(*cluster.Node) bool {
		asked++
		return true
	})
	if asked != 29 {
		t.Errorf("it asked %d times, want once for each of the 29 nodes that come second", asked)
	}
}

func TestMissChanceAgreesWithDrawingSamples(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		store := numberedNodes(300, func(i int) []NodeOption {
			cpus := 2 + random.IntN(3+i/50*int(seed%3))
			size := Allocatable(fmt.Sprintf("cpu=%d,memory=16Gi", cpus))
			return slices.Concat([]NodeOption{size, InZone(Pick(random, "a", "a", "b"))},
				Some[NodeOption](random, 0.2, Cordoned), Some(random, 0.7, NodeLabels("good=true")))
		})
		landing := landingOf(store, 0)
		scores := placement.Schedulers{}.NewQuery(store.Reader, store.Pod("default/p")).Scores(landing.Feasible)
		isGood := func(node *cluster.Node) bool { return isGood(node) || slices.Contains(landing.Top, node) }
		missesIn := func(sample []int) float64 {
			best := scores[slices.MaxFunc(sample, func(a, b int) int { return int(scores[a] - scores[b]) })]
			winners := slices.DeleteFunc(slices.Clone(sample), func(i int) bool { return scores[i] != best })
			bad := slices.DeleteFunc(slices.Clone(winners), func(i int) bool { return isGood(landing.Feasible[i]) })
			return float64(len(bad)) / float64(len(winners))
		}

		const draws = 3000
		var atRandom, inOrder float64
		for range draws {
			atRandom += missesIn(random.Perm(len(scores))[:landing.SampleSize()]) / draws
		}
		var order []int
		for _, position := range store.SearchOrder() {
			order = append(order, slices.Index(landing.Feasible, store.Nodes()[position]))
		}
		for start := range order {
			feasible := slices.DeleteFunc(slices.Concat(order[start:], order[:start]), func(i int) bool { return i < 0 })
			inOrder += missesIn(feasible[:landing.SampleSize()]) / float64(len(order))
		}
		if got := landing.MissChance(isGood); got < inOrder-1e-9 || math.Abs(got-max(atRandom, inOrder)) > 0.02 {
			t.Errorf("seed %d: the chance is %.3f, but %.3f of random samples and %.3f of windows miss", seed, got, atRandom, inOrder)
		}
	}
}
