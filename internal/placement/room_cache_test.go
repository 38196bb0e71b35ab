package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
)

func randomNodeName(random *rand.Rand) string { return fmt.Sprint("n", random.IntN(8)) }

func randomNode(random *rand.Rand) *v1.Node {
	options := Some(random, 0.2, Cordoned, Taint("gpu"), Taint("spot:PreferNoSchedule"), NodeLabels("disk=ssd"), Pulled("app:latest", 400))
	size := Pick(random, "cpu=2,memory=8Gi", "cpu=4,memory=4Gi", "cpu=8,memory=32Gi,example.com/gpu=2")
	return Node(randomNodeName(random), append(options, InZone(Pick(random, "1", "2")), Allocatable(size))...)
}

func randomPod(random *rand.Rand) *v1.Pod {
	options := Some(random, 0.1,
		Selecting("disk=ssd"), Tolerating("gpu"), HostPort("", 80, v1.ProtocolTCP), Spreading(Zone, 1, "app=web"),
		Avoiding(Required, Term(Host, "app=db")), ScheduledBy("bin-packing-scheduler"), Terminating, Sidecar("cpu=100m"),
	)
	options = append(options, Requests(Pick(random, "cpu=500m", "cpu=1,memory=2Gi", "cpu=1,memory=3Gi", "cpu=500m,example.com/gpu=1")))
	number := random.IntN(12)
	switch random.IntN(6) {
	case 0:
		return Pod(fmt.Sprint("p", number), "", append(options, Some(random, 0.5, Nominated(randomNodeName(random)))...)...)
	case 1, 2:
		// A StatefulSet's victim frees its room first.
		return Member("set", number, randomNodeName(random), options...)
	}
	return Pod(fmt.Sprint("p", number), randomNodeName(random), append(options, Of(Pick(random, "web", "db")))...)
}

// expectUncachedLanding compares a Landing with Feasible and Scores, which use no cache.
func expectUncachedLanding(t *testing.T, query *placement.Query) {
	t.Helper()
	feasible := query.Feasible()
	scores := query.Scores(feasible)
	var top []*cluster.Node
	for i, node := range feasible {
		if scores[i] == slices.Max(scores) {
			top = append(top, node)
		}
	}
	landing := query.Landing()
	defer landing.Release()
	if !slices.Equal(landing.Feasible, feasible) || !slices.Equal(landing.Top, top) {
		t.Fatalf("it lands on %q of %q, want %q of %q", names(landing.Top), names(landing.Feasible), names(top), names(feasible))
	}
}

func TestALandingIsTheSameWithoutTheCache(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			store := storeOf()
			var keys []string
			for range 300 {
				switch random.IntN(10) {
				case 0, 1, 2:
					Store(store, randomNode(random), Epoch)
				case 3:
					Remove(store, Pick[runtime.Object](random, randomNode(random), randomPod(random), randomPod(random)))
				default:
					pod := randomPod(random)
					Remove(store, pod)
					Store(store, pod, Epoch)
					keys = append(keys, cluster.Key(pod.Namespace, pod.Name))
				}
				for range min(len(keys), 5) {
					pod := store.Pod(Pick(random, keys...))
					if pod == nil {
						continue
					}
					schedulers := placement.Schedulers{Minor: Pick[uint](random, 31, 36, 36)}
					expectUncachedLanding(t, schedulers.NewQuery(store.Reader, pod))

					whatIf := store.WhatIf()
					whatIf.AddPod(pod, Pick(random, store.Nodes()...).Name)
					whatIf.SetTaints(Pick(random, store.Nodes()...).Name, cluster.Emptying)
					expectUncachedLanding(t, schedulers.NewQuery(whatIf.Reader, pod).OnceGone())
				}
			}
		})
	}
}

func TestAPodThatFitsNowhereRulesOutOnlyThoseThatCannotFitEither(t *testing.T) {
	large := Requests("cpu=8")
	for _, tc := range []struct {
		name         string
		first, other []PodOption
		want         bool
	}{
		{"as large", []PodOption{large}, []PodOption{large}, true},
		{"smaller", []PodOption{large}, []PodOption{Requests("cpu=1")}, false},
		{"with other tolerations", []PodOption{large}, []PodOption{large, Tolerating("gpu")}, false},
		{"of another scheduler", []PodOption{large}, []PodOption{large, ScheduledBy("other")}, false},
		{"without the first's affinity", []PodOption{Near(Required, Term(Host, "app=db"))}, nil, false},
	} {
		store := storeOf(Pod("p", "", tc.first...), Pod("other", "", tc.other...))
		first := queryForP(store)
		if top := first.TopScoredNodes(); len(top) > 0 {
			t.Fatalf("%s: the first pod fits %s", tc.name, names(top))
		}
		other := placement.Schedulers{}.NewQuery(store.Reader, store.Pod("default/other"))
		if got := first.RulesOut(other); got != tc.want {
			t.Errorf("a pod %s: RulesOut is %t, want %t", tc.name, got, tc.want)
		}
	}
}
