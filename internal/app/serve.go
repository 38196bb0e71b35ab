package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

const shutdownTime = 3 * time.Second

// serve starts the HTTPS and HTTP listeners that are switched on.
func serve(s Serving, metrics prometheus.Gatherer, ready *atomic.Bool, log *zap.Logger) (stop func(), err error) {
	errorLog, err := zap.NewStdLogAt(log, zap.DebugLevel)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: routes(s, metrics, ready), ReadHeaderTimeout: 10 * time.Second, ErrorLog: errorLog}
	stop = func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTime)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
	listen := func(scheme, address string, config *tls.Config) error {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("serving %s: %w", scheme, err)
		}
		if config != nil {
			listener = tls.NewListener(listener, config)
		}
		log.Info("Serving "+scheme, zap.Stringer("address", listener.Addr()))
		go func() {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				log.Error("Stopped serving "+scheme, zap.Error(err))
			}
		}()
		return nil
	}

	if s.SecurePort != 0 {
		var config *tls.Config
		if config, err = tlsConfig(s); err == nil {
			err = listen("HTTPS", net.JoinHostPort(s.BindAddress, strconv.Itoa(s.SecurePort)), config)
		}
	}
	for _, address := range append(s.fromFile, s.HTTPAddress) {
		if address != "" && err == nil {
			err = listen("HTTP", address, nil)
		}
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func routes(s Serving, metrics prometheus.Gatherer, ready *atomic.Bool) http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", ok)
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, r *http.Request) {
		if !ready.Load() {
			http.Error(w, "not synced with the cluster", http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	if !s.DisableMetrics {
		mux.Handle("/metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	}
	return mux
}
