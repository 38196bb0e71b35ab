package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// scoreAllNodes describes the replacer. For a scheduler that samples, Reflex would hold back most of the balancers' moves.
const scoreAllNodes = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
`

// prepareEveryPreset grants what the presets need, and returns how to run Reflex with all of them.
func prepareEveryPreset(ctx context.Context, cluster *rig.Cluster, prometheusURL string) (rig.Launch, error) {
	for _, component := range []string{"steering", "make-room", "patch-pods"} {
		manifest, err := rig.RepoPath("deploy", component, "rbac.yaml")
		if err != nil {
			return rig.Launch{}, err
		}
		if _, err := cluster.Kubectl(ctx, "apply", "--validate=false", "-f", manifest); err != nil {
			return rig.Launch{}, err
		}
	}
	policy, err := everyPresetPolicy(ctx, cluster)
	if err != nil {
		return rig.Launch{}, err
	}
	scheduler, err := cluster.WriteFile("scheduler.yaml", []byte(scoreAllNodes))
	return rig.Launch{Policy: policy, Args: []string{"--prometheus-url=" + prometheusURL, "--scheduler-config=" + scheduler}}, err
}

// everyPresetPolicy returns the presets with one change: Consolidate's settleTime is shorter than the life of a passing pool.
func everyPresetPolicy(ctx context.Context, cluster *rig.Cluster) (string, error) {
	binary, err := cluster.ReflexBinary(ctx)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, binary, "validate", "--preset="+strings.Join(presets, ","), "--output=yaml")
	// Without the user's environment, Reflex cannot find their kubeconfig.
	cmd.Env = []string{}
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	const settleTime = "settleTime: 5m0s"
	before, after, found := strings.Cut(string(output), settleTime)
	if !found {
		return "", fmt.Errorf("the presets lack %q", settleTime)
	}
	return before + "settleTime: 10s" + after, nil
}
