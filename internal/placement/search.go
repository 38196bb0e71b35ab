package placement

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// First returns the first of the nodes that passes check, which includes Fit,
// and still fits once the pods that are already Pending have taken what they
// can. Failing that, it says why none does.
func (q *Query) First(nodes []*cluster.Node, check func(*cluster.Node) Misfit) (*cluster.Node, *Misfits) {
	contest := contest{Query: q, rivals: slices.DeleteFunc(q.state.Pending(), func(pod *cluster.Pod) bool {
		return pod == q.pod || q.yieldsTo(pod) // Fit has counted those
	})}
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
	return nil, misfits
}

// contest gives each Pending pod the first node that we want and it can use.
// That is the worst that the scheduler could do to us.
type contest struct {
	*Query
	rivals, placed []*cluster.Pod
	undo           []func()
}

func (c *contest) leavesRoom(node *cluster.Node) bool {
	var turnedDown *cluster.Pod
	c.rivals = slices.DeleteFunc(c.rivals, func(rival *cluster.Pod) bool {
		if turnedDown != nil && rival.Interchangeable(turnedDown) {
			return false
		}
		if !c.schedulers.askOfRoom(c.state, rival, false).fitAsItIs(node).Fits() || !c.schedulers.Ask(c.state, rival).Fit(node).Fits() {
			turnedDown = rival
			return false
		}
		c.placed, c.undo = append(c.placed, rival), append(c.undo, c.state.Suppose(rival, node))
		return true
	})
	return len(c.undo) == 0 || c.afresh().Fit(node).Fits()
}

func (c *contest) end() {
	for _, undo := range c.undo {
		undo()
	}
}
