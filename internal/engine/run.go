package engine

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

const (
	defaultMaxRequests = 256
	// drainTime is how long a shutdown waits for the replies.
	drainTime = 5 * time.Second
)

// Run acts on the cluster until ctx ends, and then undoes what must not outlast it. LeftBehind
// tells how that went. Run can be called once.
func (e *Engine) Run(ctx context.Context) {
	// Requests outlive ctx, so that an eviction that happened is also reported.
	requestCtx, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var requests sync.WaitGroup
	replied := make(chan struct{}, 1)
	e.send = func(sent *call) {
		requests.Go(func() {
			e.finish(sent, e.evictor.Do(requestCtx, sent.request))
			signal(replied)
		})
	}

	context.AfterFunc(ctx, e.queue.ShutDown)
	e.begin()
	signal(e.progress)
	for ctx.Err() == nil {
		if e.backlogged() {
			select {
			case <-replied:
			case <-ctx.Done():
			}
			continue
		}
		e.next(ctx)
	}

	e.Update(func(*cluster.State) { e.steering.stopping = true })
	deadline := time.AfterFunc(drainTime, abandon)
	requests.Wait()
	deadline.Stop()

	e.cleanUp(context.WithoutCancel(ctx))
	e.Update(func(*cluster.State) { e.acting = false })
}

// next waits for a key and decides it. It reports false once ctx has ended.
func (e *Engine) next(ctx context.Context) bool {
	work, ok := e.queue.Next()
	if !ok || ctx.Err() != nil {
		return false
	}
	e.decide(work)
	e.queue.Done()
	if e.waiting.Load() > 0 {
		runtime.Gosched() // or the next decision would have the lock first
	}
	signal(e.progress)
	return true
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (e *Engine) backlogged() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.pendingRequests >= e.maxRequests
}
