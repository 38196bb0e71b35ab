package main

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"
)

type latencies []time.Duration

// percentile returns milliseconds, by the nearest-rank method.
func (l latencies) percentile(p float64) float64 {
	rank := int(math.Ceil(p * float64(len(l)) / 100))
	return slices.Sorted(slices.Values(l))[rank-1].Seconds() * 1000
}

// target is a figure with an upper limit.
type target struct {
	name, format string
	got, limit   float64
}

func newTable() *tabwriter.Writer { return tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0) }

func printTargets(targets ...target) error {
	table := newTable()
	fmt.Fprintln(table, "\ntarget\tmeasured\tat most\t")
	for _, t := range targets {
		verdict := "met"
		if t.got > t.limit {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "%s\t"+t.format+"\t"+t.format+"\t%s\n", t.name, t.got, t.limit, verdict)
	}
	return table.Flush()
}

func (r *reactionReport) print() error {
	fmt.Printf("\n%d nodes, %d pods of %.1f KiB in protobuf, %d taints for each contender, %d cores (%s/%s).\n",
		r.layout.nodes, r.layout.pods, float64(r.podBytes)/1024, r.layout.trials, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	fmt.Println("Latency runs from the taint's arrival at the API server to that of the eviction or deletion.")

	table := newTable()
	fmt.Fprintln(table, "\nprogram\tp50\tp99\tp50 / bare\tp99 / bare\tpeak memory")
	ratio := func(c *contender, p float64) float64 {
		return c.latencies.percentile(p) / r.bare.latencies.percentile(p)
	}
	peakMiB := map[*contender]float64{}
	for _, c := range r.contenders() {
		used, err := readUsage(c.process.PID())
		if err != nil {
			return err
		}
		peakMiB[c] = used.peakMiB
		fmt.Fprintf(table, "%s\t%.2f ms\t%.2f ms\t%.2fx\t%.2fx\t%.0f MiB\n",
			c.name, c.latencies.percentile(50), c.latencies.percentile(99), ratio(c, 50), ratio(c, 99), used.peakMiB)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if r.layout.trials < 100 {
		fmt.Println("With fewer than 100 trials, p99 is the slowest one.")
	}

	fmt.Printf("\nReflex was ready %.1f s after its start. Over %v at rest it used %.4f cores.\n", r.startToReady.Seconds(), r.rest.duration, r.rest.cores)
	for _, request := range r.rest.requests {
		fmt.Println("Request at rest:", request)
	}
	return printTargets(
		target{"p50 over the bare watcher's", "%.2fx", ratio(r.reflex, 50), 1.5},
		target{"peak memory (set for 1,000 nodes)", "%.0f MiB", peakMiB[r.reflex], 90},
		target{"API requests at rest", "%.0f", float64(len(r.rest.requests)), 0},
	)
}
