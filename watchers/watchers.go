// Package watchers feeds the state: shared informers for the API objects, and a
// poller for measured load.
package watchers

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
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
	Clock    clock.Clock
	Log      *zap.Logger

	running sync.WaitGroup
	// followed has the kinds already seen to. The sink's lock guards it.
	followed sets.Set[cluster.Kind]
	// watchCustom starts watching a kind that some ownerReference names.
	watchCustom func(cluster.Kind)
}

// Start starts the informers, which run until ctx ends, and waits for their
// first lists. It fails if nodes or pods cannot be read.
func (w *Watchers) Start(ctx context.Context) error {
	w.followed = sets.New[cluster.Kind]()
	w.watchCustom = func(kind cluster.Kind) {
		w.running.Go(func() { w.watchCustomKind(ctx, kind) })
	}
	essential, optional := w.essentialSources(), w.optionalSources()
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
	for _, src := range essential {
		w.running.Go(func() { results <- w.watch(ctx, src) })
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

// watch starts an informer and waits for its first list. If that is denied the
// informer stops, so that it does not knock for ever. Other failures, and any
// after the first list, are retried.
func (w *Watchers) watch(ctx context.Context, src source) error {
	informer, synced, err := newInformer(src, w.Sink, w.Clock)
	if err != nil {
		return err
	}
	informerCtx, stop := context.WithCancelCause(ctx)
	err = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		if r.LastSyncResourceVersion() == "" && isDenied(err) {
			stop(err)
		} else if ctx.Err() == nil {
			cache.DefaultWatchErrorHandler(ctx, r, err)
		}
	})
	if err != nil {
		stop(err)
		return err
	}
	w.running.Go(func() {
		defer stop(nil)
		informer.RunWithContext(informerCtx)
	})
	select {
	case <-synced:
		w.Sink.Update(func(state *cluster.State) { state.SetSource(src.kind, cluster.Synced) })
		return nil
	case <-informerCtx.Done():
		return unreadable(src.kind, context.Cause(informerCtx))
	}
}

func isDenied(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

func (w *Watchers) watchOptional(ctx context.Context, src source) {
	if err := w.watch(ctx, src); err != nil && ctx.Err() == nil {
		w.doWithout(src.kind, err)
	}
}

func (w *Watchers) doWithout(kind cluster.Kind, err error) {
	w.Log.Warn(fmt.Sprintf("Cannot read %s objects: %s", kind, cluster.Without(kind)), zap.Error(err))
	w.Sink.Update(func(state *cluster.State) { state.SetSource(kind, cluster.Unavailable) })
}
