package watchers

import (
	"context"
	"time"

	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/load"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

const pollTimeout = 30 * time.Second

// LoadPoller turns Prometheus's readings into changes to the state.
type LoadPoller struct {
	Prometheus *load.Prometheus
	Gauge      string
	Query      rule.LoadQuery
	Sink       Sink
	Clock      clock.WithTicker
	// Polled is told of each poll, and of how many nodes it left unknown.
	Polled func(unknown int, err error)
}

// Run polls until ctx ends.
func (p *LoadPoller) Run(ctx context.Context) {
	ticker := p.Clock.NewTicker(p.Query.PollInterval)
	defer ticker.Stop()
	for {
		p.poll(ctx)
		select {
		case <-ticker.C():
		case <-ctx.Done():
			return
		}
	}
}

// poll makes every node unknown when it fails: nothing moves on old numbers.
func (p *LoadPoller) poll(ctx context.Context) {
	var nodes *load.Directory
	p.Sink.Update(func(state *cluster.State) { nodes = load.NewDirectory(state.Nodes()) })

	pollCtx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	readings, err := p.Prometheus.Read(pollCtx, p.Query, nodes, p.Clock.Now())
	if ctx.Err() != nil {
		return
	}
	unknown := nodes.Len() - len(readings)
	p.Sink.Update(func(state *cluster.State) { state.SetLoad(p.Gauge, readings) })
	p.Polled(unknown, err)
}
