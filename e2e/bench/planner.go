package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/scenario"
)

// A policy is a preset, or else the text of a policy file.
type policy struct{ name, text string }

func balancePolicy(name, rule, args string) policy {
	const format = `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: %s
    pluginConfig: [{name: %s, args: {%s}}]
    plugins: {balance: {enabled: [%[2]s]}}
`
	return policy{name, fmt.Sprintf(format, name, rule, args)}
}

// idlePolicy moves nothing, as every workload has one pod. Its plan costs what it takes to read a dump.
var idlePolicy = balancePolicy("idle", "RemoveDuplicates", "")

// planner runs `reflex plan`, on files that it writes to its folder.
type planner struct{ binary, folder string }

// withPlanner gives a section a planner. The planner's files are deleted afterwards, unless -keep names a folder for them.
func withPlanner(measure func(context.Context, settings, planner) error) func(context.Context, settings) error {
	return func(ctx context.Context, s settings) error {
		p := planner{binary: os.Getenv("REFLEX_BINARY"), folder: s.keep}
		if p.binary == "" {
			return errors.New("REFLEX_BINARY must name the binary to measure; `make bench` sets it")
		}
		var err error
		if p.folder == "" {
			p.folder, err = os.MkdirTemp("", "reflex-bench-")
			defer os.RemoveAll(p.folder)
		} else {
			err = os.MkdirAll(p.folder, 0o750)
		}
		if err != nil {
			return err
		}
		return measure(ctx, s, p)
	}
}

// dump is a cluster, and the file that holds it.
type dump struct {
	*scenario.Cluster
	path string
}

func (p planner) writeDump(name string, cluster *scenario.Cluster) (dump, error) {
	d := dump{cluster, filepath.Join(p.folder, name+".json")}
	content, err := cluster.Dump(time.Now())
	if err != nil {
		return d, err
	}
	return d, os.WriteFile(d.path, content, 0o600)
}

func (p planner) policyFlag(policy policy) (string, error) {
	if policy.text == "" {
		return "--preset=" + policy.name, nil
	}
	path := filepath.Join(p.folder, policy.name+".yaml")
	return "--policy-config-file=" + path, os.WriteFile(path, []byte(policy.text), 0o600)
}

// plan is the output of `reflex plan -o json`, and the CPU time that it took.
type plan struct {
	Moves []scenario.Move `json:"moves"`
	cpu   time.Duration
}

// plan runs the policy on the cluster that the flags name. A plan that fails still has its CPU time.
func (p planner) plan(ctx context.Context, policy policy, flags ...string) (plan, error) {
	policyFlag, err := p.policyFlag(policy)
	if err != nil {
		return plan{}, err
	}
	cmd := exec.CommandContext(ctx, p.binary, append([]string{"plan", "--output=json", policyFlag}, flags...)...)
	// Without the user's environment, Reflex cannot find their kubeconfig.
	cmd.Env = []string{"HOME=" + p.folder}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	var result plan
	if cmd.ProcessState != nil {
		result.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	err = json.Unmarshal(output, &result)
	return result, err
}

// replayed is a plan's outcome by the benchmark's own count.
type replayed struct {
	scenario.Outcome
	cpu time.Duration
}

func (p planner) replay(ctx context.Context, d dump, policy policy) (replayed, error) {
	plan, err := p.plan(ctx, policy, "--filename="+d.path)
	if err != nil {
		return replayed{}, err
	}
	outcome, err := d.Replay(plan.Moves)
	if err != nil {
		return replayed{}, fmt.Errorf("the plan of %s for %s: %w", policy.name, d.path, err)
	}
	return replayed{outcome, plan.cpu}, nil
}

// readingTime is the CPU time that any plan of the dump takes.
func (p planner) readingTime(ctx context.Context, d dump) (time.Duration, error) {
	idle, err := p.replay(ctx, d, idlePolicy)
	if err == nil && idle.Evictions > 0 {
		err = fmt.Errorf("the idle policy moved %d pods of %s, so its time is no baseline", idle.Evictions, d.path)
	}
	return idle.cpu, err
}

// quotient divides two counts. It takes a divisor of 0 as 1, so that evictions which free nothing still show.
func quotient(count, per int) float64 { return float64(count) / float64(max(per, 1)) }
