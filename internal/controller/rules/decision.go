package rules

import (
	"cmp"
	"maps"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/controller"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/queue"
)

// Decision is one rule's answer about one subject, on its way to being carried out.
//
// An urgent decision is made and committed while the lock is held once. A routine one lets go of the
// lock: a balancer reacts on a snapshot, and each plan is committed by itself. So the cluster may have
// changed by the time that a plan's turn comes. The guard checks each plan against the live store, and
// missedChanges says whether the rule's own reasons may have lapsed.
type Decision struct {
	controller *Controller
	rule       *controller.Rule
	work       queue.Work
	askedAt    time.Time
	// snapshot is set from Begin until the first Commit, if the rule is a balancer.
	snapshot *guard.Snapshot
	// actions are those that have not been carried out yet.
	actions []rule.Action

	// parkedBefore marks the moves that earlier decisions parked.
	parkedBefore queue.Mark
	missed       missedChanges
	madeMove     bool
	// underWay is set once the decision has changed a node's role, or has parked a move that only waits its turn.
	underWay bool
	// askAgain is set if some action rested on a cluster that has changed since.
	askAgain bool
	// search is set if the rule was asked to try some of the pods that it passes over.
	search *search
	// passedOver is set if the rule has left pods untried.
	passedOver *rule.PassedOver
}

// Pace says how much one call of Commit does.
type Pace uint8

const (
	AllAtOnce Pace = iota
	// OnePlan stops after one plan, or after a short run of other actions.
	OnePlan
)

// longestRun is how many actions that are not plans the pace OnePlan allows.
const longestRun = 64

// Progress says what is to become of a decision after a call of Commit.
type Progress uint8

const (
	// Unfinished means that Commit is to be called again.
	Unfinished Progress = iota
	Finished
	// Outdated means that the remaining actions were dropped, and that the key has been queued again.
	Outdated
	// Backlogged means that too many requests await their replies. The work is to be begun again once
	// they have come, since its cause may be gone by then.
	Backlogged
)

// Begin starts a decision. It returns nil if there is nothing to decide.
func (c *Controller) Begin(work queue.Work) *Decision {
	r := c.byID[work.Rule]
	if r == nil || work.Early {
		return nil // the key is of a former policy, or its burst of changes goes on
	}
	if until := c.restingUntil[work.Key]; until.After(r.View.Now) {
		c.env.Queue.AddByIn(work.Key, work.Lane, until)
		return nil
	}
	if c.stillAwaitsWindow(r, work.Key) {
		return nil
	}
	d := &Decision{
		controller:   c,
		rule:         r,
		work:         work,
		askedAt:      r.View.Now,
		parkedBefore: c.env.Queue.Mark(),
		missed:       missedChanges{rule: r},
	}
	if r.Balancer {
		d.snapshot = r.World.Guard.Snapshot(r.Rule)
		d.snapshot.View.Search = c.searches.beginTurn(work.Key, d.askedAt)
		if d.snapshot.View.Search.Tries > 0 {
			d.search = c.searches.byKey[work.Key]
		}
		c.unfinished = d
	} else {
		d.actions = r.Reactor.React(r.View, work.Subject)
	}
	return d
}

// stillAwaitsWindow reports whether a workload may stay parked without a new decision. Each move that ends wakes
// all the workloads that wait for the slow start, and the first of them takes the room. The rest are woken again.
func (c *Controller) stillAwaitsWindow(r *controller.Rule, key rule.Key) bool {
	return r.Balancer && key.Group != "" && c.env.Queue.HoldsOnly(key, rule.SlowStart) && r.World.Guard.WindowIsFull(r.View.Now)
}

// OnSnapshot reports whether ReactOnSnapshot has to be called before Commit.
func (d *Decision) OnSnapshot() bool { return d.snapshot != nil }

// ReactOnSnapshot asks a balancer. It is the one method that is called without the engine's lock.
func (d *Decision) ReactOnSnapshot() {
	d.actions = d.rule.Reactor.React(d.snapshot.View, d.work.Subject)
}

