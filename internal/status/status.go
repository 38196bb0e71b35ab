// Package status serves the read-only status page.
package status

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/reflex-descheduler/reflex/internal/engine"
)

//go:embed page
var embedded embed.FS

// shelfLife keeps many viewers from costing the engine more than one does.
const shelfLife = time.Second

// Page is the handler.
type Page struct {
	Version string
	History *History
	// Engine returns nil until there is one that is synced.
	Engine func() *engine.Engine

	mu      sync.Mutex
	encoded []byte
	taken   time.Time
}

// Handler returns the page's routes.
func (p *Page) Handler() http.Handler {
	files, _ := fs.Sub(embedded, "page") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /snapshot", p.serveSnapshot)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rebound(r) {
			http.Error(w, "on loopback the page answers only to localhost or an IP address", http.StatusMisdirectedRequest)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// rebound reports whether a web site may have pointed its own name at the viewer's port-forward.
func rebound(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	_, err := netip.ParseAddr(host)
	return local != nil && local.IP.IsLoopback() && err != nil && host != "localhost"
}

func (p *Page) serveSnapshot(w http.ResponseWriter, _ *http.Request) {
	e := p.Engine()
	if e == nil {
		http.Error(w, "not synced with the cluster yet", http.StatusServiceUnavailable)
		return
	}
	encoded, err := p.encode(e)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encoded) // the viewer has gone
}

func (p *Page) encode(e *engine.Engine) (encoded []byte, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.taken) < shelfLife {
		return p.encoded, nil
	}
	var s snapshot
	e.Look(func(o engine.Overview) { s = takeSnapshot(o, p.History) })
	s.Version = p.Version
	if encoded, err = json.Marshal(s); err == nil {
		p.encoded, p.taken = encoded, time.Now()
	}
	return encoded, err
}
