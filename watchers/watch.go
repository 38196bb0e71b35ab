package watchers

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

const (
	// shortestWatch is client-go's too. Each lasts up to twice that.
	shortestWatch = 5 * time.Minute
	openTimeout   = 10 * time.Second
	// longestSilence holds once a watch has delivered anything. From then on the server sends a
	// bookmark every minute.
	longestSilence = 75 * time.Second
	// shortGap is the longest gap after which the state is not taken to be behind.
	shortGap = time.Second
	// lastBookmark is how long before its timeout a live watch has spoken. The server aims at 2 s.
	lastBookmark = 5 * time.Second
)

// replayPause is the silence that shows a watch to have made up a gap. The longer that was, the
// more a mistake would cost.
func replayPause(gap time.Duration) time.Duration { return min(max(gap/10, shortGap/4), shortGap) }

var (
	errEnded   = errors.New("the watch ended early")
	errSilent  = errors.New("the watch has gone silent")
	errRewound = apierrors.NewResourceExpired("the server is behind what it has served before")
)

// missedUpTo returns the version that a watch has to reach after a gap.
func (f *feed) missedUpTo(ctx context.Context) (version, error) {
	if !f.behind && (f.ranOut || f.clock.Since(*f.current.Load()) <= shortGap) {
		return 0, nil
	}
	latest, _, err := f.peek(ctx)
	if err == nil && latest < versionOf(f.resumeFrom) {
		err = errRewound // etcd has been restored from a backup
	}
	return latest, err
}

// stream passes on one of the API server's watches. It returns nil if the next may follow at once.
func (f *feed) stream(ctx context.Context) error {
	// A watch that ran out in silence had nothing to say, or had hung. A replay shows which.
	doubtful := f.ranOut && f.clock.Since(*f.current.Load()) > lastBookmark
	latest, err := f.missedUpTo(ctx)
	if f.ranOut = false; err != nil {
		return err
	}
	line, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	silence := f.clock.AfterFunc(openTimeout, func() { hangUp(errSilent) })
	defer silence.Stop()
	opened, length := f.clock.Now(), wait.Jitter(shortestWatch, 1).Truncate(time.Second)
	open, err := f.open(line, metav1.ListOptions{Watch: true, ResourceVersion: f.resumeFrom, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(length.Seconds()))})
	if err != nil {
		return err
	}
	defer open.Stop()
	f.hangUp.Store(&hangUp)
	silence.Reset(length + openTimeout)
	f.watched = true

	for heard := *f.current.Load(); ; {
		var replayed <-chan time.Time
		if versionOf(f.resumeFrom) >= latest {
			f.caughtUp(ctx, heard)
		} else {
			// The latest version may be that of a change to another kind.
			replayed = f.clock.After(replayPause(opened.Sub(*f.current.Load())))
		}
		select {
		case <-replayed:
			latest = 0
		case <-line.Done():
			return context.Cause(line)
		case event, ok := <-open.ResultChan():
			switch {
			case line.Err() != nil:
				return context.Cause(line)
			case !ok:
				return f.ended(f.clock.Since(opened), length)
			case event.Type == watch.Error:
				return apierrors.FromObject(event.Object)
			case doubtful && event.Type != watch.Bookmark && f.clock.Since(opened) < echo:
				return nil
			}
			heard = f.clock.Now()
			silence.Reset(longestSilence)
			f.pass(ctx, event)
		}
	}
}

// ended judges a watch that closed with no error, as a broken one can too.
func (f *feed) ended(lasted, length time.Duration) error {
	if lasted < openTimeout {
		return errEnded
	}
	f.ranOut, f.retry = lasted >= length && f.upToDate, newRetry()
	return nil
}

// caughtUp vouches for no time after the watch was last heard, as it may have hung from its start.
func (f *feed) caughtUp(ctx context.Context, heard time.Time) {
	if f.failing {
		f.log.Info("Following the cluster again")
	}
	f.behind, f.failing = false, false
	f.current.Store(&heard)
	f.tell(ctx, true)
}

func (f *feed) pass(ctx context.Context, event watch.Event) {
	o := event.Object.(object)
	f.resumeFrom, f.retry = o.GetResourceVersion(), newRetry()
	switch {
	case event.Type == watch.Bookmark:
	case event.Type == watch.Deleted:
		f.delete(ctx, cluster.Key(o.GetNamespace(), o.GetName()))
	case f.upToDate:
		f.set(ctx, o, f.clock.Now())
	default:
		f.set(ctx, o, *f.current.Load())
	}
}
