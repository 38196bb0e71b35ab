package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

const (
	steeringRetry = 2 * time.Second
	refusedRetry  = time.Minute
	// deniedRetry is how long the rules do without steering once it has been refused.
	deniedRetry = 10 * time.Minute
	// maxNodePatches is how many nodes may have a request under way at once.
	maxNodePatches = 8
)

// steering is what has been asked of the API server about Reflex's own taints.
type steering struct {
	// owner is the value of those taints.
	owner string
	// asked has the roles last requested for each node that may have any.
	asked map[string]cluster.Role
	// busy are the nodes with a request under way.
	busy map[string]bool
	// backlog has the nodes that wait for one of those requests to end, oldest first.
	backlog nodeBacklog
	// resting are those whose last request failed, until it is to be tried again.
	resting map[string]time.Time
	// deniedUntil is zero unless steering has been refused.
	deniedUntil time.Time
	// stopping is set once Reflex has stopped deciding. From then on taints are only lifted.
	stopping bool
	// leftBehind is what the stop could not undo.
	leftBehind Leftovers
}

// nodeBacklog is a queue of node names in which none occurs twice.
type nodeBacklog struct {
	names  []string
	queued sets.Set[string]
}

func (b *nodeBacklog) push(name string) {
	if b.queued == nil {
		b.queued = sets.New[string]()
	}
	if !b.queued.Has(name) {
		b.queued.Insert(name)
		b.names = append(b.names, name)
	}
}

func (b *nodeBacklog) pop() string {
	name := b.names[0]
	b.names = b.names[1:]
	b.queued.Delete(name)
	return name
}

func steeringKey(node string) rule.Key {
	return rule.Key{Rule: steeringTask, Subject: rule.Subject{Node: node}}
}

func (e *Engine) hold(r *activeRule, hold rule.Hold) {
	before := r.view.Holds[hold.Node]
	if hold.Since = r.view.Now; before.Role == hold.Role {
		hold.Since = before.Since
	}
	if hold == before || before.Role|hold.Role == 0 {
		return
	}
	if hold.Role == 0 {
		delete(r.view.Holds, hold.Node)
	} else {
		r.view.Holds[hold.Node] = hold
	}
	if before.Role == cluster.Emptying && hold.Role == cluster.Emptied {
		e.reporter.Emptied(r.view.Node(hold.Node), e.rehearses(r))
	}
	if (before.Role|hold.Role)&^cluster.Sparse != 0 {
		e.queue.Add(steeringKey(hold.Node), rule.Routine)
		r.view.AnnounceNode(cluster.NodeRoleChanged, hold.Node)
	}
}

func (e *Engine) watchSteering(change cluster.Change) {
	if change.Is(cluster.NodeRemoved) {
		delete(e.steering.asked, change.Node)
		delete(e.steering.resting, change.Node)
		for _, r := range e.rules {
			delete(r.view.Holds, change.Node)
		}
	}
	if node := e.state.Node(change.Node); node != nil && change.Is(cluster.NodeAdded|cluster.NodeTaintsChanged) {
		e.steerLater(node)
	}
}

// steerLater has a node's taints looked at, if Reflex has a hand in them. Those that no
// rule claims by then are left over from a crash or a former policy.
func (e *Engine) steerLater(node *cluster.Node) {
	if node.Roles()|e.steering.asked[node.Name] != 0 {
		e.queue.Add(steeringKey(node.Name), rule.Routine)
	}
}

func (e *Engine) rolesOf(node string) (wanted, pretended cluster.Role) {
	for _, r := range e.rules {
		switch hold := r.view.Holds[node]; {
		case !hold.Steer:
		case e.rehearses(r):
			pretended |= hold.Role
		default:
			wanted |= hold.Role
		}
	}
	return wanted &^ cluster.Sparse, pretended &^ cluster.Sparse
}

func (e *Engine) decideSteering(name string) {
	if name == "" {
		e.denySteering(time.Time{})
		return
	}
	if node := e.state.Node(name); node != nil {
		wanted, pretended := e.rolesOf(name)
		e.dryRunState().Pretend(name, pretended)
		if !e.steering.deniedUntil.IsZero() {
			// The refusal may have been for one node, so the others can still be cleared.
			wanted &= node.RolesBy(e.steering.owner)
		}
		if !e.steering.resting[name].After(e.clock.Now()) {
			delete(e.steering.resting, name)
			e.steer(node, wanted)
		}
	}
}

