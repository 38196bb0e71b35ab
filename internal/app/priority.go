package app

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/reflex-descheduler/reflex/internal/evict"
)

// evictor sends node patches through a client of their own, which gives way to evictions.
type evictor struct{ pods, nodes *evict.Client }

func (e evictor) Do(ctx context.Context, request evict.Request) evict.Reply {
	if request.Action == evict.Steer {
		return e.nodes.Do(ctx, request)
	}
	return e.pods.Do(ctx, request)
}

// yieldingTo returns a config for a client that spends only what another leaves of its rate limit.
func yieldingTo(other rest.Interface, config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	if limiter := other.GetRateLimiter(); limiter != nil {
		config.RateLimiter = spareTokens{limiter}
	}
	return config
}

// spareTokens never joins a rate limiter's queue, which is served in order of arrival. It takes
// a token only when no other request is waiting for one.
type spareTokens struct{ flowcontrol.RateLimiter }

func (s spareTokens) Wait(ctx context.Context) error {
	tokenInterval := time.Duration(float64(time.Second) / float64(s.QPS()))
	return wait.PollUntilContextCancel(ctx, max(tokenInterval, time.Millisecond), true, func(context.Context) (bool, error) {
		return s.TryAccept(), nil
	})
}