// Suspend stops listening for missed changes, and closes the snapshot. Commit begins with that, and a
// decision that will not be committed has to end with it.
func (d *Decision) Suspend() {
	if d.snapshot != nil {
		d.snapshot.Close()
		d.snapshot = nil
	}
	if d.controller.unfinished == d {
		d.controller.unfinished = nil
	}
}

// Commit carries out some or all of the remaining actions.
func (d *Decision) Commit(pace Pace) Progress {
	c := d.controller
	d.Suspend() // the decision has not missed its own changes
	if c.byID[d.rule.ID] != d.rule {
		return Finished // the policy has been reloaded, and the sweep that follows asks again
	}

	if d.search != nil {
		d.dropWithdrawnPlans()
	}
	progress := d.applyActions(pace)
	if progress == Finished {
		c.env.Queue.UnparkUpTo(d.work.Key, d.parkedBefore)
		c.DrainStatus.ObserveDecision(d.rule, d.work.Node)
		d.restIfFutile()
		d.continueSearch()
	}
	if progress == Outdated || progress == Finished && d.askAgain {
		d.requeue()
	}
	c.Dispatch()
	if progress == Unfinished {
		c.unfinished = d
	}
	return progress
}

const (
	// A balancer that has searched for longSearch or more, and in vain, rests restFactor times as long.
	longSearch  = 50 * time.Millisecond
	restFactor  = 20
	longestRest = time.Minute
)

// restIfFutile keeps a busy cluster from setting off one costly search after another.
func (d *Decision) restIfFutile() {
	now := d.rule.View.Now
	took := now.Sub(d.askedAt)
	if !d.rule.Balancer || d.madeMove || d.underWay || d.search != nil || took < longSearch {
		return
	}
	resting := d.controller.restingUntil
	maps.DeleteFunc(resting, func(_ rule.Key, until time.Time) bool { return !until.After(now) })
	resting[d.work.Key] = now.Add(min(restFactor*took, longestRest))
}

// retryPause keeps a balancer that is outrun by changes from using a whole core.
const retryPause = time.Second

func (d *Decision) requeue() {
	if d.rule.Balancer {
		d.controller.env.Queue.Merge(d.work.Key, cmp.Or(d.rule.Quiet, retryPause))
	} else {
		d.controller.env.Queue.Add(d.work.Key, d.work.Lane)
	}
}

func (d *Decision) applyActions(pace Pace) Progress {
	budget := longestRun
	for ; len(d.actions) > 0; d.actions = d.actions[1:] {
		if pace == OnePlan && budget == 0 {
			return Unfinished
		}
		budget--
		switch action := d.actions[0].(type) {
		case rule.Plan:
			if d.madeMove && d.controller.Mover.Backlogged() {
				return Backlogged
			}
			asAssumed := d.applyPlan(action)
			if !asAssumed {
				return Outdated
			}
			budget = 0
		case rule.Wait:
			d.applyWait(action)
		case rule.Revisit:
			d.askAgain = d.askAgain || d.hasPassed(action.At)
			d.controller.revisit(d.rule, action)
		case rule.AssignNode:
			d.controller.NodeTaints.Assign(d.rule, action)
			d.underWay = true
		case rule.PassedOver:
			d.passedOver = &action
		}
	}
	return Finished
}

