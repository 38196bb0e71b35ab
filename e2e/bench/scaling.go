package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/scenario"
)

var presets = []string{"default", "rebalance", "hotspots", "binpack", "makeroom"}

// runsPerPlan is the same for every dump, because a dump with more runs would have more chances of a fast one.
const runsPerPlan = 3

// timedPlan is the fastest of the runs of one plan.
type timedPlan struct {
	cpu   time.Duration
	moves int
	// stopped is true if the plan reached the time limit, which makes cpu a lower bound.
	stopped bool
}

// timedDump has the times of one generated cluster.
type timedDump struct {
	name     string
	cluster  scenario.Mixed
	reading  time.Duration
	byPreset map[string]timedPlan
}

// measureScaling shows how the CPU time of `reflex plan` grows with the cluster, and with one workload.
func measureScaling(ctx context.Context, s settings, p planner) error {
	nodes := s.scalingNodes
	dumps := []*timedDump{
		{name: "base", cluster: scenario.Mixed{Blocks: 1, BlockNodes: nodes, Replicas: 2 * nodes}},
		{name: "nodes", cluster: scenario.Mixed{Blocks: 10, BlockNodes: nodes, Replicas: 2 * nodes}},
		{name: "replicas", cluster: scenario.Mixed{Blocks: 1, BlockNodes: nodes, Replicas: 20 * nodes}},
	}
	for _, d := range dumps {
		if err := d.measure(ctx, p, s.planLimit); err != nil {
			return fmt.Errorf("the dump %q: %w", d.name, err)
		}
	}
	return printScaling(dumps[0], dumps[1:])
}

func (d *timedDump) measure(ctx context.Context, p planner, limit time.Duration) error {
	content, err := d.cluster.Dump(time.Now())
	if err != nil {
		return err
	}
	path := filepath.Join(p.folder, "scaling-"+d.name+".json")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	idle, err := p.timePlan(ctx, limit, noFailedPodsPolicy, "--filename="+path)
	if err != nil {
		return err
	}
	if idle.stopped || idle.moves > 0 {
		return errors.New("the idle policy moved pods or reached -plan-limit, so its time is no baseline")
	}
	d.reading = idle.cpu

	load := serveLoad(d.cluster.CPULoad)
	defer load.Close()
	d.byPreset = map[string]timedPlan{}
	for _, preset := range presets {
		progress(fmt.Sprintf("%s on %d nodes, with %d replicas", preset, d.cluster.Nodes(), d.cluster.Replicas))
		flags := []string{"--filename=" + path}
		// With this flag, the default preset would run the rule of hotspots too.
		if preset == "hotspots" {
			flags = append(flags, "--prometheus-url="+load.URL)
		}
		d.byPreset[preset], err = p.timePlan(ctx, limit, policy{name: preset}, flags...)
		if err != nil {
			return err
		}
	}
	return nil
}

// noFailedPodsPolicy is idle on a cluster that has duplicates too, unlike idlePolicy.
var noFailedPodsPolicy = policy{"failed-pods", `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: idle
    pluginConfig: [{name: RemoveFailedPods}]
    plugins: {deschedule: {enabled: [RemoveFailedPods]}}
`}

func (p planner) timePlan(ctx context.Context, limit time.Duration, policy policy, flags ...string) (timedPlan, error) {
	var fastest timedPlan
	for run := range runsPerPlan {
		timed, err := p.timePlanOnce(ctx, limit, policy, flags)
		if err != nil || timed.stopped {
			return timed, err
		}
		if run == 0 || timed.cpu < fastest.cpu {
			fastest = timed
		}
	}
	return fastest, nil
}

func (p planner) timePlanOnce(ctx context.Context, limit time.Duration, policy policy, flags []string) (timedPlan, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, err := p.plan(limited, policy, flags...)
	if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		return timedPlan{cpu: result.cpu, stopped: true}, nil
	}
	return timedPlan{cpu: result.cpu, moves: len(result.Moves)}, err
}
