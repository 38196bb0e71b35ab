package guard

import (
	"cmp"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/memory"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// limit is one of the policy's maxNoOfPodsToEvict limits.
type limit struct {
	arg   string
	scope memory.Scope
	label rule.LimitScope
	max   int
}

func limitsOf(l policy.Limits) (limits []limit) {
	add := func(arg string, scope memory.Scope, label rule.LimitScope, value *uint) {
		if value != nil {
			limits = append(limits, limit{arg, scope, label, int(min(*value, memory.Everything))})
		}
	}
	add("maxNoOfPodsToEvictTotal", memory.Total, rule.InTotal, l.Total)
	add("maxNoOfPodsToEvictPerNode", memory.Node, rule.PerNode, l.PerNode)
	add("maxNoOfPodsToEvictPerNamespace", memory.Namespace, rule.PerNamespace, l.PerNamespace)
	return limits
}

var limitScopes = []memory.Scope{memory.Total, memory.Node, memory.Namespace, memory.Workload}

func accountOf(scope memory.Scope, pod *cluster.Pod) account {
	switch scope {
	case memory.Total:
		return account{scope: scope}
	case memory.Node:
		return account{scope, pod.Node}
	case memory.Namespace:
		return account{scope, pod.Namespace}
	default:
		return account{scope, pod.Subject().ID}
	}
}

func (r *review) withinLimits() *rule.Block {
	for _, l := range r.limits {
		account := accountOf(l.scope, r.Pod)
		spent, drops := r.ledger.spent(account, r.window, r.view.Now)
		if spent+r.stillInBackground(account) >= l.max {
			block := rule.Blocked(rule.Limit, "%s of %d is reached", l.arg, l.max).UntilTime(drops)
			block.Limit = l.label
			return block.UntilAny(moves.Cancelled|moves.VictimEvicted, func(change cluster.Change) bool {
				return change.Is(moves.Cancelled) || change.Pod.Marks.RequestOnly
			})
		}
	}
	return nil
}

func ruleNodeAccount(move *moves.Move) account {
	return account{memory.RuleNode, move.Why.Strategy + "/" + move.Victim.Node}
}

func (r *review) withinNodeLimit() *rule.Block {
	if r.NodeLimit == nil {
		return nil
	}
	spent, drops := r.ledger.spent(ruleNodeAccount(r.move), r.window, r.view.Now)
	if int64(spent) < int64(*r.NodeLimit) {
		return nil
	}
	return rule.Blocked(rule.RateLimited, "evictionLimits.node of %d is reached", *r.NodeLimit).UntilTime(drops).UntilAny(moves.Cancelled, nil)
}

// stillInBackground counts the background evictions that the window does not.
// They hold their place in the limits for as long as they last.
func (r *review) stillInBackground(a account) (count int) {
	for _, move := range r.view.Moves.All() {
		charged := move.Ours() && move.Started.Add(r.window).After(r.view.Now)
		if move.Method == moves.Background && move.VictimRunsOn() && !charged && accountOf(a.scope, move.Victim) == a {
			count++
		}
	}
	return count
}

func (r *review) withinLimiters() *rule.Block {
	budgets := &r.evictor.Budgets
	block := r.limiter(budgets.Namespace, memory.Namespace, math.MaxInt32)
	if r.move.ExpectsReplacement {
		block = cmp.Or(block, r.limiter(budgets.Workload, memory.Workload, r.view.Moves.Replicas(r.workload)))
		if block != nil {
			r.untilWorkloadChanges(block)
		}
	}
	return block
}

func (r *review) limiter(l policy.Limiter, scope memory.Scope, replicas int) *rule.Block {
	if !l.On() {
		return nil
	}
	allows := func(most int, window time.Duration) *rule.Block {
		spent, drops := r.ledger.spent(accountOf(scope, r.Pod), window, r.view.Now)
		if spent < most {
			return nil
		}
		return rule.Blocked(rule.RateLimited, "objectLimiters.%s allows %d in %v", scope, most, window).UntilTime(drops).UntilAny(moves.Cancelled, nil)
	}
	most := l.Max.Of(replicas)
	if l.Burst == 0 || l.Burst >= most {
		return allows(most, l.Window)
	}
	return cmp.Or(allows(most, l.Window), allows(l.Burst, l.Window/time.Duration(most)*time.Duration(l.Burst)))
}

func (r *review) withinRate() *rule.Block {
	bucket := r.buckets[r.evictor]
	if bucket == nil {
		return nil
	}
	seconds := min((1-bucket.TokensAt(r.view.Now))/float64(bucket.Limit()), lastBackOff.Seconds())
	wait := time.Duration(max(seconds, 0) * float64(time.Second)).Round(time.Microsecond)
	if wait == 0 {
		return nil
	}
	return rule.Blocked(rule.Throttled, "evictQPS is %g", bucket.Limit()).UntilTime(r.view.Now.Add(wait))
}

// bucketFor takes a former bucket of the same rate, if there is one.
func bucketFor(budgets *policy.Budgets, former *[]*rate.Limiter) *rate.Limiter {
	if budgets.QPS == 0 {
		return nil
	}
	for i, bucket := range *former {
		if bucket != nil && bucket.Limit() == rate.Limit(budgets.QPS) && bucket.Burst() == budgets.Burst {
			(*former)[i] = nil
			return bucket
		}
	}
	return rate.NewLimiter(rate.Limit(budgets.QPS), budgets.Burst)
}

// spend charges a move that has passed every check.
func (r *review) spend() {
	for _, scope := range limitScopes {
		r.ledger.charge(accountOf(scope, r.Pod), r.view.Now)
	}
	if bucket := r.buckets[r.evictor]; bucket != nil {
		bucket.ReserveN(r.view.Now, 1)
	}
	if r.NodeLimit != nil {
		r.ledger.charge(ruleNodeAccount(r.move), r.view.Now)
	}
	if r.churns() {
		r.ledger.charge(accountOf(memory.Churn, r.Pod), r.view.Now)
	}
	r.credit.spent++
}

func (g *Guard) refund(move *moves.Move) {
	g.ledger.refund(ruleNodeAccount(move), move.Started)
	for _, scope := range append(limitScopes, memory.Churn) {
		g.ledger.refund(accountOf(scope, move.Victim), move.Started)
	}
}
