package guard

import (
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// ledger counts evictions in a sliding window.
type ledger struct {
	limits policy.Limits
	window time.Duration
	// charges are oldest first, and so is each account's part of them.
	charges  []*charge
	accounts map[account][]*charge
}

type account struct {
	scope rule.LimitScope
	name  string
}

type charge struct {
	move    *cluster.Move
	expires time.Time
}

func newLedger(limits policy.Limits, window time.Duration) ledger {
	return ledger{limits: limits, window: window, accounts: map[account][]*charge{}}
}

func accountsOf(pod *cluster.Pod) [3]account {
	return [3]account{{rule.InTotal, ""}, {rule.PerNode, pod.Node}, {rule.PerNamespace, pod.Namespace}}
}

func (l *ledger) limit(scope rule.LimitScope) (arg string, limit *uint) {
	switch scope {
	case rule.PerNode:
		return "maxNoOfPodsToEvictPerNode", l.limits.PerNode
	case rule.PerNamespace:
		return "maxNoOfPodsToEvictPerNamespace", l.limits.PerNamespace
	default:
		return "maxNoOfPodsToEvictTotal", l.limits.Total
	}
}

func (r *review) withinLimits() *rule.Block {
	l := &r.limits
	for len(l.charges) > 0 && !l.charges[0].expires.After(r.view.Now) {
		l.refund(l.charges[0].move)
	}
	for _, account := range accountsOf(r.Pod) {
		arg, limit := l.limit(account.scope)
		charges := l.accounts[account]
		if limit == nil || uint(len(charges)) < *limit {
			continue
		}
		block := rule.Blocked(rule.Limit, "%s of %d is reached", arg, *limit).UntilAny(cluster.MoveCancelled, nil)
		block.Limit = account.scope
		if len(charges) > 0 {
			block.UntilTime(charges[0].expires)
		}
		return block
	}
	return nil
}

func (l *ledger) spend(move *cluster.Move, now time.Time) {
	if !l.limits.Any() {
		return
	}
	c := &charge{move: move, expires: now.Add(l.window)}
	l.charges = append(l.charges, c)
	for _, account := range accountsOf(move.Victim) {
		l.accounts[account] = append(l.accounts[account], c)
	}
}

func (l *ledger) refund(move *cluster.Move) {
	forMove := func(c *charge) bool { return c.move == move }
	l.charges = slices.DeleteFunc(l.charges, forMove)
	for _, account := range accountsOf(move.Victim) {
		if l.accounts[account] = slices.DeleteFunc(l.accounts[account], forMove); len(l.accounts[account]) == 0 {
			delete(l.accounts, account)
		}
	}
}
