// Package load reads the measured load of nodes and pods, from Prometheus or from the
// resource metrics API.
package load

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Source is where load is measured. now is our own clock.
type Source interface {
	// Nodes polls every metric of the query. A node that lacks a fresh, finite value for
	// any of them is left out.
	Nodes(ctx context.Context, query rule.LoadQuery, nodes *Directory, now time.Time) (map[string]cluster.Reading, error)
	// Pods returns, by key, the usage of the measured pods in some namespaces.
	Pods(ctx context.Context, query rule.LoadQuery, namespaces []string, now time.Time) (map[string]cluster.Resources, error)
}

// Poll is how one went.
type Poll struct {
	// Unknown are the nodes that it has no usable reading for.
	Unknown []string
	Err     error
	// PodsErr is set if only the usage of pods could not be read.
	PodsErr error
}

// ErrNoPods is for a rule that cannot do without the usage of pods.
var ErrNoPods = failed(Partial, "the source has the usage of no pod, which prod thresholds need")

// Fault is why a poll failed. Its values are the reason label of reflex_load_errors_total.
type Fault string

const (
	Unreachable Fault = "unreachable"
	Timeout     Fault = "timeout"
	Denied      Fault = "denied"
	Rejected    Fault = "rejected"
	Warning     Fault = "warning"
	Partial     Fault = "partial"
	Oversized   Fault = "oversized"
	Malformed   Fault = "malformed"
	WrongType   Fault = "wrong_type"
)

type faultError struct {
	fault   Fault
	message string
}

func (e *faultError) Error() string { return e.message }

func failed(fault Fault, format string, args ...any) error {
	const longest = 500
	message := []rune(fmt.Sprintf(format, args...))
	return &faultError{fault, string(message[:min(len(message), longest)])}
}

// FaultOf sorts the error of a Source.
func FaultOf(err error) Fault {
	if known, ok := errors.AsType[*faultError](err); ok {
		return known.fault
	}
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() || errors.Is(err, context.DeadlineExceeded) {
		return Timeout
	}
	return Unreachable
}
