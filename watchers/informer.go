package watchers

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// pageSize bounds how many whole objects are in memory during a list.
const pageSize = 100

// source says how objects of one kind are fetched and enter the state.
type source struct {
	kind    cluster.Kind
	example runtime.Object
	list    func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch   func(context.Context, metav1.ListOptions) (watch.Interface, error)
	// trim also returns the key, so that the informer and the state can share one copy of it.
	trim   func(runtime.Object) (key string, _ update)
	remove func(state *cluster.State, key string)
	// ownsPods is set for a kind of workload.
	ownsPods bool
}

// eachObject lists a page at a time.
func (s *source) eachObject(ctx context.Context, each func(runtime.Object)) (resourceVersion string, err error) {
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := s.list(ctx, options)
		if err != nil {
			return "", err
		}
		err = meta.EachListItem(page, func(object runtime.Object) error {
			each(object)
			return nil
		})
		listMeta := page.(metav1.ListInterface)
		if options.Continue = listMeta.GetContinue(); options.Continue == "" || err != nil {
			return listMeta.GetResourceVersion(), err
		}
	}
}

// update puts one trimmed object into the state. Whatever is new in it happened
// after since.
type update func(state *cluster.State, since time.Time)

// entry is what the informer stores in place of an object. Once its news has
// been applied only the key is left, so the state holds the one copy.
type entry struct {
	key string
	*news
}

type news struct {
	update   update
	since    time.Time
	relisted bool
}

func (e *entry) GetObjectMeta() metav1.Object     { return &metav1.ObjectMeta{Name: e.key} }
func (e *entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (e *entry) DeepCopyObject() runtime.Object   { return new(*e) }

// feed is the informer's ListerWatcher for a source.
type feed struct {
	source
	clock clock.PassiveClock
	fresh freshness
	// heard is when the watch last delivered anything.
	heard atomic.Pointer[time.Time]
}

// IsWatchListSemanticsUnSupported turns streaming lists off. Many API servers
// refuse them, and paging keeps memory as low on all.
func (f *feed) IsWatchListSemanticsUnSupported() bool { return true }

// ListWithContext trims each page before it asks for the next. It ignores the
// informer's resourceVersion, with which the server would send everything in
// one piece, and possibly from a stale cache.
func (f *feed) ListWithContext(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	var since time.Time
	if heard := f.heard.Load(); heard != nil {
		since = *heard
	}
	started := f.clock.Now()
	all := &metainternalversion.List{}
	var err error
	all.ResourceVersion, err = f.eachObject(ctx, func(object runtime.Object) {
		e := f.newEntry(object, since)
		e.relisted = !since.IsZero()
		all.Items = append(all.Items, e)
	})
	if err != nil {
		return nil, err
	}
	f.heard.Store(&started)
	if !since.IsZero() {
		f.fresh.change(func() { f.fresh.backlog += len(all.Items) })
	}
	return all, nil
}

func (f *feed) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return f.fresh.observe(f.watch(ctx, options))
}

func (f *feed) List(options metav1.ListOptions) (runtime.Object, error) {
	return f.ListWithContext(context.Background(), options)
}

func (f *feed) Watch(options metav1.ListOptions) (watch.Interface, error) {
	return f.WatchWithContext(context.Background(), options)
}

func (f *feed) newEntry(object runtime.Object, since time.Time) *entry {
	key, update := f.trim(object)
	return &entry{key, &news{update: update, since: since}}
}

// transform trims what the watch delivers. Listed objects are entries already.
func (f *feed) transform(object any) (any, error) {
	if _, trimmed := object.(*entry); trimmed {
		return object, nil
	}
	now := f.clock.Now()
	f.heard.Store(&now)
	return f.newEntry(object.(runtime.Object), now), nil
}

// newInformer returns an informer that writes to the sink, and a channel that
// is closed once the first list is in the state.
func newInformer(src source, sink Sink, clock clock.PassiveClock) (cache.SharedIndexInformer, <-chan struct{}, error) {
	f := &feed{source: src, clock: clock, fresh: freshness{kind: src.kind, sink: sink}}
	const noResync = 0
	informer := cache.NewSharedIndexInformer(f, src.example, noResync, nil)
	if err := informer.SetTransform(f.transform); err != nil {
		return nil, nil, err
	}
	set := func(object any) {
		e := object.(*entry)
		if e.news != nil {
			sink.Update(func(state *cluster.State) {
				e.update(state, e.since)
				if e.relisted {
					f.fresh.backlog--
					f.fresh.tell(state)
				}
			})
			e.news = nil
		}
	}
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    set,
		UpdateFunc: func(_, object any) { set(object) },
		DeleteFunc: func(object any) {
			if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
				sink.Update(func(state *cluster.State) { src.remove(state, key) })
			}
		},
	})
	if err != nil {
		return nil, nil, fmt.Errorf("watching %s: %w", src.kind, err)
	}
	return informer, registration.HasSyncedChecker().Done(), nil
}
