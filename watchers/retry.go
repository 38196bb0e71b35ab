package watchers

import (
	"context"
	"math"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// longestAsked caps a Retry-After. A server that is loading its caches asks for up to 30 s.
	longestAsked = 3 * time.Second
	// denialsLast is how much longer the waits are after a denial, which only a person can end.
	denialsLast = 10
)

func newRetry() wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: time.Second, Steps: math.MaxInt}
}

func isDenied(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

func isExpired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// wait sits out a failure. An outage is one line in the log, however long it lasts.
func (f *feed) wait(ctx context.Context, err error) {
	if isDenied(err) && f.endsOnDenial {
		f.entries(ctx) // so that all that has been sent is in the state
		f.giveUp(err)
	} else if isDenied(err) && !f.watched {
		// What a list has brought would never change again.
		for listed := range f.entries(ctx) {
			f.delete(ctx, listed.key)
		}
		f.entries(ctx)
		f.giveUp(err)
	}
	if ctx.Err() != nil {
		return
	}
	if f.behind = true; !f.failing && !isExpired(err) {
		f.log.Warn("Cannot follow the cluster; moves that need this kind wait", zap.Error(err))
		f.failing = true
	}

	// A server that is starting denies everything for a moment.
	if isDenied(err) && !f.denied {
		f.retry = newRetry()
	}
	f.denied = isDenied(err)
	delay := f.retry.Step()
	if seconds, asked := apierrors.SuggestsClientDelay(err); asked {
		delay = max(delay, min(time.Duration(seconds)*time.Second, longestAsked))
	} else if f.denied {
		delay *= denialsLast
	}
	select {
	case <-f.clock.After(delay):
	case <-ctx.Done():
	}
}
