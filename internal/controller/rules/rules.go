// Package rules runs the policy's rules. It turns changes into their keys, and turns each key into a
// Decision, which asks the reactor and carries out what the guard allows.
package rules

import (
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/controller"
	"github.com/reflex-descheduler/reflex/internal/controller/drainstatus"
	"github.com/reflex-descheduler/reflex/internal/controller/mover"
	"github.com/reflex-descheduler/reflex/internal/controller/nodetaints"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Controller has one key for each rule and subject.
type Controller struct {
	env *controller.Env
	Collaborators

	byID map[cluster.RuleID]*controller.Rule
	// enqueuers has what KeysFor calls, for each of env.Rules. They are made once, as every change needs them.
	enqueuers []func(rule.Subject)
	// unfinished is the decision of the routine lane while it does not have the lock, or nil.
	unfinished *Decision
	// restingUntil has the keys whose last search was long and found nothing.
	restingUntil map[rule.Key]time.Time
	searches     searches
}

// Collaborators are those to which a decision hands its results.
type Collaborators struct {
	Mover       *mover.Controller
	NodeTaints  *nodetaints.Controller
	DrainStatus *drainstatus.Controller
	// HandOver is called when the move of the leader's own pod waits for a handover.
	HandOver func()
	// Dispatch passes the changes that a decision has made on to all controllers.
	Dispatch func()
}

// New returns a controller that has no rules until Reload.
func New(env *controller.Env, collaborators Collaborators) *Controller {
	return &Controller{env: env, Collaborators: collaborators}
}

// Reload takes over env.Rules. It drops the moves that the former rules had parked, and what they were deciding.
func (c *Controller) Reload() {
	c.byID = map[cluster.RuleID]*controller.Rule{}
	c.enqueuers = nil
	c.restingUntil = map[rule.Key]time.Time{}
	c.searches = searches{byKey: map[rule.Key]*search{}}
	for _, r := range c.env.Rules {
		c.byID[r.ID] = r
		c.enqueuers = append(c.enqueuers, func(subject rule.Subject) {
			c.enqueue(r, subject)
			if c.unfinished != nil && c.unfinished.rule == r {
				c.unfinished.missed.addSubject(subject)
			}
		})
	}
	c.env.Queue.Forget(func(key rule.Key) bool { return key.Controller == rule.RulesController })
}

// Observe wakes the moves that were waiting for the change, and asks each rule what else it affects.
func (c *Controller) Observe(change cluster.Change) {
	// Moves that have been waiting go before those that the change causes.
	c.env.Queue.Wake(change)
	for i, r := range c.env.Rules {
		if r.InShadow == change.InShadow {
			r.Reactor.KeysFor(r.View, change, c.enqueuers[i])
		}
	}
	c.searches.observe(change)
	if c.unfinished != nil {
		c.unfinished.missed.add(change)
	}
}

func (c *Controller) enqueue(r *controller.Rule, subject rule.Subject) {
	key := r.Key(subject)
	switch {
	case r.Quiet > 0:
		c.env.Queue.Merge(key, r.Quiet)
	case subject == rule.Everything:
		c.env.Queue.Add(key, rule.Routine)
	default:
		c.env.Queue.Add(key, r.Lane)
	}
}

func (c *Controller) revisit(r *controller.Rule, revisit rule.Revisit) {
	key := r.Key(revisit.Subject)
	switch {
	case !revisit.At.IsZero():
		c.env.Queue.AddByIn(key, r.Lane, revisit.At)
	case revisit.Merged:
		c.enqueue(r, revisit.Subject)
	case !revisit.UnlessParked || !c.env.Queue.Holds(key):
		c.env.Queue.Add(key, r.Lane)
	}
}
