package watchers

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// entry is what an informer stores in place of an object. Once its update has been applied
// that is dropped, so the state holds the one copy.
type entry struct {
	key     string
	version version
	update  func(*cluster.State)
}

func (e *entry) GetObjectMeta() metav1.Object     { return &metav1.ObjectMeta{Name: e.key} }
func (e *entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (e *entry) DeepCopyObject() runtime.Object   { return new(*e) }

// version is a resourceVersion. It is 0 for one that is no number, and so cannot be compared.
type version uint64

func versionOf(resourceVersion string) version {
	parsed, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version(parsed)
}

// feed gives an informer one kind as a single watch that never ends, with each list turned into
// events. Left to itself an informer holds a whole list at once, and answers a failure with a
// back-off of up to a minute and a new list.
type feed struct {
	source
	informer cache.SharedIndexInformer
	events   chan watch.Event
	clock    clock.WithDelayedExecution
	log      *zap.Logger
	// synced is closed once the state has first caught up.
	synced chan struct{}
	// giveUp ends a feed that has been denied from its start, so that it does not knock for ever.
	giveUp context.CancelCauseFunc
	// endsOnDenial has any 403 or 404 end the feed, for a caller that then looks the kind up again.
	endsOnDenial bool

	// current is when the feed was last known to have missed nothing.
	current atomic.Pointer[time.Time]
	// hangUp ends the API server's watch.
	hangUp atomic.Pointer[context.CancelCauseFunc]

	// The rest belongs to run.
	resumeFrom string
	retry      wait.Backoff
	// cacheFailed has the next list bypass the server's cache.
	cacheFailed bool
	// upToDate is what the state was last told. behind says that there is a gap to make up, even
	// though current is recent.
	upToDate, behind bool
	// ranOut says that the last watch lasted until its timeout, and denied that the last failure was a denial.
	ranOut, denied bool
	// watched is set once a watch has been open, and failing from a failure until one has caught up.
	watched, failing bool
}

func (w *Watchers) newFeed(src source) *feed {
	f := &feed{
		source: src, events: make(chan watch.Event), clock: w.Clock, log: w.Log.With(zap.Stringer("kind", src.kind)),
		synced: make(chan struct{}), retry: newRetry(),
	}
	f.current.Store(&time.Time{})
	const noResync = 0
	f.informer = cache.NewSharedIndexInformer(eventsOnly(f.events), &entry{}, noResync, nil)
	apply := func(stored any) {
		e := stored.(*entry)
		w.Sink.Update(e.update)
		e.update = nil
	}
	// It fails only on an informer that has stopped.
	_, _ = f.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: apply, UpdateFunc: func(_, stored any) { apply(stored) }, DeleteFunc: apply,
	})
	return f
}

// eventsOnly is a ListerWatcher whose list is empty.
type eventsOnly chan watch.Event

func (eventsOnly) List(metav1.ListOptions) (runtime.Object, error) {
	return &metainternalversion.List{}, nil
}

func (e eventsOnly) Watch(metav1.ListOptions) (watch.Interface, error) {
	return watch.NewProxyWatcher(e), nil
}

func (eventsOnly) IsWatchListSemanticsUnSupported() bool { return true }

// run lists, and then watches until the API server can no longer say what has changed.
func (f *feed) run(ctx context.Context) {
	for listed := false; ctx.Err() == nil; {
		var err error
		if !listed {
			err = f.list(ctx)
			listed = err == nil
		} else if err = f.stream(ctx); isExpired(err) {
			f.log.Info("Listing again, as the API server cannot say what has changed")
			listed = false
		}
		if f.tell(ctx, false); err != nil {
			f.wait(ctx, err)
		}
	}
}

// stored returns the informer's entry for a key, or nil.
func (f *feed) stored(key string) *entry {
	stored, _, _ := f.informer.GetStore().GetByKey(key) // a store has no errors
	e, _ := stored.(*entry)
	return e
}

func (f *feed) send(ctx context.Context, change watch.EventType, e *entry) {
	select {
	case f.events <- watch.Event{Type: change, Object: e}:
	case <-ctx.Done():
	}
}

// set trims an object. Whatever is new in it happened after since.
func (f *feed) set(ctx context.Context, o object, since time.Time) {
	key, update := f.trim(o, since)
	f.send(ctx, watch.Modified, &entry{key, versionOf(o.GetResourceVersion()), update})
}

func (f *feed) delete(ctx context.Context, key string) {
	f.send(ctx, watch.Deleted, &entry{key: key, update: func(state *cluster.State) { f.remove(state, key) }})
}

// markerKey is no object's.
const markerKey = "/"

// inTurn makes an update once all that has been sent so far is in the state.
func (f *feed) inTurn(ctx context.Context, update func(*cluster.State)) {
	f.send(ctx, watch.Modified, &entry{key: markerKey, update: update})
}

// tell says whether the state is up to date, if that is news.
func (f *feed) tell(ctx context.Context, upToDate bool) {
	if upToDate == f.upToDate {
		return
	}
	f.upToDate = upToDate
	f.inTurn(ctx, func(state *cluster.State) {
		if state.SetWatching(f.kind, upToDate); state.Source(f.kind) != cluster.Synced {
			state.SetSource(f.kind, cluster.Synced)
			close(f.synced)
		}
	})
}
