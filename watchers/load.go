package watchers

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/load"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// LoadPoller turns a source's readings into changes to the state.
type LoadPoller struct {
	Source load.Source
	Gauge  string
	Query  rule.LoadQuery
	// Judge is that of the rule.LoadReader.
	Judge func(map[string]cluster.Reading)
	Sink  Sink
	Clock clock.WithTicker
	// Polled is told of each poll.
	Polled func(load.Poll)
}

// Run polls until ctx ends.
func (p *LoadPoller) Run(ctx context.Context) {
	ticker := p.Clock.NewTicker(p.Query.PollInterval)
	defer ticker.Stop()
	for {
		p.Poll(ctx)
		select {
		case <-ticker.C():
		case <-ctx.Done():
			return
		}
	}
}

// Poll makes every node unknown when it fails: nothing moves on old numbers.
func (p *LoadPoller) Poll(ctx context.Context) {
	var nodes *load.Directory
	p.Sink.Update(func(state *cluster.State) { nodes = load.NewDirectory(state.Nodes()) })
	var poll load.Poll
	readings, err := p.Source.Nodes(ctx, p.Query, nodes, p.Clock.Now())
	if poll.Err = err; err == nil {
		poll.PodsErr = p.addPods(ctx, readings)
	}
	if poll.PodsErr != nil && p.Query.EveryPod {
		readings, poll.Err, poll.PodsErr = nil, fmt.Errorf("pods: %w", poll.PodsErr), nil
	}
	if ctx.Err() != nil {
		return
	}
	p.Sink.Update(func(state *cluster.State) {
		p.Judge(readings)
		state.SetLoad(p.Gauge, readings)
		for _, node := range state.Nodes() {
			if _, known := readings[node.Name]; !known {
				poll.Unknown = append(poll.Unknown, node.Name)
			}
		}
	})
	p.Polled(poll)
}

// addPods reads the usage of pods only where it can matter.
func (p *LoadPoller) addPods(ctx context.Context, readings map[string]cluster.Reading) error {
	wanted, namespaces := map[string]string{}, map[string]bool{}
	p.Sink.Update(func(state *cluster.State) {
		p.Judge(readings)
		gauge := state.Gauge(p.Gauge)
		for name, reading := range readings {
			if reading.HotPolls == 0 && !p.Query.EveryPod && (gauge == nil || gauge.Departures[name] == nil) {
				continue
			}
			for _, pod := range state.Node(name).Pods {
				if !pod.Assumed {
					wanted[pod.Key], namespaces[pod.Namespace] = name, true
				}
			}
		}
	})
	if len(wanted) == 0 {
		return nil
	}
	usage, err := p.Source.Pods(ctx, p.Query, slices.Sorted(maps.Keys(namespaces)), p.Clock.Now())
	if err == nil && len(usage) == 0 && p.Query.EveryPod {
		err = load.ErrNoPods
	}
	for key, node := range wanted {
		if used, measured := usage[key]; measured {
			reading := readings[node]
			if reading.Pods == nil {
				reading.Pods = map[string]cluster.Resources{}
			}
			reading.Pods[key], readings[node] = used, reading
		}
	}
	return err
}
