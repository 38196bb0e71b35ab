package reactors

import (
	"cmp"
	"math"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/replacement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

const (
	// mostEffort bounds a choice of donors, in looks at a node. The rest wait for the next.
	mostEffort = 1 << 20
	// hurriedEffort takes its place while a change is waiting.
	hurriedEffort = 1 << 14
	// mostFull bounds the nodes that are tainted for the sake of one pod.
	mostFull = 32
)

func (p *packing) spent(effort int) bool {
	return p.effort > effort || p.effort > hurriedEffort && p.view.Guard.Hurried()
}

// tenants returns a node's in the order in which they move: the largest first, while there
// is most room.
func (p *packing) tenants(node *cluster.Node) []*cluster.Pod {
	pods := slices.DeleteFunc(slices.Clone(node.Pods), func(pod *cluster.Pod) bool { return pod.Assumed || !pod.Tenant() })
	size := func(pod *cluster.Pod) float64 { return p.utilization(loadOf(node).with(pod, 1)) }
	slices.SortFunc(pods, func(a, b *cluster.Pod) int { return cmp.Or(cmp.Compare(size(b), size(a)), cmp.Compare(a.Key, b.Key)) })
	return pods
}

// coarsestFirst sorts donors by their largest pod. A scheduler that spreads leaves a small
// gap on every node, so the last donors had better have small pods.
func (p *packing) coarsestFirst(donors []*cluster.Node) {
	largest := make(map[*cluster.Node]float64, len(donors))
	for _, node := range donors {
		if pods := p.tenants(node); len(pods) > 0 {
			largest[node] = math.Round(p.utilization(loadOf(node).with(pods[0], 1)) - p.utilization(loadOf(node)))
		}
	}
	slices.SortStableFunc(donors, func(a, b *cluster.Node) int { return cmp.Compare(largest[b], largest[a]) })
}

// mayMove returns the first block on any of the pods that is not excused.
func (p *packing) mayMove(pods []*cluster.Pod, excused func(*rule.Block) bool) *rule.Block {
	for _, pod := range pods {
		if block := p.view.Guard.Probe(&rule.Proposal{Pod: pod, Optional: true}); block != nil && (excused == nil || !excused(block)) {
			p.lookAgainAt(block.Deadline)
			return rule.Blocked(block.Reason, "pod %s cannot move: %s", pod.Key, block.Detail)
		}
	}
	return nil
}

// rehearse proves that a node can be emptied now.
func (p *packing) rehearse(node *cluster.Node, roleOf func(*cluster.Node) cluster.Role) *rule.Block {
	if block := p.mayMove(p.tenants(node), nil); block != nil {
		return block
	}
	_, block := p.land(node, roleOf)
	return block
}

// whatIf collects changes to the state that must be taken back.
type whatIf []func()

func (w *whatIf) undoTo(length int) {
	for _, undo := range slices.Backward((*w)[length:]) {
		undo()
	}
	*w = (*w)[:length]
}

func (p *packing) supposeMove(pod *cluster.Pod, to *cluster.Node) (undo func()) {
	return p.view.SupposeMove(pod, replacement.Pod(p.view.State, pod), to)
}

// land plays the scheduler for each of a node's pods. It returns the nodes from which the
// first has to be kept away.
func (p *packing) land(from *cluster.Node, roleOf func(*cluster.Node) cluster.Role) (full []*cluster.Node, block *rule.Block) {
	var changes whatIf
	defer changes.undoTo(0)
	if p.steers() {
		for _, node := range p.view.Nodes() {
			role := roleOf(node) & vacated
			if node == from {
				role = cluster.Emptying
			}
			if role != node.Roles()&^cluster.Hot {
				changes = append(changes, p.view.SupposeRole(node, role))
			}
		}
	}
	for i, pod := range p.tenants(from) {
		to, avoided, block := p.landOne(pod, roleOf)
		if block != nil {
			return nil, block
		}
		changes = append(changes, p.supposeMove(pod, to))
		if i == 0 {
			full = avoided
		}
	}
	return full, nil
}

// landOne taints the nodes that would not do, until all that the scheduler might pick would.
func (p *packing) landOne(pod *cluster.Pod, roleOf func(*cluster.Node) cluster.Role) (to *cluster.Node, full []*cluster.Node, block *rule.Block) {
	var changes whatIf
	defer changes.undoTo(0)
	move := p.move(pod, roleOf)
	suits := p.view.Guard.Suits(move)
	for {
		p.effort += len(p.view.Nodes())
		query := p.view.Ask(pod)
		landing := query.Landing()
		if len(landing) == 0 {
			return nil, nil, rule.Blocked(rule.NoRoom, "pod %s fits on no other node", pod.Key)
		}
		wrong := slices.DeleteFunc(slices.Clone(landing), suits)
		if len(wrong) == 0 {
			to, misfits := query.First(landing, query.Fit)
			if to == nil {
				return nil, nil, p.contested(pod, misfits)
			}
			return to, full, nil
		}
		for _, node := range wrong {
			if !p.steers() || !p.covers(node) || node.Roles()&^cluster.Hot != 0 || len(full) == mostFull {
				return nil, nil, p.badLanding(move, node)
			}
			full, changes = append(full, node), append(changes, p.view.SupposeRole(node, cluster.Full))
		}
	}
}

func (p *packing) badLanding(move *rule.Proposal, node *cluster.Node) *rule.Block {
	why := "would not help"
	if objection := move.Opposed(node); objection != nil {
		why = objection.One
	}
	block := rule.Blocked(rule.BadLanding, "the scheduler could put pod %s on %s, which %s", move.Pod.Key, node.Name, why)
	if !p.steers() {
		block.Detail += "; without steering that needs a scheduler that packs"
	}
	return block
}

// choose returns as many donors as have room on the other nodes, cheapest first. The first
// can be emptied now.
func (p *packing) choose() []*cluster.Node {
	candidates := p.candidates()
	donors := p.pack(candidates[max(slices.IndexFunc(candidates, func(node *cluster.Node) bool { return node.Name == p.from }), 0):])
	for len(donors) > 0 {
		chosen := make(map[*cluster.Node]cluster.Role, len(donors))
		for _, node := range donors {
			chosen[node] = cluster.Donor
		}
		_, block := p.land(donors[0], func(node *cluster.Node) cluster.Role { return cmp.Or(chosen[node], p.role(node)) })
		if block == nil {
			p.wait, p.untried = nil, ""
			return donors
		}
		// The dearest may stay, and so make room. Once it is alone the first is the obstacle.
		if len(donors) > 1 && p.rehearse(donors[0], p.role) == nil {
			if donors = donors[:len(donors)-1]; p.spent(mostEffort) {
				donors = donors[:1]
			}
			continue
		}
		p.passOver(donors[0], block)
		if donors = donors[1:]; len(donors) > 0 && p.spent(2*mostEffort) {
			p.untried = donors[0].Name
			break
		}
	}
	return nil
}

// chooseOnLater keeps nodes that cannot be emptied from using up the effort for those
// after them.
func (p *packing) chooseOnLater() {
	if p.untried != "" {
		p.propose(&rule.Proposal{Revisit: &rule.Revisit{Subject: rule.Subject{Group: rule.Everything.Group, Node: p.untried}, Merged: true}})
	}
}

// chooseOn only names donors. The look at everything that this sets off empties them.
func (p *packing) chooseOn() {
	if p.view.Holds[p.from].Role != cluster.Sparse || len(p.withRole(cluster.Donor)) > 0 || p.current() != nil {
		return
	}
	paused := p.yieldToPendingPods()
	if paused {
		return
	}
	for _, node := range p.choose() {
		p.give(node, cluster.Donor)
	}
}

// passOver keeps the reason for the cheapest node that cannot be emptied.
func (p *packing) passOver(node *cluster.Node, block *rule.Block) {
	if p.wait == nil || block.Reason == rule.Settling {
		p.wait = rule.Blocked(block.Reason, "node %s stays for now: %s", node.Name, block.Detail)
	}
}

func (p *packing) candidates() []*cluster.Node {
	p.wait = nil
	return slices.DeleteFunc(p.withRole(cluster.Sparse), func(node *cluster.Node) bool {
		block := p.ripe(node)
		if block != nil {
			p.lookAgainAt(block.Deadline)
			p.passOver(node, block)
		}
		return block != nil
	})
}

func (p *packing) ripe(node *cluster.Node) *rule.Block {
	if until := p.view.Holds[node.Name].Since.Add(p.SettleTime.Duration); until.After(p.view.Now) {
		return rule.Blocked(rule.Settling, "it has not been under the threshold for %v yet", p.SettleTime.Duration).UntilTime(until)
	}
	if move := p.stalledMove(node); move != nil {
		return rule.Blocked(rule.Stuck, "the replacement of its pod %s has not been bound", move.Victim.Key)
	}
	for _, pod := range node.Pods {
		switch until := tenureEnds(pod); {
		case pod.Assumed:
			return rule.Blocked(rule.Cooldown, "a pod is on its way there")
		case until.After(p.view.Now):
			return rule.Blocked(rule.Cooldown, "pod %s has only just been moved there", pod.Key).UntilTime(until)
		}
	}
	return nil
}

// pack finds room for the pods of one candidate after another, on the fullest nodes. A
// candidate that has been given a pod stays.
func (p *packing) pack(candidates []*cluster.Node) (donors []*cluster.Node) {
	if len(candidates) == 0 {
		return nil
	}
	receivers, spare := p.receivers(), p.staying()-int(p.MinNodes)
	var changes whatIf
	defer changes.undoTo(0)
	for _, node := range candidates {
		if p.spent(mostEffort) {
			p.untried = node.Name
			break
		}
		if node.Expecting() {
			continue
		}
		if block := scaleDownBlock(node, p.view.Now); block != nil {
			p.lookAgainAt(block.Deadline)
			p.passOver(node, block)
			continue
		}
		if len(donors) >= spare {
			p.passOver(node, rule.Blocked(rule.TooFewNodes, "minNodes is %d", p.MinNodes))
			break
		}
		before, pods := len(changes), p.tenants(node)
		p.effort += len(receivers)
		others := slices.DeleteFunc(slices.Clone(receivers), func(other *cluster.Node) bool { return other == node })
		block := p.mayMove(pods, nil)
		for i := 0; block == nil && i < len(pods); i++ {
			var to *cluster.Node
			to, block = p.room(pods[i], others)
			if block == nil {
				changes = append(changes, p.supposeMove(pods[i], to))
			}
		}
		if block != nil {
			changes.undoTo(before)
			p.passOver(node, block)
			continue
		}
		donors, receivers = append(donors, node), others
	}
	return donors
}

// receivers are the nodes that stay: those that could not be donors, and then the fullest.
func (p *packing) receivers() []*cluster.Node {
	staying := slices.DeleteFunc(slices.Clone(p.view.Nodes()), func(node *cluster.Node) bool { return p.role(node) != 0 })
	var removable []*cluster.Node
	for _, node := range slices.Backward(p.withRole(cluster.Sparse)) {
		if scaleDownBlock(node, p.view.Now) != nil {
			staying = append(staying, node)
		} else {
			removable = append(removable, node)
		}
	}
	return append(staying, removable...)
}

// room returns the first of the nodes that could take the pod, or why none could.
func (p *packing) room(pod *cluster.Pod, nodes []*cluster.Node) (*cluster.Node, *rule.Block) {
	move := p.move(pod, p.role)
	query, suits := p.view.Ask(pod), p.view.Guard.Suits(move)
	for _, node := range nodes {
		p.effort++
		if suits(node) && query.Fit(node).Fits() {
			return node, nil
		}
	}
	for _, node := range nodes {
		if objection := move.Opposed(node); objection != nil && move.Helps(node) && query.Fit(node).Fits() {
			return nil, rule.Blocked(rule.NoRoom, "pod %s has room on node %s, but that %s", pod.Key, node.Name, objection.One)
		}
	}
	return nil, rule.Blocked(rule.NoRoom, "no node that stays has room under the ceiling for pod %s", pod.Key)
}
