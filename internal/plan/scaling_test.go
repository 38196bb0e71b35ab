//go:build unix

package plan_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/plan"
	"github.com/reflex-descheduler/reflex/internal/policy"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

const podsPerNode = 20

func nodeName(i int) string { return fmt.Sprintf("n%04d", i) }

func zonedNodes(count int) (nodes objects) {
	for i := range count {
		nodes = append(nodes, Node(nodeName(i), InZone(fmt.Sprint(i%3)), Allocatable("cpu=32,memory=128Gi")))
	}
	return nodes
}

// grownCluster has workloads of ten replicas with requests of several sizes. A third of them spread over the zones,
// and a fifth are StatefulSets. The last twentieth of the nodes has just joined, and is empty.
func grownCluster(nodes int) objects {
	const replicas = 10
	random := rand.New(rand.NewPCG(1, 0))
	all := zonedNodes(nodes)
	inUse := nodes - nodes/20
	var places []int
	for i := range inUse * podsPerNode {
		places = append(places, i%inUse)
	}
	random.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
	for workload := range len(places) / replicas {
		app := fmt.Sprint("app", workload)
		options := []PodOption{Requests(Pick(random, "cpu=100m,memory=256Mi", "cpu=500m,memory=1Gi", "cpu=1,memory=4Gi"))}
		if workload%3 == 0 {
			options = append(options, Spreading(Zone, 1, "app="+app, Softly))
		}
		isStatefulSet := workload%5 == 0
		if isStatefulSet {
			all = append(all, StatefulSet(app, replicas))
		} else {
			all = append(all, Deployment(app, replicas))
		}
		for i := range replicas {
			node := nodeName(places[workload*replicas+i])
			if isStatefulSet {
				all = append(all, Member(app, i, node, append(options, PodLabels("app="+app))...))
			} else {
				all = append(all, Pod(fmt.Sprint(app, "-", i), node, append(options, Of(app))...))
			}
		}
	}
	return all
}

// wideWorkload is one Deployment that spreads over 100 nodes. It has yet to reach a tenth of them.
func wideWorkload(replicas int) objects {
	all := append(zonedNodes(100), Deployment("wide", int32(replicas)))
	spreads := []PodOption{Of("wide"), Spreading(Zone, 1, "app=wide", Softly), Spreading(Host, 1, "app=wide", Softly)}
	for i := range replicas {
		all = append(all, Pod(fmt.Sprint("wide-", i), nodeName(i%90), spreads...))
	}
	return all
}

// stuckWorkload is wideWorkload with empty nodes that the scheduler avoids, so that no move would help.
func stuckWorkload(replicas int) objects {
	all := wideWorkload(replicas)
	for i := 90; i < 100; i++ {
		all[i] = Node(nodeName(i), InZone(fmt.Sprint(i%3)), Taint("spot:PreferNoSchedule"))
	}
	return all
}

// scoringEveryNode is a scheduler that takes no sample, so that moves to the few empty nodes of a large cluster may go.
func scoringEveryNode() map[string]*placement.Profile {
	profile := placement.DefaultProfile()
	profile.PercentageOfNodesToScore = 100
	return map[string]*placement.Profile{v1.DefaultSchedulerName: profile}
}

// presetWorld makes every twentieth node hot.
func presetWorld(t testing.TB, preset string, profiles map[string]*placement.Profile, all objects) *plan.World {
	text, err := policy.Preset([]string{preset}, false)
	if err != nil {
		t.Fatal(err)
	}
	w := worldOf(t, plan.Config{Policy: sim.Load(t, string(text)), Profiles: profiles}, all)
	for _, spec := range w.Engine.LoadPollSpecs() {
		w.Engine.Update(func(store *cluster.Store) {
			readings := map[string]cluster.Reading{}
			for i, node := range store.Nodes() {
				cpu := 40.0
				if i%20 == 0 {
					cpu = 90
				}
				readings[node.Name] = cluster.Reading{Values: []float64{cpu, 40}, SampledAt: Epoch}
			}
			spec.Judge(readings)
			store.SetLoad(spec.Name, readings)
		})
	}
	return w
}

// cpuTime is the process's, so it includes the garbage collector and leaves out whatever else the machine runs.
func cpuTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkScaling reports how many times the CPU a plan takes at ten times the size. It starts from decoded objects.
func BenchmarkScaling(b *testing.B) {
	for _, tc := range []struct {
		name, preset string
		profiles     map[string]*placement.Profile
		cluster      func(size int) objects
		size         int
	}{
		{"rebalance-nodes", "rebalance", nil, grownCluster, 100},
		{"rebalance-nodes-unsampled", "rebalance", scoringEveryNode(), grownCluster, 100},
		{"rebalance-replicas", "rebalance", nil, wideWorkload, 200},
		{"rebalance-replicas-stuck", "rebalance", nil, stuckWorkload, 200},
		{"hotspots-nodes", "hotspots", nil, grownCluster, 100},
	} {
		b.Run(tc.name, func(b *testing.B) {
			timePlan := func(size int) time.Duration {
				all := tc.cluster(size)
				runtime.GC()
				began := cpuTime(b)
				_, err := presetWorld(b, tc.preset, tc.profiles, all).Plan(b.Context(), func(int) {})
				if err != nil {
					b.Fatal(err)
				}
				return cpuTime(b) - began
			}
			var small, large time.Duration
			for b.Loop() {
				small += timePlan(tc.size)
				large += timePlan(10 * tc.size)
			}
			b.ReportMetric(large.Seconds()/small.Seconds(), "times-the-CPU")
		})
	}
}
