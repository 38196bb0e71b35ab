package watchers

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

const (
	// pageSize is large because the server goes over all that is left for every page. It costs
	// no memory here, as a page is decoded an object at a time.
	pageSize = 2000
	// pageTimeout is the API server's own.
	pageTimeout = time.Minute
)

// eachObject lists a page at a time, and returns the list's resourceVersion.
func (s *source) eachObject(ctx context.Context, options metav1.ListOptions, each func(object)) (string, error) {
	for {
		options.Limit = pageSize
		page, err := s.page(ctx, options, each)
		if page.Continue == "" || err != nil {
			return page.ResourceVersion, err
		}
		options = metav1.ListOptions{Continue: page.Continue}
	}
}

// peek returns the kind's latest resourceVersion, and how many objects it has beyond one.
func (s *source) peek(ctx context.Context) (version, int64, error) {
	page, err := s.page(ctx, metav1.ListOptions{Limit: 1}, func(object) {})
	if page.RemainingItemCount == nil {
		return versionOf(page.ResourceVersion), 0, err
	}
	return versionOf(page.ResourceVersion), *page.RemainingItemCount, err
}

// list sends what differs from the informer's store.
func (f *feed) list(ctx context.Context) error {
	latest, remaining, err := f.peek(ctx)
	if err != nil {
		return err
	}
	// A long list may come from the server's cache, which spares it decoding all of etcd. The
	// watch then makes up what the cache was behind by.
	var options metav1.ListOptions
	if f.behind = remaining >= pageSize && latest >= versionOf(f.resumeFrom) && !f.cacheFailed; f.behind {
		options.ResourceVersion, options.ResourceVersionMatch = cmp.Or(f.resumeFrom, "1"), metav1.ResourceVersionMatchNotOlderThan
	}

	unlisted, since, started := f.entries(ctx), *f.current.Load(), f.clock.Now()
	listed, err := f.eachObject(ctx, options, func(o object) {
		known := f.stored(cluster.Key(o.GetNamespace(), o.GetName()))
		if unlisted.Delete(known); known == nil || known.version == 0 || known.version != versionOf(o.GetResourceVersion()) {
			f.set(ctx, o, since)
		}
	})
	if f.cacheFailed = err != nil; err != nil {
		return err
	}
	for gone := range unlisted {
		f.delete(ctx, gone.key)
	}
	f.resumeFrom = listed
	f.current.Store(&started)
	return nil
}

// entries waits for the informer to catch up, and returns what it then has.
func (f *feed) entries(ctx context.Context) sets.Set[*entry] {
	caughtUp := make(chan struct{})
	f.inTurn(ctx, func(*cluster.State) { close(caughtUp) })
	select {
	case <-caughtUp:
	case <-ctx.Done():
	}
	stored := f.informer.GetStore().List()
	all := make(sets.Set[*entry], len(stored))
	for _, e := range stored {
		all.Insert(e.(*entry))
	}
	return all.Delete(f.stored(markerKey))
}
