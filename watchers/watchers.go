// Package watchers feeds the state: shared informers for the API objects, and a
// poller for measured load.
package watchers

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// optionalSyncWait is how long the start waits for the optional kinds once it
// has nodes and pods. After that, only the moves that need one of them wait.
const optionalSyncWait = 10 * time.Second

// Sink is where watchers put what they learn.
type Sink interface {
	Update(func(*cluster.State))
}

// Watchers runs the informers.
type Watchers struct {
	Client kubernetes.Interface
	// Metadata reads the owners of custom kinds.
	Metadata metadata.Interface
	Sink     Sink
	Clock    clock.WithDelayedExecution
	Log      *zap.Logger

	nodes, pods *feed
	running     sync.WaitGroup
	// followed has the kinds already seen to. The sink's lock guards it.
	followed sets.Set[cluster.Kind]
	// unserved has the custom kinds that the API server did not serve when last asked. Closing a
	// kind's channel has it looked up again at once. The sink's lock guards the map.
	unserved map[cluster.Kind]chan struct{}
	// retries paces the lookups of custom kinds that have never been served.
	retries *rate.Limiter
	// watchCustom starts watching a kind that some ownerReference names.
	watchCustom func(cluster.Kind)
}

// Start starts the informers, which run until ctx ends, and waits for their
// first lists. It fails if nodes or pods cannot be read.
func (w *Watchers) Start(ctx context.Context) error {
	w.followed = sets.New[cluster.Kind]()
	w.unserved = map[cluster.Kind]chan struct{}{}
	w.retries = rate.NewLimiter(retriesPerSecond, retryBurst)
	w.watchCustom = func(kind cluster.Kind) {
		w.running.Go(func() { w.watchCustomKind(ctx, kind) })
	}
	w.nodes, w.pods = w.newFeed(w.nodeSource()), w.newFeed(w.podSource())
	essential, optional := []*feed{w.nodes, w.pods}, w.optionalSources()
	w.Sink.Update(func(state *cluster.State) {
		for _, src := range optional {
			w.followed.Insert(src.kind)
			state.SetSource(src.kind, cluster.Syncing)
		}
	})

	settled := make(chan struct{}, len(optional))
	for _, src := range optional {
		w.running.Go(func() {
			w.watchOptional(ctx, src)
			settled <- struct{}{}
		})
	}
	results := make(chan error, len(essential))
	for _, f := range essential {
		w.running.Go(func() { results <- w.watch(ctx, f) })
	}
	for range essential {
		if err := <-results; err != nil {
			return err
		}
	}
	timeout := w.Clock.After(optionalSyncWait)
	for range optional {
		select {
		case <-settled:
		case <-timeout:
			return nil
		}
	}
	return ctx.Err()
}

// Wait returns once everything has stopped, after Start's context has ended.
func (w *Watchers) Wait() { w.running.Wait() }

// watch starts a feed, and waits until the state has caught up with it. It fails only if the
// kind is denied before that.
func (w *Watchers) watch(ctx context.Context, f *feed) error {
	ctx, f.giveUp = context.WithCancelCause(ctx)
	w.running.Go(func() { f.informer.RunWithContext(ctx) })
	w.running.Go(func() { f.run(ctx) })
	select {
	case <-f.synced:
		return nil
	case <-ctx.Done():
		return unreadable(f.kind, context.Cause(ctx))
	}
}

func (w *Watchers) watchOptional(ctx context.Context, src source) {
	if err := w.watch(ctx, w.newFeed(src)); err != nil && ctx.Err() == nil {
		w.doWithout(src.kind, err)
	}
}

func (w *Watchers) doWithout(kind cluster.Kind, err error) {
	w.Log.Warn(fmt.Sprintf("Cannot read %s objects: %s", kind, cluster.Without(kind)), zap.Error(err))
	w.Sink.Update(func(state *cluster.State) { markUnavailable(state, kind) })
}

// markUnavailable lets moves go ahead without a kind, where they were waiting for it.
func markUnavailable(state *cluster.State, kind cluster.Kind) {
	if state.Source(kind) != cluster.Unavailable {
		state.SetSource(kind, cluster.Unavailable)
	}
	if state.Stale(kind) {
		state.SetWatching(kind, true)
	}
}
