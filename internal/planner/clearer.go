package planner

import (
	"cmp"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/binpack"
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Clearer plans to move pods off a node. It can be asked about many nodes, for as long as its View does not change.
type Clearer struct {
	model *model
	// route has no moves between two plans.
	route *binpack.Route
	// role is the one that the node gets.
	role cluster.SteeringRole
	// allOrNone rules out a plan that moves only some of the pods.
	allOrNone bool
}

// NewClearer builds the model that all of its plans share.
func NewClearer(view *rule.View, goal *Goal, role cluster.SteeringRole, allOrNone bool) *Clearer {
	m := newModel(view, goal, nil)
	return &Clearer{model: m, route: m.Route(nil, binpack.AnyOrder), role: role, allOrNone: allOrNone}
}

// Plan returns a plan that moves as many of one node's pods as have a place, in their order. If there is none, it says why.
// Finding out why pods have no place takes the scores of all nodes, so it is done only if explain is true.
func (c *Clearer) Plan(victims []*cluster.Pod, explain bool) (clearance *cluster.Clearance, block *rule.Block) {
	m := c.model
	var pods []*binpack.Pod
	for _, victim := range victims {
		pods = append(pods, m.podFor(victim))
	}
	firstBlock := checkMovable(m, pods, nil)
	pods = slices.DeleteFunc(pods, func(pod *binpack.Pod) bool { return !m.Movable(pod) })
	if len(pods) == 0 || c.allOrNone && firstBlock != nil {
		return nil, firstBlock
	}
	c.route.Try(func() {
		c.extendRoute(pods)
		switch {
		case len(c.route.Moves()) > 0:
			clearance, block = c.rehearseRoute(victims[0].Node)
		case explain:
			block = cmp.Or(whyNoRoute(m, pods), m.goal.noRoomBlock(m.victimOf(pods[0])))
		default:
			block = m.goal.noRoomBlock(m.victimOf(pods[0]))
		}
	})
	return clearance, block
}

func (c *Clearer) extendRoute(pods []*binpack.Pod) {
	if c.allOrNone {
		c.route.Extend(pods)
		return
	}
	for _, pod := range pods {
		c.route.Extend([]*binpack.Pod{pod})
	}
}

func (c *Clearer) rehearseRoute(node string) (*cluster.Clearance, *rule.Block) {
	m := c.model
	t := newTrial(m.view, m.goal)
	t.assign(node, cluster.Assignment{Role: c.role, Steer: m.goal.Steering})
	moves, block := rehearse(t, m, c.route, binpack.PodsOf(c.route.Moves()), binpack.AnyOrder)
	if len(moves) == 0 || c.allOrNone && block != nil {
		return nil, block
	}
	return clearanceOf(moves, nil), nil
}
