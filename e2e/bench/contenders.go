package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// contender is a running program that removes pods from nodes with its taint.
type contender struct {
	*rig.Process
	name, user string
	taint      corev1.Taint
}

func noSchedule(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
}

// removes reports whether the request is this contender's eviction or deletion of a pod.
func (c *contender) removes(r rig.Request) bool {
	return r.User == c.user && (r.IsEviction() || r.Verb == "delete" && r.Resource == "pods")
}

// chartPolicy returns the default policy of the community descheduler's chart, with nodeFit on.
func chartPolicy() (string, error) {
	path, err := rig.RepoPath("e2e", "testdata", "community-chart.yaml")
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	values, err := yaml.YAMLToJSON(text)
	const typeMeta = `{"apiVersion":"descheduler/v1alpha2","kind":"DeschedulerPolicy",`
	replacer := strings.NewReplacer(`{"deschedulerPolicy":{`, typeMeta, `"podProtections"`, `"nodeFit":true,"podProtections"`)
	policy := replacer.Replace(string(values))
	return strings.TrimSuffix(policy, "}"), err
}

const leaseName = "reflex"

// startReflex runs Reflex with leader election, and with the launch's policy and flags.
func startReflex(ctx context.Context, cluster *rig.Cluster, launch rig.Launch) (*contender, *rig.Reflex, error) {
	// The Lease is renewed as often as in the manifests, but lasts long enough to survive a restart of the API server.
	launch.Args = append([]string{
		"run", "--leader-elect", "--leader-elect-resource-name=" + leaseName, "--leader-elect-resource-namespace=" + rig.ReflexNamespace,
		"--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=30m", "--leader-elect-retry-period=2s",
	}, launch.Args...)
	reflex, err := cluster.StartReflex(ctx, launch)
	if err != nil {
		return nil, nil, err
	}
	return &contender{reflex.Process, "Reflex", reflex.Account.User(), noSchedule(deschedulerKey)}, reflex, nil
}

// kubeconfigWithReflexRBAC creates a ServiceAccount with Reflex's permissions, and returns its
// kubeconfig. Every contender then pays the same for authentication, authorization and flow control.
func kubeconfigWithReflexRBAC(ctx context.Context, cluster *rig.Cluster, account rig.Account) (string, error) {
	rules, err := cluster.ReflexRules(ctx)
	if err != nil {
		return "", err
	}
	if err := cluster.AddAccount(ctx, account, rules); err != nil {
		return "", err
	}
	return cluster.KubeconfigFor(ctx, account)
}

// startBare starts the bare watcher or the bare informer, and waits until it has synced.
func startBare(ctx context.Context, cluster *rig.Cluster, program string) (*contender, error) {
	kubeconfig, err := kubeconfigWithReflexRBAC(ctx, cluster, rig.Account(program))
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process, err := cluster.Spawn(self, []string{program, kubeconfig})
	if err != nil {
		return nil, err
	}
	bare := &contender{process, program, rig.Account(program).User(), noSchedule(bareKey)}
	return bare, awaitLine(ctx, bare, syncedLine)
}

func startPeer(ctx context.Context, cluster *rig.Cluster, binary string, policy policy) (*contender, error) {
	account := rig.Account("peer-" + policy.name)
	kubeconfig, err := kubeconfigWithReflexRBAC(ctx, cluster, account)
	if err != nil {
		return nil, err
	}
	policyFile, err := cluster.WriteFile("policy.yaml", []byte(policy.text))
	if err != nil {
		return nil, err
	}
	process, err := cluster.Spawn(binary, []string{
		"--client-connection-kubeconfig=" + kubeconfig,
		"--policy-config-file=" + policyFile, "--descheduling-interval=" + peerInterval.String(), "--secure-port=0",
	})
	if err != nil {
		return nil, fmt.Errorf("starting the peer: %w", err)
	}
	name := fmt.Sprintf("Peer, %s, every %v", policy.name, peerInterval)
	return &contender{process, name, account.User(), noSchedule(deschedulerKey)}, nil
}

func startNoExecuteController(cluster *rig.Cluster) (*contender, error) {
	// The taint eviction controller evicts nothing unless the node lifecycle controller runs too.
	process, err := cluster.StartControllers("taint-eviction-controller", "node-lifecycle-controller")
	taint := corev1.Taint{Key: noExecuteKey, Effect: corev1.TaintEffectNoExecute}
	return &contender{process, "NoExecute controller", rig.ControllerManager, taint}, err
}
