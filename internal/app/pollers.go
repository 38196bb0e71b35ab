package app

import (
	"context"
	"sync"

	"github.com/reflex-descheduler/reflex/internal/load"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/watchers"
)

// pollers are those that the current policy needs.
type pollers struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (p *pollers) restart(ctx context.Context, a *app, current *policy.Policy) error {
	p.stop()
	ctx, p.cancel = context.WithCancel(ctx)
	for _, gauge := range a.engine.Gauges() {
		prometheus, err := load.NewPrometheus(current.PrometheusURL)
		if err != nil {
			return err
		}
		poller := &watchers.LoadPoller{
			Prometheus: prometheus, Gauge: gauge.Name, Query: gauge.LoadQuery,
			Sink: a.engine, Clock: a.clock, Polled: a.reporter.LoadPolled(gauge.Profile),
		}
		p.running.Go(func() { poller.Run(ctx) })
	}
	return nil
}

func (p *pollers) stop() {
	if p.cancel != nil {
		p.cancel()
	}
	p.running.Wait()
}
