package engine

import (
	"maps"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Evacuation is how far a tainted node has been cleared. Like kubectl drain, it
// leaves DaemonSet and static pods out of account.
type Evacuation struct {
	// Leaving pods have been evicted, or asked to go, and are still there.
	Leaving int
	Blocked map[rule.Reason]int
}

// Remaining is 0 once the node is cleared.
func (v Evacuation) Remaining() int {
	remaining := v.Leaving
	for _, count := range v.Blocked {
		remaining += count
	}
	return remaining
}

// evacuationNews is the least time between two reports of what is blocked.
const evacuationNews = 10 * time.Second

type evacuation struct {
	Evacuation
	// told is what was last reported to be blocked, and toldAt when.
	told   map[rule.Reason]int
	toldAt time.Time
	// awaited says that the node's being cleared would be news.
	awaited bool
}

func evacuationKey(node string) rule.Key {
	return rule.Key{Rule: evacuationTask, Subject: rule.Subject{Node: node}}
}

func (e *Engine) watchEvacuations(change cluster.Change) {
	if e.evacuations[change.Node] != nil && change.Is(cluster.AnyPodChange|cluster.AnyNodeChange) {
		e.queue.Add(evacuationKey(change.Node), rule.Routine)
	}
}

// afterDeciding has a node's evacuation looked at, if the rule is one that
// empties nodes.
func (e *Engine) afterDeciding(r *activeRule, name string) {
	if _, emptying := r.emptying(e.state.Node(name)); emptying {
		e.queue.Add(evacuationKey(name), rule.Routine)
	}
}

func (r *activeRule) emptying(node *cluster.Node) (since time.Time, emptying bool) {
	if evacuator, ok := r.Reactor.(rule.Evacuator); ok && !r.inShadow && r.view.InScope(node) {
		return evacuator.Empties(node)
	}
	return since, false
}

func (e *Engine) reviewEvacuation(name string) {
	node, now := e.state.Node(name), e.clock.Now()
	var since time.Time
	blocked := map[*cluster.Pod]rule.Reason{}
	for _, r := range e.rules {
		began, emptying := r.emptying(node)
		if !emptying {
			continue
		}
		since, r.view.Now = began, now
		key := rule.Key{Rule: r.index, Subject: rule.Subject{Node: name}}
		for proposal := range r.React(&r.view, key.Subject) {
			parked := e.queue.Find(key, proposal.Pod)
			if parked == nil {
				return // its decision is to come, and brings us back here
			}
			blocked[proposal.Pod] = parked.Block.Reason
		}
	}
	if since.IsZero() {
		delete(e.evacuations, name)
		e.queue.AddAt(evacuationKey(name), time.Time{})
		return
	}

	v := e.evacuations[name]
	if v == nil {
		v = &evacuation{awaited: since.After(e.began)}
		e.evacuations[name] = v
	}
	v.Evacuation = Evacuation{Blocked: map[rule.Reason]int{}}
	for _, pod := range node.Pods {
		switch reason, isBlocked := blocked[pod]; {
		case pod.Assumed || pod.Fixture():
		case isBlocked:
			v.Blocked[reason]++
		case pod.Leaving():
			v.Leaving++
		}
	}
	e.tellEvacuation(name, v, now)
}

func (e *Engine) tellEvacuation(node string, v *evacuation, now time.Time) {
	cleared := v.Remaining() == 0
	switch {
	case cleared && !v.awaited, !cleared && (len(v.Blocked) == 0 || maps.Equal(v.Blocked, v.told)):
	case !cleared && v.toldAt.Add(evacuationNews).After(now):
		e.queue.AddAt(evacuationKey(node), v.toldAt.Add(evacuationNews))
	default:
		v.told, v.toldAt = v.Blocked, now
		e.reporter.Evacuating(node, v.Evacuation)
	}
	v.awaited = !cleared
}
