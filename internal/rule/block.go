package rule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/placement"
)

// Block says why a move cannot go now, and what would make it worth deciding again. A change to the
// pod itself always does.
type Block struct {
	Reason Reason
	Detail string
	// Limit is the limit that was reached, if the Reason is Limit.
	Limit LimitScope
	// AwaitsRival is set if the move waits until the replacement of another is bound, because both may want the same node.
	AwaitsRival bool

	Hints []QueueingHint
	// Lazily are changes so frequent, and so seldom of use, that they wake the move only after a pause.
	Lazily cluster.ChangeKind
	// Deadline, unless zero, wakes the move whatever else happens.
	Deadline time.Time
	// Portable is set on a Draft's block that may be parked as it is, without another check on the live cluster.
	Portable bool

	// remedy, if set, is more precise than the Reason's.
	remedy string
}

// LimitScope is what an eviction limit counts by.
type LimitScope string

const (
	PerNode      LimitScope = "node"
	PerNamespace LimitScope = "namespace"
	InTotal      LimitScope = "total"
)

// QueueingHint describes the changes that wake a blocked move, as its namesake in kube-scheduler does.
type QueueingHint struct {
	Kinds cluster.ChangeKind
	// ID is empty to match a change to any object.
	ID string
	// Prefilter, which needs an empty ID, can reject a change before If is asked.
	Prefilter placement.EventPrefilter
	// If, when set, has the last word. It runs right after the change.
	If func(cluster.Change) bool
}

// Matches reports whether the change wakes the move.
func (h *QueueingHint) Matches(change cluster.Change) bool {
	return change.Is(h.Kinds) && (h.ID == "" || h.ID == change.ID) && (h.If == nil || h.If(change))
}

// Blocked starts a Block. The methods below add to it.
func Blocked(reason Reason, format string, args ...any) *Block {
	return &Block{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// Clone returns a copy that can be added to without changing the original.
func (b *Block) Clone() *Block {
	block := *b
	block.Hints = slices.Clip(b.Hints)
	return &block
}

// Remedy tells a person what lifts the block.
func (b *Block) Remedy() string { return cmp.Or(b.remedy, b.Reason.Remedy()) }

// WithRemedy replaces the general remedy of the Reason.
func (b *Block) WithRemedy(format string, args ...any) *Block {
	b.remedy = fmt.Sprintf(format, args...)
	return b
}

// WakesOn reports whether the change matches one of the block's hints.
func (b *Block) WakesOn(change cluster.Change) bool {
	for i := range b.Hints {
		if b.Hints[i].Matches(change) {
			return true
		}
	}
	return false
}

// Until wakes the move when the object with the given ID changes.
func (b *Block) Until(kinds cluster.ChangeKind, id string) *Block {
	b.Hints = append(b.Hints, QueueingHint{Kinds: kinds, ID: id})
	return b
}

// UntilAny wakes the move on any change of the given kinds that passes the test, which may be nil.
func (b *Block) UntilAny(kinds cluster.ChangeKind, test func(cluster.Change) bool) *Block {
	b.Hints = append(b.Hints, QueueingHint{Kinds: kinds, If: test})
	return b
}

// UntilAnyThrough is UntilAny for frequent changes, most of which the prefilter rejects.
func (b *Block) UntilAnyThrough(prefilter placement.EventPrefilter, kinds cluster.ChangeKind, test func(cluster.Change) bool) *Block {
	b.Hints = append(b.Hints, QueueingHint{Kinds: kinds, Prefilter: prefilter, If: test})
	return b
}

// Eventually wakes the move some time after any change of the given kinds.
func (b *Block) Eventually(kinds cluster.ChangeKind) *Block {
	b.Lazily |= kinds
	return b
}

// UntilTime wakes the move at the given time, unless it has an earlier deadline. The zero time adds none.
func (b *Block) UntilTime(deadline time.Time) *Block {
	b.Deadline = cluster.Earliest(b.Deadline, deadline)
	return b
}

// AlsoUntil wakes the move whenever the other block would.
func (b *Block) AlsoUntil(other *Block) *Block {
	b.Hints = append(b.Hints, other.Hints...)
	return b.Eventually(other.Lazily).UntilTime(other.Deadline)
}

// Parked is a move that waits for its Block to be lifted.
type Parked struct {
	// Retry is the key to decide again, and Lane is where to queue it.
	Retry Key
	Lane  Lane
	// Quiet, unless 0, is how long the woken key waits for a burst of changes to end.
	Quiet time.Duration
	// InShadow is true for a dry run beside real rules, which waits for changes to its shadow store.
	InShadow bool
	// Pod is nil when a whole subject waits.
	Pod *cluster.Pod
	// Rank is the pod's place among those that are woken together.
	Rank   cluster.Rank
	Why    moves.Why
	Block  *Block
	Advice string
}

// Expected reports whether the pod is a protected DaemonSet or static pod, which nobody expects to leave its node.
func (p Parked) Expected() bool {
	return p.Pod != nil && p.Pod.IsDaemonOrStatic() && p.Block.Reason == Protected
}
