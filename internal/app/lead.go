package app

import (
	"context"
	"slices"
	"sync"

	"go.uber.org/zap"
	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/jobs"
	"github.com/reflex-descheduler/reflex/internal/memory"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// lead acts until ctx ends. term ends when another process may be acting.
func (a *app) lead(ctx, term context.Context) {
	if !a.DryRun {
		defer a.keepJobs()()
		defer a.keepState(ctx, term)()
	}
	if ctx.Err() != nil {
		return
	}
	a.metrics.Leader.Set(1)
	defer a.metrics.Leader.Set(0)
	a.log.Info("Acting on the cluster", zap.String("version", a.Version), zap.Bool("dryRun", a.DryRun))
	if a.Once {
		a.makePass(ctx)
	} else {
		a.engine.Run(ctx)
	}
	a.leftBehind = a.engine.LeftBehind().Err()
}

func (a *app) keepState(ctx, term context.Context) (stop func()) {
	keeper := &memory.Keeper{
		Client: a.clients.kube.CoreV1(), Namespace: a.home(), Name: a.StateName,
		Holder: a.engine, Clock: a.clock, Log: a.log, Observe: a.metrics.ObserveState,
	}
	if keeper.Load(ctx); ctx.Err() != nil {
		return func() {} // what was not read must not be overwritten
	}
	keeping, stopKeeping := context.WithCancel(term)
	var running sync.WaitGroup
	running.Go(func() { keeper.Run(keeping) })
	return func() {
		stopKeeping()
		running.Wait()
		if term.Err() == nil {
			keeper.Close(term)
		}
	}
}

func (a *app) keepJobs() (stop func()) {
	a.engine.Update(func(*cluster.State) {
		a.leading = true
		a.recordJobsFor(a.policy)
	})
	return func() {
		var recorder *jobs.Recorder
		a.engine.Update(func(*cluster.State) { a.leading, recorder = false, a.reporter.Jobs })
		if recorder != nil {
			recorder.Close()
		}
	}
}

// recordJobsFor starts the recorder once it is needed. It runs under the engine's lock.
func (a *app) recordJobsFor(p *policy.Policy) {
	a.wantsJobs = a.wantsJobs || slices.ContainsFunc(p.Profiles, func(p policy.Profile) bool { return p.Evictor.Records })
	if a.wantsJobs && a.leading && a.reporter.Jobs == nil {
		a.reporter.Jobs = jobs.Start(a.clients.kube.Discovery().RESTClient(), taintOwner(a.home(), a.StateName), func(regarding v1.ObjectReference, reason, note string) {
			a.reporter.Events.Record(regarding, v1.EventTypeNormal, reason, note)
		}, a.log)
	}
}

func (a *app) makePass(ctx context.Context) {
	passCtx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	// Running out of time is no failure: a Job would retry at once, with fresh limits.
	over := a.engine.RunOnce(passCtx)
	if a.Interval == 0 {
		a.engine.EndPass()
	}
	parked := a.engine.Status().Parked
	blocked := zap.Reflect("blocked", parked)
	if over {
		a.log.Info("The pass is over", blocked)
	} else if ctx.Err() == nil {
		a.log.Warn("The pass ran out of time with moves still waiting", zap.Duration("timeout", a.Timeout), blocked)
		if parked[rule.Settling] > 0 {
			a.log.Warn("Each pass starts settleTime again, so --timeout must be longer than it")
		}
	}
}
