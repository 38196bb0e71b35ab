package rig

import (
	"io"
	"net"
	"strings"
	"sync"
)

// Relay is a way to the API server that can be cut.
type Relay struct {
	// Server is the URL to connect to.
	Server string

	mu   sync.Mutex
	cut  bool
	open []net.Conn
}

// StartRelay starts a relay on loopback.
func (c *Cluster) StartRelay() (*Relay, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	r := &Relay{Server: "https://" + listener.Addr().String()}
	c.onStop(func() {
		listener.Close()
		r.SetCut(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.join(client, strings.TrimPrefix(c.server, "https://"))
		}
	}()
	return r, nil
}

func (r *Relay) join(client net.Conn, address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut {
		client.Close()
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		client.Close()
		return
	}
	r.open = append(r.open, client, server)
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // However it ends, the other side is closed.
		to.Close()
	}
	go pipe(client, server)
	go pipe(server, client)
}

// SetCut drops every connection and refuses new ones, or lets them through again.
func (r *Relay) SetCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cut = cut; cut {
		for _, connection := range r.open {
			connection.Close()
		}
		r.open = nil
	}
}
