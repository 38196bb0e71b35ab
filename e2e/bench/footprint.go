package main

import (
	"context"
	"time"

	"github.com/prometheus/procfs"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

type usage struct{ peakMiB, cpuSeconds float64 }

func readUsage(pid int) (usage, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	status, err := process.NewStatus()
	if err != nil {
		return usage{}, err
	}
	stat, err := process.Stat()
	return usage{peakMiB: float64(status.VmHWM) / (1 << 20), cpuSeconds: stat.CPUTime()}, err
}

type restReport struct {
	duration time.Duration
	cores    float64
	requests []rig.Request
}

// measureRest watches a contender while nothing in the cluster changes.
func measureRest(ctx context.Context, cluster *rig.Cluster, c *contender, duration time.Duration) (restReport, error) {
	if err := pause(ctx, settle); err != nil {
		return restReport{}, err
	}
	began := time.Now()
	before, err := readUsage(c.process.PID())
	if err != nil {
		return restReport{}, err
	}
	if err := pause(ctx, duration); err != nil {
		return restReport{}, err
	}
	after, err := readUsage(c.process.PID())
	if err != nil {
		return restReport{}, err
	}
	requests, err := cluster.Audit.Requests(func(r rig.Request) bool { return r.User == c.user && r.Received.After(began) })
	return restReport{duration: duration, cores: (after.cpuSeconds - before.cpuSeconds) / duration.Seconds(), requests: requests}, err
}
