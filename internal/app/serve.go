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
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

const shutdownTime = 3 * time.Second

// serve starts the HTTPS and HTTP listeners that are switched on.
func serve(s Serving, metrics prometheus.Gatherer, ready func() error, statusPage http.Handler, log *zap.Logger) (stop func(), err error) {
	errorLog, err := zap.NewStdLogAt(log, zap.DebugLevel)
	if err != nil {
		return nil, err
	}
	var servers []*http.Server
	stop = func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTime)
		defer cancel()
		for _, server := range servers {
			if server.Shutdown(ctx) != nil {
				_ = server.Close()
			}
		}
	}
	listen := func(what, address string, config *tls.Config, handler http.Handler) error {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("serving %s: %w", what, err)
		}
		if config != nil {
			listener = tls.NewListener(listener, config)
		}
		log.Info("Serving "+what, zap.Stringer("address", listener.Addr()))
		server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ErrorLog: errorLog}
		servers = append(servers, server)
		go func() {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				log.Error("Stopped serving "+what, zap.Error(err))
			}
		}()
		return nil
	}

	handler := routes(s, metrics, ready)
	if s.SecurePort != 0 {
		var config *tls.Config
		if config, err = tlsConfig(s); err == nil {
			err = listen("HTTPS", net.JoinHostPort(s.BindAddress, strconv.Itoa(s.SecurePort)), config, handler)
		}
	}
	for _, address := range append(s.fromFile, s.HTTPAddress) {
		if address != "" && err == nil {
			err = listen("HTTP", address, nil, handler)
		}
	}
	if s.StatusAddress != "" && err == nil {
		err = listen("the status page", s.StatusAddress, nil, statusPage)
	}
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func routes(s Serving, metrics prometheus.Gatherer, ready func() error) http.Handler {
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") }
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", ok)
	mux.HandleFunc("/readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	if !s.DisableMetrics {
		mux.Handle("/metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	}
	return mux
}