// applyPlan has the guard check a plan, and then starts its moves or parks it. It reports whether the
// later actions still hold.
func (d *Decision) applyPlan(plan rule.Plan) (asAssumed bool) {
	c, r := d.controller, d.rule
	causeMayHaveLapsed := false
	since := d.work.Added
	for _, step := range plan.Steps {
		c.Mover.CatchSuspect(r, step)
		causeMayHaveLapsed = causeMayHaveLapsed || d.missed.undermine(step) || d.hasPassed(step.Timing.Expires)
		if parked := c.env.Queue.Find(d.work.Key, step.Pod); parked != nil {
			since = parked.Why.Since
		}
	}

	if plan.Block != nil && plan.Block.Portable && !causeMayHaveLapsed && !d.missed.wake(plan.Block) {
		// Nothing that the block waits for has happened since the draft found it, and no pod moves on its word.
		d.parkAsDrafted(plan.Steps[0], plan.Block)
		return true
	}

	verdict := r.World.Guard.Check(r.View, r.Rule, plan, since)
	if verdict.Allowed() && causeMayHaveLapsed {
		return false
	}
	for _, move := range r.World.Guard.Commit(r.View, verdict) {
		c.Mover.Start(move)
		d.madeMove = true
	}
	if verdict.Block != nil {
		step := verdict.BlockedStep
		d.askAgain = d.askAgain || causeMayHaveLapsed || d.missed.include(step.Timing.LapsesOn)
		d.park(step.Cause, verdict.Block, step)
	}

	d.askAgain = d.askAgain || d.outlived(plan.Block, verdict.Block)

	switch plan.Assumed {
	case rule.AssumedAllowed:
		return verdict.Allowed()
	case rule.AssumedBlocked:
		return !verdict.Allowed()
	default:
		return true
	}
}

// outlived reports whether a draft's block has since given way to another, or to none. The rule may have passed over
// other pods because of it, and nothing that is parked would wake it for those.
func (d *Decision) outlived(drafted, live *rule.Block) bool {
	if drafted == nil || live != nil && live.Reason == drafted.Reason {
		return false
	}
	return d.missed.kinds != 0 || d.hasPassed(drafted.Deadline)
}

func (d *Decision) parkAsDrafted(step *rule.Step, block *rule.Block) {
	if pod := d.rule.View.PodByID(step.Pod.ID()); pod != nil && !pod.Leaving() {
		d.park(step.Cause, block, step)
	}
}

func (d *Decision) applyWait(wait rule.Wait) {
	block := wait.Block.Clone()
	if wait.WakeIf != nil {
		view := d.rule.View
		block.UntilAny(wait.WakeOn, func(change cluster.Change) bool { return wait.WakeIf(view, change) })
	}
	d.askAgain = d.askAgain || d.missed.wake(block)
	d.park(wait.Cause, block, nil)
}

// park takes no step for a subject that waits as a whole.
func (d *Decision) park(cause string, block *rule.Block, step *rule.Step) {
	r, env := d.rule, d.controller.env
	if d.search != nil {
		awaited := d.search.awaited
		block = block.Clone().Eventually(awaited.kinds)
		// A deadline that has passed would wake the move at once, again and again. The search's next round sees to it.
		if awaited.deadline.After(d.askedAt) {
			block.UntilTime(awaited.deadline)
		}
	}
	parked := rule.Parked{
		Retry:    d.work.Key,
		Lane:     r.Lane,
		Quiet:    r.Quiet,
		InShadow: r.InShadow,
		Why:      r.Why(cause, d.work.Added),
		Block:    block,
	}
	if step != nil {
		parked.Pod = r.View.PodByID(step.Pod.ID())
		parked.Rank = r.Order.Rank(parked.Pod)
		parked.Advice = step.Eviction.Advice
		// A balancer picks among a subject's pods, so it always has to look at them all.
		if !r.Balancer {
			parked.Retry.Pod = parked.Pod.Key
		}
	}
	d.underWay = d.underWay || block.Reason.Is(rule.AwaitsTurn|rule.FollowsOwnMoves)
	if block.Reason == rule.Unrecorded {
		env.AwaitingSave.Raise()
	}
	if block.Reason == rule.HandingOver {
		d.controller.HandOver()
	}
	d.askAgain = d.askAgain || d.hasPassed(block.Deadline)
	env.ReportParked(env.Queue.ParkMore(d.work.Key, []rule.Parked{parked}))
}

// hasPassed reports whether a deadline has passed since the rule was asked. The zero time is no deadline.
func (d *Decision) hasPassed(deadline time.Time) bool {
	return deadline.After(d.askedAt) && !deadline.After(d.rule.View.Now)
}
