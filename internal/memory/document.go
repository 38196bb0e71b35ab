// Package memory keeps what Reflex must not forget over a restart, in one
// ConfigMap.
package memory

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reflex-descheduler/reflex/internal/moves"
)

// Version is that of the format. A field may be added without raising it.
const Version = 1

// Document is the stored state.
type Document struct {
	Version int       `json:"version"`
	Written time.Time `json:"written"`
	// Complete says that nothing can have happened that is not in the document. It
	// is set only by an orderly stop.
	Complete bool `json:"complete,omitempty"`
	// LeftOut is no later than the replacement of any move that there was no room for.
	LeftOut time.Time `json:"leftOut,omitzero"`
	// Advance is how many evictions the writer may make before it writes again.
	// Whoever reads it takes them as made.
	Advance int `json:"advance,omitempty"`
	// Unplaced are evictions that count against every limit, because where they
	// were made is not known.
	Unplaced Tally              `json:"unplaced,omitempty"`
	Accounts []Account          `json:"accounts,omitempty"`
	BackOffs []BackOff          `json:"backOffs,omitempty"`
	Moves    []moves.Checkpoint `json:"moves,omitempty"`
}

// Scope is what an Account counts by.
type Scope string

const (
	Total     Scope = "total"
	Node      Scope = "node"
	Namespace Scope = "namespace"
	Workload  Scope = "workload"
	// RuleNode is named by a strategy and a node.
	RuleNode Scope = "ruleNode"
	// Churn is the loop breaker's count of a workload's moves. It is no limit of the
	// policy's.
	Churn Scope = "churn"
)

// Account is the recent evictions of one node, namespace or workload.
type Account struct {
	Scope Scope  `json:"scope"`
	Name  string `json:"name,omitempty"`
	Tally Tally  `json:"tally"`
}

// BackOff holds back a workload's moves under one rule, or with no Strategy under
// all.
type BackOff struct {
	Workload string    `json:"workload"`
	Strategy string    `json:"strategy,omitempty"`
	Since    time.Time `json:"since"`
	Until    time.Time `json:"until"`
	// Strikes counts the back-offs in a row. Each is twice as long as the last.
	Strikes int    `json:"strikes"`
	Why     string `json:"why"`
	// Revision and Reset are the template and the reset annotations, one a line, as they were.
	Revision string `json:"revision"`
	Reset    string `json:"reset,omitempty"`
}

// The budgets of the three lists, in bytes, keep the document under 256 KiB.
const (
	accountBytes = 80 << 10
	backOffBytes = 48 << 10
	moveBytes    = 120 << 10
)

// Encode returns the document as JSON. What does not fit is left out in a way that
// errs on the side of moving less.
func (d Document) Encode() ([]byte, error) {
	d.Version = Version
	for i := range d.Accounts {
		d.Accounts[i].Tally = d.Accounts[i].Tally.coarse()
	}
	slices.SortFunc(d.Accounts, func(a, b Account) int {
		return cmp.Or(cmp.Compare(b.importance(), a.importance()), cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Name, b.Name))
	})
	kept := fitting(d.Accounts, accountBytes)
	if kept < len(d.Accounts) && d.Accounts[kept].Scope != Churn {
		d.Unplaced = d.Unplaced.With(d.Written, d.Accounts[kept].Tally.Sum())
	}
	d.Accounts, d.Unplaced = d.Accounts[:kept], d.Unplaced.coarse()

	slices.SortFunc(d.BackOffs, func(a, b BackOff) int { return b.Until.Compare(a.Until) })
	d.BackOffs = d.BackOffs[:fitting(d.BackOffs, backOffBytes)]
	kept = fitting(d.Moves, moveBytes)
	for _, move := range d.Moves[kept:] {
		if began := time.Unix(move.Newest, 0).UTC(); move.Workload != "" && (d.LeftOut.IsZero() || began.Before(d.LeftOut)) {
			d.LeftOut = began
		}
	}
	d.Complete, d.Moves = d.Complete && kept == len(d.Moves), d.Moves[:kept]
	return json.Marshal(d)
}

func (a *Account) importance() float64 {
	sum := float64(a.Tally.Sum())
	if a.Scope == Churn {
		return -1 / sum
	}
	return sum
}

// fitting returns how many of the first items fit into some bytes.
func fitting[T any](items []T, bytes int) int {
	for i := range items {
		encoded, _ := json.Marshal(items[i]) // Encode reports any error
		if bytes -= len(encoded) + 1; bytes < 0 {
			return i
		}
	}
	return len(items)
}

// Decode reads a document.
func Decode(data []byte) (*Document, error) {
	var head struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(data, &head)
	if err == nil && head.Version > Version {
		return nil, fmt.Errorf("it has format version %d, and this Reflex reads up to %d", head.Version, Version)
	}
	var d Document
	if err == nil {
		err = cmp.Or(json.Unmarshal(data, &d), d.check())
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return &d, nil
}

func (d *Document) check() error {
	switch {
	case d.Version < 1 || d.Written.IsZero():
		return errors.New("its version or time is missing")
	case d.Advance < 0 || !d.Unplaced.valid() || slices.ContainsFunc(d.Accounts, func(a Account) bool { return !a.Tally.valid() }):
		return errors.New("a count is out of range or out of order")
	case slices.ContainsFunc(d.BackOffs, func(b BackOff) bool { return b.Strikes < 1 }):
		return errors.New("a back-off has no strikes")
	case slices.ContainsFunc(d.Moves, func(n moves.Checkpoint) bool {
		return n.ReadySlots < 0 || n.UnreadySlots < 0 || !strings.Contains(n.Pod, "/")
	}):
		return errors.New("a move is malformed")
	}
	return nil
}

// Lost stands in for a document that cannot be read: every limit is spent.
func Lost(now time.Time) *Document {
	return &Document{Version: Version, Unplaced: Tally{{At: now, Count: Everything}}}
}