// steer asks for a node's taints to show the roles, now or when its turn comes.
func (e *Engine) steer(node *cluster.Node, roles cluster.Role) {
	s := &e.steering
	if e.dryRun || s.busy[node.Name] || s.shows(node, roles) {
		return
	}
	if len(s.busy) >= maxNodePatches {
		s.backlog.push(node.Name)
		return
	}
	s.asked[node.Name], s.busy[node.Name] = roles, true
	e.send(&call{request: s.request(node.Name, roles)})
}

// shows reports whether the node has these roles, and no request may have changed that unseen.
func (s *steering) shows(node *cluster.Node, roles cluster.Role) bool {
	// Another Reflex's taint serves as well, and a node cannot have two with one key.
	shown := node.RolesBy(s.owner) | roles&node.Roles()
	asked, known := s.asked[node.Name]
	return shown == roles && (!known || asked == roles)
}

func (s *steering) request(node string, roles cluster.Role) evict.Request {
	return evict.Request{Action: evict.Steer, Name: node, Roles: roles, Owner: s.owner}
}

// steerBacklog fills the free slots. Each node is decided afresh, so one whose roles have changed
// back while it waited costs no request.
func (e *Engine) steerBacklog() {
	s := &e.steering
	for !s.stopping && len(s.backlog.names) > 0 && len(s.busy) < maxNodePatches {
		e.decideSteering(s.backlog.pop())
	}
}

func (e *Engine) steered(request evict.Request, reply evict.Reply) {
	name := request.Name
	delete(e.steering.busy, name)
	e.reporter.Steered(request, reply)
	switch reply.Outcome {
	case evict.Done:
		if request.Roles == 0 {
			delete(e.steering.asked, name)
		}
		if wanted, _ := e.rolesOf(name); wanted != request.Roles {
			e.queue.Add(steeringKey(name), rule.Routine)
		}
	case evict.Refused:
		delete(e.steering.asked, name)
		e.restSteering(name, refusedRetry)
		if e.steering.deniedUntil.IsZero() {
			e.denySteering(e.clock.Now().Add(deniedRetry))
		}
	default:
		e.steering.asked[name] = ^cluster.Role(0) // whatever is wanted next is news
		e.restSteering(name, steeringRetry)
	}
	e.steerBacklog()
}

func (e *Engine) restSteering(node string, rest time.Duration) {
	e.steering.resting[node] = e.clock.Now().Add(rest)
	e.queue.AddAt(steeringKey(node), e.steering.resting[node])
}

// denySteering makes the rules do without until the given time, or with zero ends that.
func (e *Engine) denySteering(until time.Time) {
	e.steering.deniedUntil = until
	e.queue.AddAt(steeringKey(""), until)
	for _, r := range e.rules {
		r.view.SteeringDenied = !until.IsZero() && !e.rehearses(r)
		for node := range r.view.Holds {
			e.queue.Add(steeringKey(node), rule.Routine)
		}
	}
	for _, node := range e.state.Nodes() {
		e.steerLater(node)
	}
	e.state.Announce(cluster.SteeringChanged, "")
}

// taintsToLift returns the requests that a stop makes, those for NoSchedule taints first in case
// time runs out. An emptied node keeps its taint, for the autoscaler's sake.
func (e *Engine) taintsToLift() []evict.Request {
	s := &e.steering
	var hard, soft []evict.Request
	for _, node := range e.state.Nodes() {
		wanted, _ := e.rolesOf(node.Name)
		kept := wanted & cluster.Emptied
		// The watch may not show the latest request yet.
		possible := node.RolesBy(s.owner) | s.asked[node.Name]
		switch {
		case possible&^kept == 0:
		case possible&cluster.Emptying != 0:
			hard = append(hard, s.request(node.Name, kept))
		default:
			soft = append(soft, s.request(node.Name, kept))
		}
	}
	return append(hard, soft...)
}
