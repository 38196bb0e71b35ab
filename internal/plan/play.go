package plan

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/engine"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// record is what has happened in a world.
type record struct {
	engine.Silent
	moves []*cluster.Move
	// waited has the first block of each pod, by rule.
	waited    map[waiter]*rule.Block
	orphans   []*cluster.Pod
	displaced []Displaced
}

type waiter struct {
	pod               *cluster.Pod
	profile, strategy string
}

func newRecord() *record { return &record{waited: map[waiter]*rule.Block{}} }

// Evicted catches the moves of a rule that has a dry run of its own. They send no request.
func (r *record) Evicted(move *cluster.Move) {
	if move.Rehearsed() {
		r.moves = append(r.moves, move)
	}
}

func (r *record) Parked(parked rule.Parked) {
	if key := (waiter{parked.Pod, parked.Why.Profile, parked.Why.Strategy}); r.waited[key] == nil {
		r.waited[key] = parked.Block
	}
}

// player drives the engine.
type player struct {
	*World
	manual *engine.Manual
	// progress is told the number of moves so far, often.
	progress func(moves int)
	// settlings counts the times that a settleTime was let pass.
	settlings int
}

// mostSettlings ends a plan in which each settleTime sets off the next.
const mostSettlings = 10

func (w *World) newPlayer(progress func(moves int)) *player {
	return &player{World: w, manual: w.Engine.Manually(), progress: progress}
}

// play goes on until the cluster rests. Time passes only where a move waits for nothing
// else, so that no pod grows old during a plan.
func (p *player) play(ctx context.Context) error {
	for swept := false; ; {
		for p.manual.Step() {
			if p.progress(len(p.record.moves)); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		switch {
		case p.serve(), p.sustain(), p.wait():
			swept = false
		case swept:
			return nil
		default:
			p.manual.Sweep() // in place of the lazy wake-ups
			swept = true
		}
	}
}

// serve grants every request, and reports whether there were any.
func (p *player) serve() bool {
	requests := p.manual.Requests()
	var moves []*cluster.Move
	for _, request := range requests {
		pod := p.state.Pod(cluster.Key(request.Namespace, request.Name))
		if request.Action != evict.Steer && pod != nil && pod.Move() != nil && pod.Move().Unanswered() {
			moves = append(moves, pod.Move())
		}
		p.manual.Answer(request, evict.Reply{Outcome: evict.Done})
		if node := p.nodes[request.Name]; request.Action == evict.Steer && node != nil {
			node.Spec.Taints = request.Steered(node.Spec.Taints)
			p.store(cluster.KindNode, node)
		}
	}
	for _, move := range moves {
		p.land(move)
	}
	return len(requests) > 0
}

// land has the victim go, and its replacement turn Ready where the scheduler would put it.
func (p *player) land(move *cluster.Move) {
	p.record.moves = append(p.record.moves, move)
	p.manual.Predict(move)
	p.Engine.Update(func(state *cluster.State) {
		next := p.successor(move.Victim, move.To)
		if state.DeletePod(move.Victim.Key); move.Replaced {
			state.SetPod(next, time.Time{})
		}
	})
}

func (w *World) successor(pod *cluster.Pod, node string) *cluster.Pod {
	name := pod.Name()
	if !pod.OwnedBy(cluster.KindStatefulSet) {
		name += "-replacement"
	}
	return pod.Successor(name, node, w.clock.Now())
}

func (w *World) create(pod *cluster.Pod) {
	w.Engine.Update(func(state *cluster.State) { state.SetPod(pod, time.Time{}) })
}

// sustain repeats the load readings while a hot node waits for them to last.
func (p *player) sustain() bool {
	if p.Engine.Status().Parked[rule.Measuring] == 0 {
		return false
	}
	for _, gauge := range p.Engine.Gauges() {
		p.Engine.Update(func(state *cluster.State) {
			if last := state.Gauge(gauge.Name); last != nil {
				readings := maps.Clone(last.Readings)
				gauge.Judge(readings)
				state.SetLoad(gauge.Name, readings)
			}
		})
	}
	return true
}

// wait lets time pass until the next move that only waits its turn may go.
func (p *player) wait() bool {
	waiting := slices.DeleteFunc(p.manual.Parked(), func(parked rule.Parked) bool {
		reason := parked.Block.Reason
		passes := reason == rule.Throttled || reason == rule.Syncing || reason == rule.Settling && p.settlings < mostSettlings
		return !passes || !parked.Block.Deadline.After(p.clock.Now())
	})
	if len(waiting) == 0 {
		return false
	}
	next := slices.MinFunc(waiting, func(a, b rule.Parked) int { return a.Block.Deadline.Compare(b.Block.Deadline) }).Block
	if next.Reason == rule.Settling {
		p.settlings++
		for _, parked := range waiting { // or each node's own instant would use up a turn
			if parked.Block.Reason == rule.Settling && parked.Block.Deadline.After(next.Deadline) {
				next = parked.Block
			}
		}
	}
	p.clock.SetTime(next.Deadline)
	return true
}
