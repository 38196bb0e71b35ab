// Package engine joins the state, the queue, the reactors and the guard. It
// decides serially, under one lock, and evicts concurrently, outside it.
package engine

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/queue"
)

// Evictor carries out requests about pods and nodes.
type Evictor interface {
	Do(context.Context, evict.Request) evict.Reply
}

// Config is what an Engine is made of.
type Config struct {
	guard.Config
	Schedulers placement.Schedulers
	// TaintOwner tells this Reflex's taints from those of another.
	TaintOwner string
	// BalanceDelay is how long balancing waits for a burst of changes to end.
	BalanceDelay time.Duration
	// MaxRequests pauses deciding while this many evictions await a reply, as a
	// decision would be stale by the time it could be sent. Zero is the default.
	MaxRequests int
	Evictor     Evictor
	Reporter    Reporter
	Clock       clock.WithDelayedExecution
}

// Engine keeps the state current from its creation, and acts on it during Run.
type Engine struct {
	clock        clock.Clock
	dryRun       bool
	balanceDelay time.Duration
	maxRequests  int
	evictor      Evictor
	reporter     Reporter
	schedulers   placement.Schedulers
	queue        *queue.Queue
	// send starts a request that ends with a call to finish.
	send func(*call)
	// progress is signalled whenever a single pass may have come to its end.
	progress         chan struct{}
	unsaved, starved chan struct{}

	// waiting counts the calls of Update that wait for mu.
	waiting atomic.Int32

	mu    sync.Mutex
	state *cluster.State
	moves *moves.Tracker
	guard *guard.Guard
	rules []*activeRule
	// guardConfig is what guard was made with. shadow is nil unless the policy has a dry run of its own.
	guardConfig guard.Config
	shadow      *shadow
	// firstRule is the index of rules[0].
	firstRule   int
	gracePeriod *int64
	// brokenOff has the pods that each unfinished decision has checked.
	brokenOff   map[rule.Key]sets.Set[*cluster.Pod]
	unrefined   []refinement
	evacuations map[string]*evacuation
	steering    steering
	sweeping    sweeping
	began       time.Time
	// acting is false on a standby, which queues nothing.
	acting bool
	// halted is whether the brake held required moves when that was last reported.
	halted bool
	// pendingRequests counts the requests about pods that have no reply yet.
	pendingRequests int
	// drawnOn has the IDs of the workloads and PDBs that a single pass has
	// moved or used. It is nil in a lasting run.
	drawnOn sets.Set[string]
}

// New returns an engine with an empty state.
func New(config Config) *Engine {
	config.Instance = config.TaintOwner
	e := &Engine{
		clock:        config.Clock,
		dryRun:       config.DryRun,
		balanceDelay: config.BalanceDelay,
		maxRequests:  cmp.Or(config.MaxRequests, defaultMaxRequests),
		brokenOff:    map[rule.Key]sets.Set[*cluster.Pod]{},
		evictor:      config.Evictor,
		reporter:     config.Reporter,
		schedulers:   config.Schedulers,
		queue:        queue.New(config.Clock),
		progress:     make(chan struct{}, 1),
		guardConfig:  config.Config,
		unsaved:      make(chan struct{}, 1),
		starved:      make(chan struct{}, 1),
		evacuations:  map[string]*evacuation{},
		steering:     steering{owner: config.TaintOwner, asked: map[string]cluster.Role{}, busy: map[string]bool{}, resting: map[string]time.Time{}},
	}
	e.state = cluster.NewState(config.Clock)
	e.moves = moves.NewTracker(e.state, config.Clock)
	e.guard = guard.New(config.Config, e.moves)
	e.setRules(config.Policy, config.Window)
	return e
}

// Update lets a watcher change the state, then queues what that concerns.
func (e *Engine) Update(change func(*cluster.State)) {
	e.waiting.Add(1)
	e.mu.Lock()
	e.waiting.Add(-1)
	defer e.mu.Unlock()
	change(e.state)
	e.dispatch()
	signal(e.progress)
}

// dispatch turns the state's changes into keys. It runs before the lock is let
// go, so no change can fall between a decision and its parking.
func (e *Engine) dispatch() {
	if !e.acting {
		// The events of moves that were resumed wait in the tracker until the engine acts.
		e.dispatchInShadow(e.state.TakeChanges())
		return
	}
	now := e.clock.Now()
	for _, r := range e.rules {
		r.view.Now = now
	}
	for {
		changes, events := e.state.TakeChanges(), e.moves.TakeEvents()
		for _, event := range events {
			e.guard.ObserveMove(e.state, event, now)
			e.follow(event)
		}
		for _, change := range changes {
			e.dispatchOne(change)
		}
		e.dispatchInShadow(changes)
		if len(changes)+len(events) == 0 {
			break
		}
		e.scheduleExpiry()
	}
	for _, notice := range e.guard.TakeNotices() {
		e.reporter.BackedOff(notice)
		signal(e.unsaved)
	}
}

func (e *Engine) dispatchOne(change cluster.Change) {
	if change.Is(cluster.BrakeChanged) {
		signal(e.unsaved)
	}
	e.guard.Observe(e.state, change)
	e.watchBrake(change)
	if change.Is(cluster.PodAdded | cluster.PodChanged) {
		e.adopt(e.state.Pod(change.ID))
	}
	e.notifyRules(change)
	e.watchReservations(change)
	e.watchEvacuations(change)
	e.watchSteering(change)
	e.watchRemovals(change)
}

func (e *Engine) notifyRules(change cluster.Change) {
	// Moves that have been waiting go before those that the change causes.
	e.queue.Wake(change)
	for _, r := range e.rules {
		if r.inShadow == change.InShadow {
			r.Concerns(&r.view, change, r.enqueue)
		}
	}
}

// scheduleExpiry has the moves looked at when the next of their deadlines passes.
func (e *Engine) scheduleExpiry() {
	next := e.moves.NextDeadline()
	if e.shadow != nil {
		next = cluster.Earliest(next, e.shadow.moves.NextDeadline())
	}
	e.queue.AddAt(rule.Key{Rule: expiryTask}, next)
}

// view is for the work that belongs to no one rule.
func (e *Engine) view() *rule.View {
	return &rule.View{State: e.state, Moves: &e.moves.Index, Now: e.clock.Now(), Schedulers: e.schedulers}
}
