package app

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

func TestProfilesAreServedOnlyAtTheirOwnAddress(t *testing.T) {
	besideMetrics := routes(Serving{}, prometheus.NewRegistry(), func() error { return nil })
	for _, tc := range []struct {
		handler http.Handler
		path    string
		want    int
	}{
		{pprofRoutes(), "/debug/pprof/heap", http.StatusOK},
		{pprofRoutes(), "/debug/pprof/cmdline", http.StatusNotFound},
		{besideMetrics, "/debug/pprof/heap", http.StatusNotFound},
	} {
		reply := httptest.NewRecorder()
		tc.handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, tc.path, http.NoBody))
		if reply.Code != tc.want {
			t.Errorf("%s answers %d, want %d", tc.path, reply.Code, tc.want)
		}
	}
}
