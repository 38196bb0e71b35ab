// Package app puts the parts of a running Reflex together.
package app

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"go.uber.org/zap"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/engine"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/status"
	"github.com/reflex-descheduler/reflex/internal/telemetry"
	"github.com/reflex-descheduler/reflex/watchers"
)

// app is one run of Reflex.
type app struct {
	*Options
	log   *zap.Logger
	clock clock.RealClock
	// policy is the one at the start.
	policy     *policy.Policy
	policyText []byte
	pollers    pollers
	// The engine's lock guards these: whether any policy so far has asked for
	// PodMigrationJobs, and whether this process may write them.
	wantsJobs, leading bool
	profiles           map[string]*placement.Profile
	metrics            *telemetry.Metrics
	synced             atomic.Bool
	fence              fence
	clients            *clients
	reporter           *telemetry.Reporter
	history            *status.History
	engine             *engine.Engine
	// leftBehind is set if the stop could not undo all of Reflex's taints and surges.
	leftBehind error
}

// Run runs Reflex until ctx ends or its single pass is over.
func Run(ctx context.Context, options *Options, log *zap.Logger) error {
	data, err := options.read()
	if err != nil {
		return err
	}
	p, err := options.load(data, log)
	if err != nil {
		return err
	}
	if p.Process != nil {
		// Koordinator's descheduler keeps running whatever its interval.
		options.Once = options.Once && !options.OnceByDefault
		options.adopt(p.Process)
	}
	if err := options.validate(); err != nil {
		return err
	}
	profiles, err := loadSchedulers(options.SchedulerFiles, options.LenientPolicy, func(warning string) { log.Warn(warning) })
	if err != nil {
		return err
	}
	if len(profiles) > 0 {
		log.Info("Loaded the scheduler configuration", zap.Strings("profiles", slices.Sorted(maps.Keys(profiles))))
	}
	respectMemoryLimit(ctx, memlimit.FromCgroup, log)
	a := &app{Options: options, log: log, policy: p, policyText: data, profiles: profiles, metrics: telemetry.NewMetrics(options.Version)}
	if a.Serving.StatusAddress != "" {
		a.history = &status.History{}
	}
	page := &status.Page{Version: a.Version, History: a.history, Engine: a.syncedEngine}
	stopServing, err := serve(a.Serving, a.metrics.Registry, a.ready, page.Handler(), log)
	if err != nil {
		return err
	}
	defer stopServing()

	if err := a.run(ctx); err != nil && ctx.Err() == nil {
		return errors.Join(err, a.leftBehind)
	}
	if a.leftBehind != nil {
		return a.leftBehind
	}
	log.Info("Stopped")
	return nil
}

func (a *app) run(ctx context.Context) (err error) {
	if a.clients, err = connect(ctx, a.Options, &a.fence, a.log); err != nil {
		return err
	}
	if err := resolvePriorityClasses(a.policy, a.clients.priorities(ctx)); err != nil {
		return err
	}
	a.reporter = &telemetry.Reporter{Log: a.log, Metrics: a.metrics, History: a.history, FailureEvents: a.policy.FailureEvents, Clock: a.clock}
	config := engine.Config{
		Config:     guard.Config{Policy: a.policy, Window: limitWindow(a.Options, a.policy, a.log), Self: ownPod(), Home: a.home(), DryRun: a.DryRun},
		Schedulers: placement.Schedulers{Profiles: a.profiles, Minor: a.clients.minor},
		TaintOwner: taintOwner(a.home(), a.StateName), BalanceDelay: a.BalanceDelay, Reporter: a.reporter, Clock: a.clock,
	}
	if a.QPS > 0 {
		config.MaxRequests = a.clients.config.Burst // more would only grow stale in the limiter
	}
	informers := &watchers.Watchers{Client: a.clients.kube, Metadata: a.clients.metadata, Clock: a.clock, Log: a.log}
	if !a.DryRun {
		config.Evictor = evictor{
			pods:  &evict.Client{Core: a.clients.kube.CoreV1(), Witness: informers, Clock: a.clock},
			nodes: &evict.Client{Core: a.clients.steering, Clock: a.clock},
		}
		a.reporter.Events = telemetry.StartEvents(a.clients.kube.EventsV1(), hostname(), a.log)
		defer a.reporter.Events.Close()
	}
	a.engine = engine.New(config)
	informers.Sink = a.engine
	a.metrics.Watch(a.engine.Status)

	stopWatching, err := a.watch(ctx, informers)
	defer stopWatching()
	if err != nil {
		return err
	}
	a.synced.Store(true)
	defer a.synced.Store(false)
	if a.Election.Enabled && !a.DryRun {
		return whileLeader(ctx, a.clients.config, a.Election, &a.fence, a.log, a.lead)
	}
	a.lead(ctx, context.WithoutCancel(ctx))
	return nil
}

// watch fills the engine's state and keeps it current until stop is called.
// Once synced it outlives parent, because winding down needs a current view.
func (a *app) watch(parent context.Context, informers *watchers.Watchers) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	defer context.AfterFunc(parent, cancel)()
	var reloading sync.WaitGroup
	stop = func() {
		cancel()
		reloading.Wait()
		a.pollers.stop()
		informers.Wait()
	}
	sources, err := newLoadSources(a.clients, a.policy)
	if err != nil {
		return stop, err
	}
	started := a.clock.Now()
	if err := informers.Start(ctx); err != nil {
		return stop, err
	}
	a.log.Info("Synced with the cluster", zap.Duration("took", a.clock.Since(started)))

	a.pollers.restart(ctx, a, sources)
	if a.PolicyFile != "" && a.PolicyFile != "-" && !a.Once {
		reloading.Go(func() { a.reloadOnChange(ctx, a.policyText) })
	}
	return stop, nil
}
