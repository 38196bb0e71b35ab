package main

import (
	"context"
	"os"
	"time"

	"github.com/prometheus/procfs"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

type usage struct{ peakMiB, residentMiB, cpuSeconds float64 }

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
	return usage{float64(status.VmHWM) / (1 << 20), float64(status.VmRSS) / (1 << 20), stat.CPUTime()}, err
}

// requestedMiB returns the memory that deploy/deployment.yaml requests for Reflex.
func requestedMiB() (float64, error) {
	path, err := rig.RepoPath("deploy", "deployment.yaml")
	if err != nil {
		return 0, err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var deployment appsv1.Deployment
	if err := yaml.Unmarshal(content, &deployment); err != nil {
		return 0, err
	}
	return deployment.Spec.Template.Spec.Containers[0].Resources.Requests.Memory().AsApproximateFloat64() / (1 << 20), nil
}

// measureCores returns the CPU that each program uses over the same stretch of time.
func measureCores(ctx context.Context, duration time.Duration, programs ...*contender) ([]float64, error) {
	used := make([]float64, len(programs))
	add := func(sign float64) error {
		for i, program := range programs {
			now, err := readUsage(program.PID())
			if err != nil {
				return err
			}
			used[i] += sign * now.cpuSeconds / duration.Seconds()
		}
		return nil
	}
	if err := add(-1); err != nil {
		return nil, err
	}
	if err := pause(ctx, duration); err != nil {
		return nil, err
	}
	return used, add(1)
}
