// Package engine joins the state, the queue, the reactors and the guard. It
// decides serially, under one lock, and evicts concurrently, outside it.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/queue"
)

// Evictor carries out requests about pods.
type Evictor interface {
	Do(context.Context, evict.Request) evict.Reply
}

// Reporter is told what the engine does. It is called under the engine's lock,
// so it must not wait for anything.
type Reporter interface {
	Evicted(*cluster.Move)
	NotEvicted(*cluster.Move, evict.Reply)
	// Progressed is called for each change to a move whose request was accepted.
	Progressed(*cluster.Move, cluster.ChangeKind)
	// Parked is called when a move is first blocked, and when the reason changes.
	Parked(rule.Parked)
	BackedOff(guard.Notice)
	// Evacuating is called when a node is cleared, or other pods on it are blocked.
	Evacuating(node string, evacuation Evacuation)
}

// Config is what an Engine is made of.
type Config struct {
	guard.Config
	Schedulers placement.Schedulers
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
	gracePeriod  *int64
	balanceDelay time.Duration
	maxRequests  int
	evictor      Evictor
	reporter     Reporter
	rules        []*activeRule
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
	guard *guard.Guard
	// brokenOff has the pods that each unfinished decision has checked.
	brokenOff   map[rule.Key]sets.Set[*cluster.Pod]
	unrefined   []refinement
	evacuations map[string]*evacuation
	// recalled are the changes to moves from before the engine began to act.
	recalled []cluster.Change
	began    time.Time
	// acting is false on a standby, which queues nothing.
	acting bool
	// calls are the moves whose request has no reply yet.
	calls sets.Set[*cluster.Move]
	// inherited are surges that another Reflex began. restored are those that have
	// been undone, until the watch shows it.
	inherited, restored sets.Set[*cluster.Move]
	// drawnOn has the IDs of the workloads and PDBs that a single pass has
	// moved or used. It is nil in a lasting run.
	drawnOn sets.Set[string]
}

// activeRule is a rule of the policy, with its profile.
type activeRule struct {
	rule.Reactor
	index             int
	strategy, profile string
	point             policy.Point
	lane              rule.Lane
	// quiet, unless 0, has the rule's keys merged.
	quiet time.Duration
	// enqueue is what Concerns calls.
	enqueue func(rule.Subject)
	evictor *policy.Evictor
	view    rule.View
}

// New returns an engine with an empty state.
func New(config Config) *Engine {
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
		guard:        guard.New(config.Config),
		gracePeriod:  config.Policy.GracePeriodSeconds,
		unsaved:      make(chan struct{}, 1),
		starved:      make(chan struct{}, 1),
		evacuations:  map[string]*evacuation{},
		calls:        sets.New[*cluster.Move](),
		inherited:    sets.New[*cluster.Move](),
		restored:     sets.New[*cluster.Move](),
	}
	for i := range config.Policy.Profiles {
		e.addRules(&config.Policy.Profiles[i], config.Policy.NodeSelector)
	}
	var restartHistory time.Duration
	for _, r := range e.rules {
		if counter, ok := r.Reactor.(rule.RestartCounter); ok {
			restartHistory = max(restartHistory, counter.RestartWindow())
		}
	}
	e.state = cluster.NewState(config.Clock, restartHistory)
	for _, r := range e.rules {
		r.view.State = e.state
	}
	return e
}

func (e *Engine) addRules(profile *policy.Profile, scope labels.Selector) {
	for _, enabled := range profile.Rules {
		for _, reactor := range reactorsOf(enabled.Args) {
			r := &activeRule{
				Reactor: reactor, index: len(e.rules), point: enabled.Point,
				strategy: enabled.Name, profile: profile.Name, evictor: &profile.Evictor,
			}
			r.view = rule.View{Scope: scope, Order: profile.Evictor.Order, Schedulers: e.schedulers, RuleID: fmt.Sprintf("%d/%s", r.index, r.strategy)}
			if chooser, ok := reactor.(rule.LaneChooser); ok {
				r.lane = chooser.Lane()
			} else if r.point == policy.Balance {
				r.lane = rule.Routine
			}
			if _, packs := reactor.(rule.Packer); packs {
				r.view.Schedulers = e.schedulers.Packing()
			}
			// Measured load comes at the pace of its polls already.
			if _, polled := reactor.(rule.LoadReader); r.point == policy.Balance && !polled {
				r.quiet = e.balanceDelay
			}
			r.enqueue = func(subject rule.Subject) { e.enqueue(r, subject) }
			e.rules = append(e.rules, r)
		}
	}
}

func (e *Engine) enqueue(r *activeRule, subject rule.Subject) {
	switch key := (rule.Key{Rule: r.index, Subject: subject}); {
	case r.quiet > 0:
		e.queue.Merge(key, r.quiet)
	case subject == rule.Everything:
		e.queue.Add(key, rule.Routine)
	default:
		e.queue.Add(key, r.lane)
	}
}

func reactorsOf(args policy.Args) []rule.Reactor {
	if compound, ok := args.(rule.Compound); ok {
		return compound.Reactors()
	}
	return []rule.Reactor{args.(rule.Reactor)}
}

// Gauge is the measured load that one rule needs to have polled.
type Gauge struct {
	Name, Profile string
	rule.LoadQuery
}

// Gauges lists what the policy's rules need polled.
func (e *Engine) Gauges() []Gauge {
	var gauges []Gauge
	for _, r := range e.rules {
		if reader, ok := r.Reactor.(rule.LoadReader); ok {
			gauges = append(gauges, Gauge{Name: r.view.RuleID, Profile: r.profile, LoadQuery: reader.LoadQuery()})
		}
	}
	return gauges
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
		// What happens to a recalled move is still to be judged.
		e.recalled = append(e.recalled, slices.DeleteFunc(e.state.TakeChanges(), func(c cluster.Change) bool { return c.Move == nil })...)
		return
	}
	for changes := e.state.TakeChanges(); len(changes) > 0; changes = e.state.TakeChanges() {
		now := e.clock.Now()
		for _, r := range e.rules {
			r.view.Now = now
		}
		for _, change := range changes {
			e.dispatchOne(change)
		}
		e.queue.AddAt(rule.Key{Rule: expiryTask}, e.state.NextDeadline())
	}
	for _, notice := range e.guard.TakeNotices() {
		e.reporter.BackedOff(notice)
		signal(e.unsaved)
	}
}

func (e *Engine) dispatchOne(change cluster.Change) {
	e.guard.Observe(change)
	e.follow(change)
	// Moves that have been waiting go before those that the change causes.
	e.queue.Wake(change)
	for _, r := range e.rules {
		r.Concerns(&r.view, change, r.enqueue)
	}
	e.watchReservations(change)
	e.watchEvacuations(change)
}

// view is for the work that belongs to no one rule.
func (e *Engine) view() *rule.View {
	return &rule.View{State: e.state, Now: e.clock.Now(), Schedulers: e.schedulers}
}
