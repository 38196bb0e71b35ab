package engine

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Reporter is told what the engine does. It is called under the engine's lock,
// so it must not wait for anything.
type Reporter interface {
	Evicted(*moves.Move)
	NotEvicted(*moves.Move, evict.Reply)
	// Progressed is called for each change to a move whose request was accepted.
	Progressed(*moves.Move, cluster.ChangeKind)
	// Parked is called when a move is first blocked, and when the reason changes.
	Parked(rule.Parked)
	BackedOff(guard.Notice)
	// Halted is called when the brake begins to hold required moves, and with no moves when that ends.
	Halted(stuck []*moves.Move)
	// Evacuating is called when a node is cleared, or other pods on it are blocked.
	Evacuating(node string, evacuation Evacuation)
	Steered(evict.Request, evict.Reply)
	// Emptied is called when a node has been consolidated.
	Emptied(node *cluster.Node, rehearsed bool)
	// Shrunk is called when a node or a namespace may have gone, with a test for what is left.
	Shrunk(exists func(node, namespace string) bool)
}

// Silent is a Reporter that tells no one. Others embed it.
type Silent struct{}

func (Silent) Evicted(*moves.Move)                        {}
func (Silent) NotEvicted(*moves.Move, evict.Reply)        {}
func (Silent) Progressed(*moves.Move, cluster.ChangeKind) {}
func (Silent) Parked(rule.Parked)                         {}
func (Silent) BackedOff(guard.Notice)                     {}
func (Silent) Halted([]*moves.Move)                       {}
func (Silent) Evacuating(string, Evacuation)              {}
func (Silent) Steered(evict.Request, evict.Reply)         {}
func (Silent) Emptied(*cluster.Node, bool)                {}
func (Silent) Shrunk(func(node, namespace string) bool)   {}

func (e *Engine) watchRemovals(change cluster.Change) {
	namespaceExists := func(name string) bool {
		_, known := e.state.Namespace(name)
		return known || e.state.Source(cluster.KindNamespace) != cluster.Synced
	}
	if change.Is(cluster.NodeRemoved) || change.Is(cluster.NamespaceChanged) && !namespaceExists(change.ID) {
		e.reporter.Shrunk(func(node, namespace string) bool { return e.state.Node(node) != nil && namespaceExists(namespace) })
	}
}

func (e *Engine) watchBrake(change cluster.Change) {
	if !change.Is(cluster.BrakeChanged | moves.Adopted) {
		return
	}
	stuck := e.guard.Brake(e.clock.Now()).HaltedBy
	if halted := len(stuck) > 0; halted != e.halted {
		e.halted = halted
		e.reporter.Halted(stuck)
	}
}
