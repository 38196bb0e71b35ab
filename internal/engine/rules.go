package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// activeRule is a rule of the policy, with its profile.
type activeRule struct {
	rule.Reactor
	// index is never used again, so the keys of a former policy match no rule.
	index             int
	strategy, profile string
	profileIndex      int
	point             policy.Point
	lane              rule.Lane
	// quiet, unless 0, has the rule's keys merged.
	quiet time.Duration
	// enqueue is what Concerns calls.
	enqueue func(rule.Subject)
	evictor *policy.Evictor
	view    rule.View
	moves   *moves.Tracker
	guard   *guard.Guard
	// inShadow says that view and guard are the shadow's.
	inShadow bool
}

// SetPolicy replaces the policy, and looks at everything again. Moves in flight, counts,
// back-offs and the roles of nodes carry over.
func (e *Engine) SetPolicy(p *policy.Policy, window time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.guard.SetPolicy(p, window)
	former := e.rules
	e.setRules(p, window)
	for _, r := range e.rules {
		if i := slices.IndexFunc(former, r.succeeds); i >= 0 {
			r.view.Holds = former[i].view.Holds
			former = slices.Delete(former, i, i+1)
		}
	}
	e.queue.Forget(func(key rule.Key) bool { return key.Rule >= 0 })
	clear(e.brokenOff)
	if e.acting {
		e.sweep()
		for node := range e.evacuations {
			e.queue.Add(evacuationKey(node), rule.Routine)
		}
	}
}

// SetMinor is for when the cluster's version is learned late.
func (e *Engine) SetMinor(minor uint) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.schedulers.Minor = minor
	for _, r := range e.rules {
		r.view.Schedulers.Minor = minor
	}
}

func (r *activeRule) succeeds(former *activeRule) bool {
	return r.profile == former.profile && r.strategy == former.strategy && r.view.RuleID == former.view.RuleID && r.evictor.DryRun == former.evictor.DryRun
}

func (e *Engine) setRules(p *policy.Policy, window time.Duration) {
	e.firstRule, e.rules, e.gracePeriod = e.firstRule+len(e.rules), nil, p.GracePeriodSeconds
	var restartHistory time.Duration
	for i := range p.Profiles {
		profile := &p.Profiles[i]
		for _, enabled := range profile.Rules {
			for _, reactor := range rule.ReactorsOf(enabled.Args) {
				r := e.newRule(reactor, enabled.Plugin, profile, both(p.NodeSelector, profile.NodeSelector))
				r.profileIndex = i
				e.rules = append(e.rules, r)
				if counter, ok := reactor.(rule.RestartCounter); ok {
					restartHistory = max(restartHistory, counter.RestartWindow())
				}
			}
		}
	}
	e.state.SetRestartHistory(restartHistory)
	e.guardConfig.Policy, e.guardConfig.Window = p, window
	e.placeRules(e.guardConfig)
}

func both(selector, other labels.Selector) labels.Selector {
	if other == nil {
		return selector
	}
	requirements, _ := other.Requirements()
	return selector.Add(requirements...)
}

func (e *Engine) newRule(reactor rule.Reactor, plugin policy.Plugin, profile *policy.Profile, scope labels.Selector) *activeRule {
	r := &activeRule{
		Reactor: reactor, index: e.firstRule + len(e.rules), point: plugin.Point, strategy: plugin.Name, profile: profile.Name, evictor: &profile.Evictor,
		view: rule.View{State: e.state, Scope: scope, Order: profile.Evictor.Order, Schedulers: e.schedulers, Holds: map[string]rule.Hold{}},
	}
	r.enqueue = func(subject rule.Subject) { e.enqueue(r, subject) }
	if r.point == policy.Balance {
		r.lane, r.quiet = rule.Routine, e.balanceDelay
	}
	if chooser, ok := reactor.(rule.LaneChooser); ok {
		r.lane = chooser.Lane()
	}
	if packer, ok := reactor.(rule.Packer); ok {
		if _, byScheduler := packer.PacksBelow(); byScheduler {
			r.view.Schedulers = e.schedulers.Packing()
		}
	}
	if rehearser, ok := reactor.(rule.Rehearser); ok && rehearser.Rehearses() {
		r.evictor = new(profile.Evictor)
		r.evictor.DryRun = true
	}
	r.view.Guard, r.view.SteeringDenied = ruleGuard{e, r}, !e.steering.deniedUntil.IsZero() && !e.rehearses(r)
	if reader, ok := reactor.(rule.LoadReader); ok {
		r.quiet = 0 // its polls set the pace
		r.view.RuleID = e.gaugeName(r, reader.LoadQuery())
	}
	return r
}

// rehearses reports whether the rule is in a dry run.
func (e *Engine) rehearses(r *activeRule) bool { return e.dryRun || r.evictor.DryRun }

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
