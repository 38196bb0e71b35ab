package rig

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Proxy is a way to the API server, on loopback, that can be made to fail.
type Proxy struct {
	// Server is the URL to connect to.
	Server string

	forward http.Handler

	mu          sync.Mutex
	cut         bool
	fault       Fault
	connections []*connection
	watches     map[string][]*watchStream
	expired     map[string]bool
}

// Fault handles a request in the API server's place, and may forward it.
type Fault func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// StartProxy starts one that passes everything on.
func (c *Cluster) StartProxy() (*Proxy, error) {
	target, err := url.Parse(c.server)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(c.serverCA, c.serverKey)
	if err != nil {
		return nil, err
	}
	roots, silent := x509.NewCertPool(), log.New(io.Discard, "", 0)
	roots.AppendCertsFromPEM(c.serverCA)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport, forward.ErrorLog = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}, silent

	p := &Proxy{forward: forward, watches: map[string][]*watchStream{}, expired: map[string]bool{}}
	server := httptest.NewUnstartedServer(p)
	server.Listener, server.Config.ErrorLog = proxyListener{server.Listener, p}, silent
	server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{certificate}}, true
	server.StartTLS()
	c.onStop(func() {
		p.SetCut(true)
		server.Close()
	})
	p.Server = server.URL
	return p, nil
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	fault, resource, expired := p.fault, path.Base(r.URL.Path), false
	if r.URL.Query().Has("watch") {
		ctx, end := context.WithCancel(r.Context())
		defer end()
		stream := &watchStream{ResponseWriter: w, end: end}
		w, r, p.watches[resource] = stream, r.WithContext(ctx), append(p.watches[resource], stream)
		expired, p.expired[resource] = p.expired[resource], false
	}
	p.mu.Unlock()
	switch {
	case expired:
		Answer(w, http.StatusGone, metav1.StatusReasonExpired)
	case fault != nil:
		fault(w, r, p.forward)
	default:
		p.forward.ServeHTTP(w, r)
	}
}

// Answer replies as the API server does to a request that has failed.
func Answer(w http.ResponseWriter, code int32, reason metav1.StatusReason) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(code))
	// The client reports a lost reply.
	_ = json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: code, Reason: reason, Message: "injected",
	})
}

// SetFault has the fault handle every request from now on. nil ends that.
func (p *Proxy) SetFault(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// SetCut drops every connection and refuses new ones, or lets them through again.
func (p *Proxy) SetCut(cut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cut = cut; cut {
		for _, c := range p.connections {
			c.Close()
		}
		p.connections = nil
	}
}

// Stall has the open connections lose every byte, and stay open. New ones work.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.connections {
		c.stalled.Store(true)
	}
}

// HangWatches has the open watches of a resource lose every event, on a connection that works.
func (p *Proxy) HangWatches(resource string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, stream := range p.watches[resource] {
		stream.hung.Store(true)
	}
}

// ExpireWatches ends the open watches of a resource, and answers the next with 410.
func (p *Proxy) ExpireWatches(resource string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expired[resource] = true
	for _, stream := range p.watches[resource] {
		stream.end()
	}
}

type watchStream struct {
	http.ResponseWriter
	end  context.CancelFunc
	hung atomic.Bool
}

func (s *watchStream) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *watchStream) Write(data []byte) (int, error) {
	if s.hung.Load() {
		return len(data), nil
	}
	return s.ResponseWriter.Write(data)
}

type proxyListener struct {
	net.Listener
	proxy *Proxy
}

func (l proxyListener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	c := &connection{Conn: accepted}
	if l.proxy.connections = append(l.proxy.connections, c); l.proxy.cut {
		c.Close()
	}
	return c, nil
}

type connection struct {
	net.Conn
	stalled atomic.Bool
}

func (c *connection) Read(data []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(data); err != nil || !c.stalled.Load() {
			return n, err
		}
	}
}

func (c *connection) Write(data []byte) (int, error) {
	if c.stalled.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}
