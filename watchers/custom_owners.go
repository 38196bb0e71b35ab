package watchers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

const (
	// The pause between two attempts to read a kind doubles from firstPause. It stays short while
	// the kind's pods are held, and grows longer while Reflex does without the kind.
	firstPause              = 250 * time.Millisecond
	longestPauseWhileHeld   = 15 * time.Second
	longestPauseWhileUnread = time.Minute
	// Anyone who can create a pod can invent kinds of owner, so those that have never been served
	// share one rate of retries.
	retriesPerSecond = 2
	retryBurst       = 20
)

// followOwner starts to watch the owner's kind if that is new, since an
// annotation on a custom workload opts its pods in or out too. It runs under
// the sink's lock, so the pods wait for the kind from the moment they exist.
func (w *Watchers) followOwner(state *cluster.State, owner *cluster.Ref) {
	// Core kinds that own pods, such as Node and Pod, are not workloads.
	if owner == nil || owner.Kind.Group == "" {
		return
	}
	if !w.followed.Has(owner.Kind) {
		w.followed.Insert(owner.Kind)
		state.SetSource(owner.Kind, cluster.Syncing)
		w.watchCustom(owner.Kind)
		return
	}
	// A new owner of a kind that was not served suggests that its CRD has been installed since.
	if wake, unserved := w.unserved[owner.Kind]; unserved && !state.IsNamedAsOwner(owner) {
		delete(w.unserved, owner.Kind)
		state.SetSource(owner.Kind, cluster.Syncing)
		close(wake)
	}
}

// customKind keeps one custom kind of owner watched, through changes to its CRD and to Reflex's
// permissions. It makes no request of its own while the watch works.
type customKind struct {
	*Watchers
	kind cluster.Kind
	// wasWatched is set once a watch on the kind has been open.
	wasWatched bool
	// pause is the next wait between two attempts.
	pause time.Duration
	// lastWarning keeps a lasting fault to one line in the log.
	lastWarning string
}

// watchCustomKind returns when ctx ends, or when there is no point in trying again.
func (w *Watchers) watchCustomKind(ctx context.Context, kind cluster.Kind) {
	k := &customKind{Watchers: w, kind: kind, pause: firstPause}
	for {
		err := k.watchServedVersion(ctx)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errNotAWorkload) {
			w.doWithout(kind, err)
			return
		}
		k.sitOut(ctx, err)
		if k.forgetIfUnused() {
			return
		}
		mayBeInvented := errors.Is(err, errNotServed) && !k.wasWatched
		if mayBeInvented {
			_ = w.retries.Wait(ctx) // it fails only once ctx has ended, which the next attempt notices
		}
	}
}

// watchServedVersion looks the kind up, and follows it until the API server denies it or ceases to
// serve that version. The feed deals with every other fault itself.
func (k *customKind) watchServedVersion(ctx context.Context) error {
	src, err := k.customSource(ctx, k.kind)
	if err != nil {
		return err
	}
	var known []cluster.Ref
	k.Sink.Update(func(state *cluster.State) {
		known = state.OwnersOfKind(k.kind)
		if _, unserved := k.unserved[k.kind]; unserved {
			delete(k.unserved, k.kind)
			state.SetSource(k.kind, cluster.Syncing)
		}
	})

	f := k.newFeed(src)
	f.endsOnDenial = true
	f.failing = k.lastWarning != "" // so that the feed logs the recovery
	ctx, f.giveUp = context.WithCancelCause(ctx)
	k.running.Go(func() { f.informer.RunWithContext(ctx) })
	// With these in its store, the feed's first list notices the owners that were deleted meanwhile.
	for _, ref := range known {
		f.send(ctx, watch.Added, &entry{key: ref.Key(), update: func(*cluster.State) {}})
	}
	f.run(ctx)

	if f.watched {
		k.wasWatched = true
		k.pause = firstPause
		k.lastWarning = ""
	}
	return context.Cause(ctx)
}

// sitOut tells the state what a failure means for the kind's pods, and waits for the next attempt.
// The records that the state has are kept in every case, so that an opt-out stays in force.
func (k *customKind) sitOut(ctx context.Context, err error) {
	wake := make(chan struct{})
	longestPause := longestPauseWhileUnread
	switch {
	case errors.Is(err, errNotServed):
		k.warn(fmt.Sprintf("Cannot read %s objects: %s", k.kind, cluster.Without(k.kind)), err)
		k.Sink.Update(func(state *cluster.State) {
			k.unserved[k.kind] = wake
			markUnavailable(state, k.kind)
		})
	case apierrors.IsForbidden(err) && !k.wasWatched:
		const remedy = "`reflex doctor` says which permission to add"
		k.warn(fmt.Sprintf("Cannot read %s objects: %s; %s", k.kind, cluster.Without(k.kind), remedy), err)
		k.Sink.Update(func(state *cluster.State) { markUnavailable(state, k.kind) })
	default:
		// The objects may still exist, and may be annotated unseen. The kind is already Syncing or
		// stale, which holds its pods, unless Reflex was doing without it before.
		k.warn("Cannot follow a kind of owner; looking up its version again", err)
		longestPause = longestPauseWhileHeld
	}

	pause := min(k.pause, longestPause)
	k.pause = 2 * pause
	select {
	case <-k.Clock.After(pause):
	case <-wake:
		k.pause = firstPause // discovery can trail a new CRD
	case <-ctx.Done():
	}
}

// forgetIfUnused ends the attempts once nothing has an owner of this kind. If something gets one
// later, followOwner starts afresh.
func (k *customKind) forgetIfUnused() (forgotten bool) {
	k.Sink.Update(func(state *cluster.State) {
		if slices.Contains(state.OwnerKinds(), k.kind) {
			return
		}
		state.ForgetOwnerKind(k.kind)
		k.followed.Delete(k.kind)
		delete(k.unserved, k.kind)
		forgotten = true
	})
	return forgotten
}

func (k *customKind) warn(message string, err error) {
	if message != k.lastWarning {
		k.lastWarning = message
		k.Log.Warn(message, zap.Stringer("kind", k.kind), zap.Error(err))
	}
}
