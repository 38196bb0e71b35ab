package placement

import (
	"cmp"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// First returns the first of the nodes that passes check, which includes Fit,
// and that the pods already Pending could not take from us. Failing that, it says
// why none does.
func (q *Query) First(nodes []*cluster.Node, check func(*cluster.Node) Misfit) (*cluster.Node, *Misfits) {
	contest := q.newContest()
	defer contest.end()

	misfits := &Misfits{nodes: map[Misfit]int{}}
	for _, node := range nodes {
		misfit := check(node)
		if misfit.Fits() {
			if contest.leavesRoom(node) {
				return node, nil
			}
			misfit, misfits.Rivals = Misfit{Objection: contested}, contest.placed
		}
		misfits.nodes[misfit]++
	}
	for _, rival := range misfits.Rivals {
		misfits.Lapses = cluster.Earliest(misfits.Lapses, q.state.PendingLapses(rival))
	}
	return nil, misfits
}

// contest plays the scheduler against us. On each node that we want it places
// Pending pods, in the scheduler's order, until we no longer fit. The rest are kept
// for the next node.
type contest struct {
	// ours is the query, with the rivals placed so far counted in.
	ours           *Query
	rivals, placed []*cluster.Pod
	undo           []func()
	effort         int
}

// maxEffort bounds a contest to a few milliseconds. It runs out only when hundreds
// of pods are about to be scheduled, and the move then waits for them.
const (
	maxEffort   = 50_000
	queryEffort = 100
)

func (q *Query) newContest() *contest {
	rivals := slices.DeleteFunc(q.state.Pending(), func(pod *cluster.Pod) bool {
		return pod == q.pod || q.yieldsTo(pod) // Fit counts the nominees
	})
	slices.SortStableFunc(rivals, func(a, b *cluster.Pod) int { return cmp.Compare(b.Priority, a.Priority) })
	return &contest{ours: q, rivals: rivals}
}

func (c *contest) leavesRoom(node *cluster.Node) bool {
	if len(c.placed) > 0 && (c.effort > maxEffort || !c.ours.Fit(node).Fits()) {
		return false
	}
	fits := true
	var turnedDown *cluster.Pod
	c.rivals = slices.DeleteFunc(c.rivals, func(rival *cluster.Pod) bool {
		if c.effort++; !fits || !mightFit(rival, node) || turnedDown != nil && rival.Interchangeable(turnedDown) {
			return false
		}
		if c.effort += queryEffort; !c.ours.schedulers.Ask(c.ours.state, rival).Fit(node).Fits() {
			turnedDown = rival
			return false
		}
		c.placed, c.undo = append(c.placed, rival), append(c.undo, c.ours.state.Suppose(rival, node))
		if c.ours.dependsOn(rival) {
			c.ours = c.ours.afresh()
		}
		fits = c.ours.Fit(node).Fits()
		return true
	})
	return fits
}

// mightFit rules out most Pending pods without preparing a query.
func mightFit(pod *cluster.Pod, node *cluster.Node) bool {
	room := func(wanted, allocatable, used int64) bool { return wanted == 0 || wanted <= allocatable-used }
	return room(pod.Requests.CPU, node.Allocatable.CPU, node.Used.Requests.CPU) &&
		room(pod.Requests.Memory, node.Allocatable.Memory, node.Used.Requests.Memory) && Selects(pod, node) && untolerated(pod.NodeTerms, node) == nil
}

func (c *contest) end() {
	for _, undo := range c.undo {
		undo()
	}
}
