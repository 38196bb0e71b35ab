package app

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// fence keeps a process from writing once its lease may have passed to another. client-go
// tells a leader only later, and a process that was frozen later still.
type fence struct {
	// deadline is nil until a lease has been won.
	deadline atomic.Pointer[time.Time]
}

func (f *fence) closed() bool {
	deadline := f.deadline.Load()
	return deadline != nil && !time.Now().Before(*deadline)
}

// around stops the requests that have a body, as every write does.
func (f *fence) around(next http.RoundTripper) http.RoundTripper { return fencedTransport{f, next} }

type fencedTransport struct {
	*fence
	next http.RoundTripper
}

func (t fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Events tell of what has happened already.
	if request.Body == nil || strings.Contains(request.URL.Path, "/apis/events.k8s.io/") {
		return t.next.RoundTrip(request)
	}
	if t.closed() {
		return nil, errors.Join(errLeaseLost, request.Body.Close())
	}
	fenced := *request
	fenced.Body = fencedBody{t.fence, request.Body}
	if request.GetBody != nil {
		fenced.GetBody = func() (io.ReadCloser, error) {
			body, err := request.GetBody()
			return fencedBody{t.fence, body}, err
		}
	}
	return t.next.RoundTrip(&fenced)
}

// fencedBody is read only once there is a connection, which can take longer than a term.
type fencedBody struct {
	*fence
	io.ReadCloser
}

func (b fencedBody) Read(into []byte) (int, error) {
	if b.closed() {
		return 0, errLeaseLost
	}
	return b.ReadCloser.Read(into)
}

func (t fencedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// fencingLock moves the fence's deadline with each renewal, and calls expire once it is missed.
type fencingLock struct {
	resourcelock.Interface
	fence  *fence
	term   time.Duration
	expire func()
	timer  *time.Timer
}

func (l *fencingLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(func() error { return l.Interface.Create(ctx, record) })
}

func (l *fencingLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(func() error { return l.Interface.Update(ctx, record) })
}

func (l *fencingLock) renew(write func() error) error {
	// A standby counts from when it sees the write, which is no earlier than this.
	deadline := time.Now().Add(l.term)
	if err := write(); err != nil {
		return err
	}
	if l.timer == nil {
		l.timer = time.AfterFunc(time.Until(deadline), l.expire)
	} else if !l.timer.Reset(time.Until(deadline)) {
		return errLeaseLost
	}
	l.fence.deadline.Store(&deadline)
	return nil
}
