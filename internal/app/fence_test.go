package app

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// slowLock takes two seconds to confirm a write.
type slowLock struct{ resourcelock.Interface }

func (slowLock) Update(context.Context, resourcelock.LeaderElectionRecord) error {
	<-time.After(2 * time.Second)
	return nil
}

type accepting struct{}

func (accepting) RoundTrip(*http.Request) (*http.Response, error) {
	return httptest.NewRecorder().Result(), nil
}

func TestTheRenewDeadlineCountsFromBeforeTheRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f fence
		term, expire := context.WithCancel(t.Context())
		lock := &fencingLock{Interface: slowLock{}, fence: &f, term: 10 * time.Second, expire: expire}
		passes := func(method, path string) bool {
			response, err := f.around(accepting{}).RoundTrip(httptest.NewRequest(method, path, nil))
			if err == nil {
				response.Body.Close()
			}
			return err == nil
		}
		const eviction = "/api/v1/namespaces/shop/pods/web/eviction"
		for range 2 {
			if err := lock.Update(term, resourcelock.LeaderElectionRecord{}); err != nil {
				t.Fatal(err)
			}
		}
		if <-time.After(8*time.Second - time.Millisecond); !passes(http.MethodPost, eviction) || term.Err() != nil {
			t.Fatal("the term ended early")
		}

		<-time.After(time.Millisecond)
		synctest.Wait()
		if err := lock.Update(term, resourcelock.LeaderElectionRecord{}); term.Err() == nil || !errors.Is(err, errLeaseLost) || passes(http.MethodPost, eviction) {
			t.Errorf("the term goes on after its deadline; a late renewal gave %v", err)
		}
		if !passes(http.MethodGet, "/api/v1/pods") || !passes(http.MethodPost, "/apis/events.k8s.io/v1/namespaces/shop/events") {
			t.Error("a read or an Event was stopped")
		}
	})
}
