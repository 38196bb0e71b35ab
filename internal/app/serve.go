package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"net/http/pprof"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

const shutdownTimeout = 3 * time.Second

// serve starts the HTTPS and HTTP listeners that are enabled.
func serve(
	s Serving,
	metrics prometheus.Gatherer,
	ready func() error,
	statusPage http.Handler,
	log *zap.Logger,
) (stop func(), err error) {
	errorLog, err := zap.NewStdLogAt(log, zap.DebugLevel)
	if err != nil {
		return nil, err
	}
	group := &serverGroup{log: log, errorLog: errorLog}
	if err := group.listenAll(s, routes(s, metrics, ready), statusPage); err != nil {
		group.stop()
		return nil, err
	}
	return group.stop, nil
}

// serverGroup is a set of HTTP servers that stop together.
type serverGroup struct {
	log      *zap.Logger
	errorLog *stdlog.Logger
	servers  []*http.Server
}

func (g *serverGroup) listenAll(s Serving, handler, statusPage http.Handler) error {
	if s.SecurePort != 0 {
		config, err := tlsConfig(s)
		if err != nil {
			return err
		}
		address := net.JoinHostPort(s.BindAddress, strconv.Itoa(s.SecurePort))
		if err := g.listen("HTTPS", address, config, handler); err != nil {
			return err
		}
	}
	for _, address := range append(s.configuredAddresses, s.HTTPAddress) {
		if address == "" {
			continue
		}
		if err := g.listen("HTTP", address, nil, handler); err != nil {
			return err
		}
	}
	if s.PprofAddress != "" {
		if err := g.listen("profiles", s.PprofAddress, nil, pprofRoutes()); err != nil {
			return err
		}
	}
	if s.StatusAddress == "" {
		return nil
	}
	return g.listen("the status page", s.StatusAddress, nil, statusPage)
}

// listen starts one server. It serves plain HTTP if config is nil.
func (g *serverGroup) listen(what, address string, config *tls.Config, handler http.Handler) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serving %s: %w", what, err)
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	g.log.Info("Serving "+what, zap.Stringer("address", listener.Addr()))
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ErrorLog: g.errorLog}
	g.servers = append(g.servers, server)
	go func() {
		err := server.Serve(listener)
		if !errors.Is(err, http.ErrServerClosed) {
			g.log.Error("Stopped serving "+what, zap.Error(err))
		}
	}()
	return nil
}

func (g *serverGroup) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	for _, server := range g.servers {
		if err := server.Shutdown(ctx); err != nil {
			_ = server.Close()
		}
	}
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

// pprofRoutes leaves out the route that shows the command line, because a flag may hold a credential.
func pprofRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	return mux
}
