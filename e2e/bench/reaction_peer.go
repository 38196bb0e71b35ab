package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	// peerInterval is far shorter than anyone runs. The chart's default is minutes.
	peerInterval = time.Second
	peerTrials   = 5
	// peerTimeout bounds each trial. With the chart's policy, a pass over a large cluster may take longer than this.
	peerTimeout = time.Minute
)

const taintOnlyPolicy = `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: taints
    pluginConfig:
      - {name: DefaultEvictor, args: {nodeFit: true}}
      - {name: RemovePodsViolatingNodeTaints}
    plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
`

func (m *measurement) measurePeers(ctx context.Context) error {
	if m.settings.peer == "" {
		return nil
	}
	chart, err := chartPolicy()
	if err != nil {
		return err
	}
	for _, policy := range []policy{{"chart-policy", chart}, {"taint-rule", taintOnlyPolicy}} {
		result, err := m.measurePeer(ctx, policy)
		if err != nil {
			return fmt.Errorf("%s: %w", policy.name, err)
		}
		m.peers = append(m.peers, result)
	}
	return nil
}

func (m *measurement) measurePeer(ctx context.Context, policy policy) (programResult, error) {
	var result programResult
	peer, err := startPeer(ctx, m.runner.cluster, m.settings.peer, policy)
	if err != nil {
		return result, err
	}
	defer peer.Kill()
	result.start, err = timePeerStart(ctx, m.runner.cluster, peer)
	if err != nil {
		return result, err
	}
	nodes := m.layout.trialNodes()
	trials := make([]trial, min(peerTrials, m.settings.trials))
	for i := range trials {
		trials[i], err = m.runner.newTrial(ctx, peer.taint, nodes[i*len(nodes)/len(trials)], 1)
		if err != nil {
			return result, err
		}
	}
	result.quiet, result.timedOut, err = m.timePeerTrials(ctx, peer, trials)
	err = errors.Join(err, result.finish(peer))
	for _, t := range trials {
		err = errors.Join(err, m.runner.clear(ctx, t))
	}
	return result, err
}

// timePeerStart counts the peer as ready when it starts to watch pods, as it has no readiness probe. That is
// after its list and a little before its cache is full.
func timePeerStart(ctx context.Context, cluster *rig.Cluster, peer *contender) (time.Duration, error) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	watches, err := cluster.Audit.Await(peer.WhileAlive(ctx), 1, func(r rig.Request) bool {
		return r.User == peer.user && r.Verb == "watch" && r.Resource == "pods" && !strings.Contains(r.URI, "sendInitialEvents")
	})
	if err != nil {
		return 0, fmt.Errorf("%w\n%s", err, peer.LogTail())
	}
	lists, err := cluster.Audit.Requests(func(r rig.Request) bool { return r.User == peer.user && r.Verb == "list" && r.Resource == "pods" })
	if err != nil || len(lists) == 0 {
		return 0, errors.Join(err, errors.New("the peer's start cannot be timed on a server that streams lists"))
	}
	return watches[0].Received.Sub(started), nil
}

// timePeerTrials stops at the first trial that takes longer than peerTimeout.
func (m *measurement) timePeerTrials(ctx context.Context, peer *contender, trials []trial) (times latencies, timedOut bool, err error) {
	for i, t := range trials {
		// The taints fall on different points of the interval. Right after an eviction, each would wait for all of it.
		offset := peerInterval * time.Duration(i) / time.Duration(len(trials))
		if err := pause(ctx, settleTime+offset); err != nil {
			return nil, false, err
		}
		limited, cancel := context.WithTimeout(ctx, peerTimeout)
		took, err := m.runner.run(limited, peer, t, 0)
		cancel()
		if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
			return times, true, nil
		}
		if err != nil {
			return nil, false, err
		}
		times = append(times, took)
	}
	return times, false, nil
}
