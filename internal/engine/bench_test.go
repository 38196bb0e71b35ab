package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/reflex-descheduler/reflex/internal/evict"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

// BenchmarkLongestSlice has each balancer work on 5,000 uneven nodes while a watcher waits. The
// longest slice is how long an urgent move could wait behind it.
func BenchmarkLongestSlice(b *testing.B) {
	const nodes, steps = 5000, 6000
	for _, balancer := range [][2]string{
		{"LowNodeUtilization", "thresholds: {cpu: 20}, targetThresholds: {cpu: 50}"},
		{"HighNodeUtilization", "thresholds: {cpu: 20}"},
		{"RemoveDuplicates", ""},
		{"EvenPodCount", ""},
		{"Consolidate", "settleTime: 0s"},
	} {
		b.Run(balancer[0], func(b *testing.B) {
			s, random := sim.New(b, sim.Policy(balancer[0], balancer[1], "")), rand.New(rand.NewPCG(1, 1))
			s.Synced(s.Engine)
			for node, pod := 0, 0; node < nodes; node++ {
				name := fmt.Sprintf("n%04d", node)
				s.List(Node(name, Allocatable("cpu=16,memory=64Gi")))
				for range 5 + random.IntN(51) {
					s.List(Pod(fmt.Sprint("p", pod), name, Of(fmt.Sprint("app", random.IntN(15000))), Requests("cpu=200m")))
					pod++
				}
			}
			var longest time.Duration
			for b.Loop() {
				s.Sweep()
				s.Clock.Step(5 * time.Second)
				for step, began := 0, time.Now(); step < steps && time.Since(began) < 10*time.Second; step++ {
					start := time.Now()
					if !s.StepBriefly() {
						break
					}
					longest = max(longest, time.Since(start))
					for _, request := range s.Requests() {
						s.Answer(request, evict.Reply{Outcome: evict.Done})
					}
				}
			}
			b.ReportMetric(longest.Seconds()*1000, "ms/longest")
			b.ReportMetric(float64(len(s.Moves)), "moves")
		})
	}
}
