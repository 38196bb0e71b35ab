package reactors

import (
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/replacement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// patience is how long a node that is being emptied waits for a workload to recover.
const patience = 10 * time.Minute

// recovering are the reasons that are waited for while patience lasts.
var recovering = []rule.Reason{
	rule.DisruptionBudget, rule.TooFewReady, rule.NoReplacement, rule.ReplacementsStuck, rule.Syncing, rule.Stale, rule.Throttled,
}

// isPatientWith reports whether the node may keep its hard taint while nothing moves.
func (p *packing) isPatientWith(emptying *cluster.Node) bool {
	until := p.view.Holds[emptying.Name].Since.Add(patience)
	if !until.After(p.view.Now) {
		return false
	}
	p.lookAgainAt(until)
	return true
}

// current returns the node whose turn it is, or nil. One that only waits for its last pods
// to go has had its turn, so that a long grace period holds no other donor up.
func (p *packing) current() *cluster.Node {
	for _, node := range p.withRole(cluster.Emptying) {
		if len(p.tenants(node)) > 0 || p.remainingPod(node) == nil || p.awaitedMove(node) != nil || p.stalledMove(node) != nil {
			return node
		}
	}
	return nil
}

// remainingPod returns a pod that keeps the node from being empty, or nil. A pod that is
// terminating, or that runs on beside its replacement, does. A dry run's victim does not.
func (p *packing) remainingPod(node *cluster.Node) *cluster.Pod {
	for _, pod := range node.Pods {
		rehearsed := p.view.Moves.Of(pod) != nil && p.view.Moves.Of(pod).Phase() == moves.DryRun
		if !pod.Assumed && !pod.Finished() && !pod.Fixture() && !rehearsed {
			return pod
		}
	}
	return nil
}

// awaitLastPods says which pod is waited for, so that a single pass lasts until it is gone.
func (p *packing) awaitLastPods() {
	for _, node := range p.withRole(cluster.Emptying) {
		if pod := p.remainingPod(node); pod != nil {
			p.wait = rule.Blocked(rule.Concurrency, "pod %s has yet to leave node %s", pod.Key, node.Name)
			return
		}
	}
}

// letGo makes a donor an ordinary node again. It reports false to a caller that only looks.
func (p *packing) letGo(node *cluster.Node) bool {
	p.give(node, cluster.Sparse)
	return p.role(node) == cluster.Sparse
}

// empty moves the node's next pod, and reports whether another step may follow at once. Each pod
// is bound before the next goes, so that the scheduler sees them in the order of the proof.
func (p *packing) empty(node *cluster.Node) bool {
	if p.stalledMove(node) != nil {
		return p.letGo(node)
	}
	p.wait = p.awaited(node)
	if p.wait != nil {
		return false
	}
	pods := p.tenants(node)
	if len(pods) == 0 {
		p.give(node, cluster.Emptied)
		return p.role(node) == cluster.Emptied
	}

	patient := p.isPatientWith(node)
	excused := func(block *rule.Block) bool { return patient && slices.Contains(recovering, block.Reason) }
	if p.mayMove(pods, excused) != nil {
		return p.letGo(node)
	}
	full, badLanding := p.land(node, p.role)
	if badLanding != nil {
		if patient && p.waitOut(badLanding) {
			return false
		}
		return p.letGo(node)
	}
	p.steerAwayFrom(full, replacement.Pod(p.view.State, pods[0]))
	p.wait = p.awaited(node)
	if p.wait != nil {
		return false
	}

	p.propose(p.move(pods[0], p.role))
	if !pods[0].Leaving() {
		return false
	}
	p.wait = p.awaited(node)
	return p.wait == nil
}

// steerAwayFrom taints the full nodes, and frees those that have room for the next pod.
func (p *packing) steerAwayFrom(full []*cluster.Node, next *cluster.Pod) {
	for _, node := range p.view.Nodes() {
		if slices.Contains(full, node) {
			p.give(node, cluster.Full)
		} else if p.role(node) == cluster.Full && p.receives(node, next) {
			p.give(node, 0)
		}
	}
}

// awaited returns what has to happen before the node's next pod may move, if anything.
func (p *packing) awaited(emptying *cluster.Node) *rule.Block {
	if block := p.awaitedMove(emptying); block != nil {
		return block
	}
	for _, node := range p.view.Nodes() {
		if p.steers() && node.Roles()&p.role(node) != p.role(node)&^cluster.Sparse {
			return rule.Blocked(rule.Steering, "node %s is about to be tainted", node.Name)
		}
	}
	return nil
}

func (p *packing) awaitedMove(emptying *cluster.Node) *rule.Block {
	for _, pod := range emptying.Pods {
		if move := p.view.Moves.Of(pod); move != nil && move.Phase() == moves.Requested {
			return rule.Blocked(rule.Concurrency, "the eviction of pod %s awaits its reply", pod.Key)
		}
	}
	for _, move := range p.view.Moves.All() {
		if move.From == emptying.Name && unbound(move) && !p.stalled(move) {
			return rule.Blocked(rule.Concurrency, "the replacement of pod %s is not bound yet", move.Victim.Key)
		}
	}
	return nil
}

func unbound(move *moves.Move) bool {
	return move.ExpectsReplacement && move.Arrived() == nil && move.Phase() != moves.DryRun
}

// stalled reports whether a move has taken too long to wait for. One with no timeout gets patience.
func (p *packing) stalled(move *moves.Move) bool {
	if move.Timeout > 0 {
		return move.Overdue()
	}
	until := move.Started.Add(patience)
	if !until.After(p.view.Now) {
		return true
	}
	p.lookAgainAt(until)
	return false
}

// stalledMove returns an optional move from the node whose replacement may never be bound, or
// nil. The node stays open for that replacement.
func (p *packing) stalledMove(node *cluster.Node) *moves.Move {
	for _, move := range p.view.Moves.All() {
		if move.Optional && unbound(move) && move.From == node.Name && p.stalled(move) {
			return move
		}
	}
	return nil
}
