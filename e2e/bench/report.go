package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

type latencies []time.Duration

// percentile returns milliseconds, by the nearest-rank method.
func (l latencies) percentile(p float64) float64 {
	if len(l) == 0 {
		return math.NaN()
	}
	rank := int(math.Ceil(p * float64(len(l)) / 100))
	return slices.Sorted(slices.Values(l))[rank-1].Seconds() * 1000
}

func (l latencies) median() time.Duration { return slices.Sorted(slices.Values(l))[(len(l)-1)/2] }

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
		verdict := "MISSED"
		if t.got <= t.limit {
			verdict = "met"
		}
		fmt.Fprintf(table, "%s\t"+t.format+"\t"+t.format+"\t%s\n", t.name, t.got, t.limit, verdict)
	}
	return table.Flush()
}
