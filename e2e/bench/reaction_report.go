package main

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
)

var balancingRules = []string{
	"EvenPodCount", "RemoveDuplicates", "RemovePodsViolatingTopologySpreadConstraint", "ReduceHighLoadNode", "Consolidate", "MakeRoom",
}

// idlePresets counts the presets that made no move. Figures taken without them would flatter Reflex.
func (moves movesByRule) idlePresets() float64 {
	rebalance := moves["EvenPodCount"] + moves["RemoveDuplicates"] + moves["RemovePodsViolatingTopologySpreadConstraint"]
	var idle float64
	for _, count := range []int{rebalance, moves["ReduceHighLoadNode"], moves["Consolidate"], moves["MakeRoom"]} {
		if count == 0 {
			idle++
		}
	}
	return idle
}

// cpuPerChange is in seconds.
func (f *figures) cpuPerChange() pair[float64] {
	return pair[float64]{f.churnCores.reflex / f.changeRate, f.churnCores.bare / f.changeRate}
}

func ratio(p pair[latencies], percentile float64) float64 {
	return p.reflex.percentile(percentile) / p.bare.percentile(percentile)
}

func (f *figures) print() error {
	fmt.Printf("\n%d nodes, %d pods of %.1f KiB in protobuf, %d cores (%s/%s).\n",
		f.layout.nodes, f.layout.pods, float64(f.podBytes)/1024, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	fmt.Printf("One workload has %d replicas. Reflex runs the presets %s.\n", f.layout.largeReplicas(), strings.Join(presets, ", "))
	fmt.Println("Times run from the taint's arrival at the API server to that of the eviction or deletion.")
	fmt.Println("With fewer than 100 taints, p99 is the slowest one.")

	table := newTable()
	fmt.Fprintln(table, "\nprogram\ttaints\tp50\tp99\tpeak memory\tstart to ready")
	for _, s := range append([]programResult{f.reflex, f.bare, f.noExecute}, f.peers...) {
		times := "\t"
		if len(s.quiet) > 0 {
			times = fmt.Sprintf("%.1f ms\t%.1f ms", s.quiet.percentile(50), s.quiet.percentile(99))
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%.0f MiB\t", s.name, len(s.quiet), times, s.peakMiB)
		if s.start > 0 {
			fmt.Fprintf(table, "%.1f s", s.start.Seconds())
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table, "\nmeasure\tReflex\tbare")
	fmt.Fprintf(table, "%d pods of a node, p50\t%.1f ms\t%.1f ms\n", burstPods, f.burst.reflex.percentile(50), f.burst.bare.percentile(50))
	for _, p := range []float64{50, 99} {
		fmt.Fprintf(table, "under churn, p%g\t%.1f ms\t%.1f ms\n", p, f.churned.reflex.percentile(p), f.churned.bare.percentile(p))
	}
	fmt.Fprintf(table, "under churn, cores\t%.3f\t%.3f\n", f.churnCores.reflex, f.churnCores.bare)
	perChange := f.cpuPerChange()
	fmt.Fprintf(table, "CPU for each change\t%.2f ms\t%.2f ms\n", 1000*perChange.reflex, 1000*perChange.bare)
	fmt.Fprintf(table, "start, with %d list requests\t%.2f s\t%.2f s\n",
		f.startLists, f.starts.reflex.median().Seconds(), f.starts.bare.median().Seconds())
	fmt.Fprintln(table, "\nmoves under churn\tbeside the taints\twhile CPU was measured")
	for _, rule := range balancingRules {
		fmt.Fprintf(table, "%s\t%d\t%d\n", rule, f.trialMoves[rule], f.windowMoves[rule])
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf("\nThe churn was %.0f changes a second, beside %d parked moves.\n", f.changeRate, f.parkedMoves)
	for _, peer := range f.peers {
		if peer.timedOut {
			fmt.Printf("%s: it had evicted nothing %v after taint number %d.\n", peer.name, peerTimeout, len(peer.quiet)+1)
		}
	}
	fmt.Printf("After a restart of the API server, Reflex was ready %.1f s into its relist.\n", f.relist.Seconds())
	for _, request := range f.restRequests {
		fmt.Println("Request at rest:", request)
	}
	requested, err := requestedMiB()
	if err != nil {
		return err
	}
	return printTargets(f.targets(requested)...)
}

func (f *figures) targets(requestedMiB float64) []target {
	quiet := pair[latencies]{f.reflex.quiet, f.bare.quiet}
	allowedMiB := 40 + 28*float64(f.layout.nodes)/1024
	targets := []target{
		{"p50 over the bare watcher's", "%.2fx", ratio(quiet, 50), 1.1},
		{"p99 over the bare watcher's", "%.2fx", ratio(quiet, 99), 1.5},
		{"p50 over the NoExecute controller's", "%.2fx", ratio(pair[latencies]{f.reflex.quiet, f.noExecute.quiet}, 50), 1},
		{"p99 under churn over the bare watcher's", "%.2fx", ratio(f.churned, 99), 1.5},
		{"last of 100 evictions over the bare watcher's", "%.2fx", ratio(f.burst, 50), 1.2},
		{"peak memory, with the first list and a relist", "%.0f MiB", f.listingPeakMiB, allowedMiB},
		{"peak memory, with the churn and parked moves too", "%.0f MiB", f.reflex.peakMiB, allowedMiB},
		{"memory that the manifests request", "%.0f MiB", requestedMiB, 200},
		{"cores at rest", "%.4f", f.restCores, 0.005},
		{"API requests at rest", "%.0f", float64(len(f.restRequests)), 0},
		{"CPU under churn over the bare informer's", "%.2fx", f.churnCores.reflex / f.churnCores.bare, 1.25},
		{"presets with no move beside the taints", "%.0f", f.trialMoves.idlePresets(), 0},
		{"presets with no move while CPU was measured", "%.0f", f.windowMoves.idlePresets(), 0},
		{"start over the bare lister's", "%.2fx", ratio(f.starts, 50), 1.15},
	}
	for _, peer := range f.peers {
		targets = append(targets, target{"start over that of: " + peer.name, "%.2fx", f.reflex.start.Seconds() / peer.start.Seconds(), 1})
		// In a small cluster, Reflex's binary alone takes more than a tenth of the peer's memory.
		if f.layout.nodes >= largestCluster {
			targets = append(targets, target{"peak memory over that of: " + peer.name, "%.3fx", f.reflex.peakMiB / peer.peakMiB, 0.1})
		}
	}
	return targets
}

func printGrowth(small, large *figures) error {
	from := small.cpuPerChange()
	to := large.cpuPerChange()
	_, err := fmt.Printf("\nFrom %d to %d nodes:\n", small.layout.nodes, large.layout.nodes)
	return errors.Join(err, printTargets(
		target{"peak memory", "%.1fx", large.reflex.peakMiB / small.reflex.peakMiB, 10},
		target{"start", "%.1fx", large.reflex.start.Seconds() / small.reflex.start.Seconds(), 10},
		target{"CPU for each change, against the bare informer's growth", "%.2fx", to.reflex / from.reflex, to.bare / from.bare},
	))
}
