package main

import (
	"fmt"
	"time"
)

// maxGrowth is how many times the CPU a plan may take on ten times the input.
const maxGrowth = 15

func printScaling(base *timedDump, larger []*timedDump) error {
	table := newTable()
	fmt.Fprintln(table, "\nnodes\treplicas\tpreset\tmoves\tCPU\tof which reading")
	for _, d := range append([]*timedDump{base}, larger...) {
		for _, preset := range presets {
			timed := d.byPreset[preset]
			moves := fmt.Sprint(timed.moves)
			if timed.stopped {
				moves = "stopped"
			}
			fmt.Fprintf(table, "%d\t%d\t%s\t%s\t%.3f s\t%.3f s\n",
				d.cluster.Nodes(), d.cluster.Replicas, preset, moves, timed.cpu.Seconds(), d.reading.Seconds())
		}
	}
	fmt.Fprintf(table, "\npreset\tten times the\tCPU without reading\tat most %dx\tCPU with reading\tat most %[1]dx\n", maxGrowth)
	for _, preset := range presets {
		for _, d := range larger {
			from := base.byPreset[preset]
			to := d.byPreset[preset]
			without := judgeGrowth(from, to, base.reading, d.reading)
			with := judgeGrowth(from, to, 0, 0)
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", preset, d.name, without, with)
		}
	}
	return table.Flush()
}

// judgeGrowth returns two cells: the ratio of the plans' times, each less its time for reading, and the verdict.
func judgeGrowth(from, to timedPlan, fromReading, toReading time.Duration) string {
	fromCPU := from.cpu - fromReading
	toCPU := to.cpu - toReading
	growth := toCPU.Seconds() / fromCPU.Seconds()
	switch {
	case from.stopped:
		return "\tunknown: raise -plan-limit"
	case from.moves == 0:
		return "\tunknown: no moves"
	case fromCPU <= fromReading/10 || toCPU <= toReading/10:
		return "\tunknown: within the noise of reading"
	case to.stopped && growth <= maxGrowth:
		return fmt.Sprintf("over %.1fx\tunknown: raise -plan-limit", growth)
	case to.stopped:
		return fmt.Sprintf("over %.1fx\tMISSED", growth)
	case growth > maxGrowth:
		return fmt.Sprintf("%.1fx\tMISSED", growth)
	}
	return fmt.Sprintf("%.1fx\tmet", growth)
}
