package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/engine"
	"github.com/reflex-descheduler/reflex/internal/load"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/watchers"
)

// loadSources are those of one policy.
type loadSources struct {
	metricsAPI load.MetricsAPI
	// prometheus and token are nil unless the policy has them.
	prometheus *load.Prometheus
	token      *watchers.Token
}

// newLoadSources takes nil where there is no API server.
func newLoadSources(c *clients, p *policy.Policy) (*loadSources, error) {
	s, settings := &loadSources{}, withCommunityDefaults(p)
	if c != nil {
		s.metricsAPI.Client = c.kube.Discovery().RESTClient()
	}
	if settings.URL == "" {
		return s, nil
	}
	if secret := settings.Token.Secret; secret.Name != "" {
		if c == nil {
			return nil, errors.New("the token for Prometheus is in a Secret, which needs a cluster")
		}
		s.token = watchers.NewToken(c.kube, secret.Namespace, secret.Name)
	}
	var err error
	if s.prometheus, err = load.NewPrometheus(&settings, s.token.Value); err != nil {
		return nil, fmt.Errorf("setting up the Prometheus client: %w", err)
	}
	return s, nil
}

// withCommunityDefaults has LowNodeUtilization use the pod's own account, as the community
// descheduler does, but never in the clear.
func withCommunityDefaults(p *policy.Policy) policy.Prometheus {
	settings := p.Prometheus
	communityRule := slices.ContainsFunc(needingPrometheus(p), func(name string) bool { return name == "LowNodeUtilization" })
	if _, err := os.Stat(accountFolder + "token"); err != nil || !communityRule || !strings.HasPrefix(settings.URL, "https://") {
		return settings
	}
	if settings.Bare() && !strings.Contains(settings.URL, "@") {
		settings.Token.File = accountFolder + "token"
	}
	if settings.TLS.CAFile == "" {
		settings.TLS.CAFile = accountFolder + "ca.crt"
	}
	return settings
}

// needingPrometheus names the rules that no other source can serve.
func needingPrometheus(p *policy.Policy) (names []string) {
	for name, reactor := range p.Reactors() {
		if reader, ok := reactor.(rule.LoadReader); ok && reader.LoadQuery().Source == rule.Prometheus {
			names = append(names, name)
		}
	}
	return names
}

func (s *loadSources) usesPrometheus(gauge engine.Gauge) bool {
	return gauge.AsksPrometheus(s.prometheus != nil)
}

func (s *loadSources) poller(e *engine.Engine, gauge engine.Gauge, polled func(load.Poll)) *watchers.LoadPoller {
	poller := &watchers.LoadPoller{Source: s.metricsAPI, Gauge: gauge.Name, Query: gauge.LoadQuery, Judge: gauge.Judge, Sink: e, Clock: clock.RealClock{}, Polled: polled}
	if s.usesPrometheus(gauge) {
		poller.Source = s.prometheus
	}
	return poller
}

// watchToken keeps the token current until ctx ends, and gives it a moment to arrive.
func (s *loadSources) watchToken(ctx context.Context, running *sync.WaitGroup) {
	if s.token == nil {
		return
	}
	running.Go(func() { s.token.Run(ctx) })
	select {
	case <-s.token.Synced():
	case <-ctx.Done():
	case <-time.After(5 * time.Second):
	}
}

// pollers are those that the current policy needs.
type pollers struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (p *pollers) restart(ctx context.Context, a *app, sources *loadSources) {
	p.stop()
	ctx, p.cancel = context.WithCancel(ctx)
	gauges := a.engine.Gauges()
	if len(gauges) == 0 {
		return
	}
	p.running.Go(func() {
		sources.watchToken(ctx, &p.running)
		for _, gauge := range gauges {
			p.running.Go(func() { sources.poller(a.engine, gauge, a.reporter.LoadPolled(gauge.Profile)).Run(ctx) })
		}
	})
}

func (p *pollers) stop() {
	if p.cancel != nil {
		p.cancel()
	}
	p.running.Wait()
}
