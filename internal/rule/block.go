package rule

import (
	"fmt"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/placement"
)

// Reason is the kind of thing that holds a move back. Its values are the
// reason label of reflex_parked_moves.
type Reason string

const (
	Protected        Reason = "Protected"
	OptedOut         Reason = "OptedOut"
	NotOptedIn       Reason = "NotOptedIn"
	Pinned           Reason = "Pinned"
	TooYoung         Reason = "TooYoung"
	TooFewReplicas   Reason = "TooFewReplicas"
	TooFewReady      Reason = "TooFewReady"
	TooFewNodes      Reason = "TooFewNodes"
	Settling         Reason = "Settling"
	Syncing          Reason = "Syncing"
	Paced            Reason = "Paced"
	Rollout          Reason = "Rollout"
	DisruptionBudget Reason = "DisruptionBudget"
	Limit            Reason = "Limit"
	NoRoom           Reason = "NoRoom"
	UnknownFit       Reason = "UnknownFit"
	BadLanding       Reason = "BadLanding"
	AwaitingCapacity Reason = "AwaitingCapacity"
	Measuring        Reason = "Measuring"
	Cooldown         Reason = "Cooldown"
	NoVictim         Reason = "NoVictim"
	Throttled        Reason = "Throttled"
	Refused          Reason = "Refused"
	BadAnnotation    Reason = "BadAnnotation"
	Paused           Reason = "Paused"
	Stale            Reason = "Stale"
	Outage           Reason = "Outage"
	OutsideWindow    Reason = "OutsideWindow"
	BackOff          Reason = "BackOff"
	Stuck            Reason = "Stuck"
	RateLimited      Reason = "RateLimited"
	Concurrency      Reason = "Concurrency"
	Unrecorded       Reason = "Unrecorded"
	SurgeUnsafe      Reason = "SurgeUnsafe"
	Surging          Reason = "Surging"
	Steering         Reason = "Steering"

	NoReplacement     Reason = "NoReplacement"
	WouldLoseWork     Reason = "WouldLoseWork"
	NewRevision       Reason = "NewRevision"
	SlowStart         Reason = "SlowStart"
	ReplacementsStuck Reason = "ReplacementsStuck"
)

// Reasons lists every Reason.
var Reasons = []Reason{
	Protected, OptedOut, NotOptedIn, Pinned, TooYoung, TooFewReplicas, TooFewReady, TooFewNodes, Settling, Syncing,
	Paced, Rollout, DisruptionBudget, Limit, NoRoom, UnknownFit, BadLanding, AwaitingCapacity, Measuring, Cooldown,
	NoVictim, Throttled, Refused,
	BadAnnotation, Paused, Stale, Outage, OutsideWindow, BackOff, Stuck, RateLimited, Concurrency, Unrecorded, SurgeUnsafe, Surging, Steering,
	NoReplacement, WouldLoseWork, NewRevision, SlowStart, ReplacementsStuck,
}

// Block says why a move cannot go now, and what would make it worth deciding
// again. A change to the pod itself always does.
type Block struct {
	Reason Reason
	Detail string
	// Limit is the limit that was reached, when the Reason is Limit.
	Limit LimitScope

	Wakers []Waker
	// Lazily are changes so frequent, and so seldom of use, that they wake the
	// move only after a pause.
	Lazily cluster.ChangeKind
	// Deadline, unless zero, wakes the move whatever else happens.
	Deadline time.Time
}

// LimitScope is what an eviction limit counts by.
type LimitScope string

const (
	PerNode      LimitScope = "node"
	PerNamespace LimitScope = "namespace"
	InTotal      LimitScope = "total"
)

// Waker describes the changes that wake a blocked move.
type Waker struct {
	Kinds cluster.ChangeKind
	// ID is empty to match the change of any object.
	ID string
	// Gate, which needs an empty ID, may turn a change away before If is asked.
	Gate placement.Gate
	// If, when set, has the last word. It runs right after the change.
	If func(cluster.Change) bool
}

// Matches reports whether the change wakes the move.
func (w *Waker) Matches(change cluster.Change) bool {
	return change.Is(w.Kinds) && (w.ID == "" || w.ID == change.ID) && (w.If == nil || w.If(change))
}

// Blocked starts a Block.
func Blocked(reason Reason, format string, args ...any) *Block {
	return &Block{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// Until wakes the move when the object with the given ID changes.
func (b *Block) Until(kinds cluster.ChangeKind, id string) *Block {
	b.Wakers = append(b.Wakers, Waker{Kinds: kinds, ID: id})
	return b
}

// UntilAny wakes the move on any change of the given kinds that passes the
// test, which may be nil.
func (b *Block) UntilAny(kinds cluster.ChangeKind, test func(cluster.Change) bool) *Block {
	b.Wakers = append(b.Wakers, Waker{Kinds: kinds, If: test})
	return b
}

// UntilAnyThrough is UntilAny for frequent changes, of which a gate turns most away.
func (b *Block) UntilAnyThrough(gate placement.Gate, kinds cluster.ChangeKind, test func(cluster.Change) bool) *Block {
	b.Wakers = append(b.Wakers, Waker{Kinds: kinds, Gate: gate, If: test})
	return b
}

// Eventually wakes the move some time after any change of the given kinds.
func (b *Block) Eventually(kinds cluster.ChangeKind) *Block {
	b.Lazily |= kinds
	return b
}

// UntilTime wakes the move at t, unless it has an earlier deadline.
func (b *Block) UntilTime(t time.Time) *Block {
	b.Deadline = cluster.Earliest(b.Deadline, t)
	return b
}

// Parked is a proposal that is waiting out its Block.
type Parked struct {
	// Retry is the key to decide again.
	Retry Key
	Lane  Lane
	// Quiet, unless 0, has the key merged when it is woken.
	Quiet  time.Duration
	Advice string
	// InShadow says that the rule is a dry run beside real ones, and waits for changes to its shadow.
	InShadow bool
	// Pod is nil when a whole subject waits.
	Pod *cluster.Pod
	// Rank is the pod's place among those woken together.
	Rank  cluster.Rank
	Why   moves.Why
	Block *Block
}
