package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Note is what one Reflex tells the next of a move in flight. Its JSON is part of
// the stored state's format.
type Note struct {
	Pod  string    `json:"pod"`
	UID  types.UID `json:"uid"`
	From string    `json:"from,omitempty"`
	To   string    `json:"to,omitempty"`
	Why
	Terms
	Overdue bool `json:"overdue,omitempty"`
	Bounced bool `json:"bounced,omitempty"`

	// The rest is set if a replacement is due.
	Workload     string    `json:"workload,omitempty"`
	Replacement  types.UID `json:"replacement,omitempty"`
	ReadySlots   int       `json:"readySlots,omitempty"`
	UnreadySlots int       `json:"unreadySlots,omitempty"`
	Size         int       `json:"size,omitempty"`
	Newest       int64     `json:"newest,omitempty"`
}

// Note describes the move.
func (m *Move) Note() Note {
	note := Note{
		Pod: m.Victim.Key, UID: m.Victim.UID, From: m.From, To: m.To, Why: m.Why, Terms: m.Terms,
		Overdue: m.stuck, Bounced: m.Outcome == Bounced,
		ReadySlots: m.readySlots, UnreadySlots: m.unreadySlots, Size: m.size, Newest: m.newest,
	}
	if m.workload != nil {
		note.Workload = m.workload.ID
	}
	if m.replacement != nil {
		note.Replacement = m.replacement.UID
	}
	return note
}

// Resume takes up a move from its Note, and returns it. It returns nil if the
// request turns out not to have been carried out.
func (s *State) Resume(note Note) *Move {
	move := &Move{
		From: note.From, To: note.To, Why: note.Why, Terms: note.Terms, Replaced: note.Workload != "",
		stage: evicted, stuck: note.Overdue, left: s.clock.Now(), replacedOnce: note.Replacement != "",
		readySlots: note.ReadySlots, unreadySlots: note.UnreadySlots, size: note.Size, newest: note.Newest,
	}
	move.Why.Since = note.Started
	if note.Bounced {
		move.Outcome = Bounced
	}
	if move.Replaced {
		move.workload = s.workloadNamed(note.Workload)
	}
	switch pod := s.pods[note.Pod]; {
	case pod == nil || pod.UID != note.UID:
		move.Victim = departed(note, move.workload)
	case pod.move != nil:
		return nil
	case pod.Terminating:
		move.Victim = pod
	case pod.AskedBy() != "":
		move.Victim, move.Release, move.Method, move.stage = pod, pod.Release, pod.AskedBy(), asked
	case note.Method == Background && pod.Marks.RequestOnly:
		move.Victim, move.stage, move.deadline = pod, asked, note.Started.Add(backgroundGrace)
	default:
		s.settle(move.workload)
		return nil
	}
	s.enter(move)
	if w := move.workload; w != nil {
		move.replacement = w.findReplacement(move, note.Replacement)
		if move.replacedOnce && (move.replacement == nil || move.replacement.UID != note.Replacement) {
			// The replacement may have been moved on, by a move that was not stored.
			move.stuck, move.extension = false, s.clock.Since(move.Started)
		}
		move.replacedOnce = move.replacedOnce || move.replacement != nil
	}
	s.emitMove(MoveAdopted, move)
	if s.pods[note.Pod] != move.Victim {
		s.emitMove(MoveVacated, move)
	}
	s.follow(move)
	return move
}

func (s *State) workloadNamed(id string) *Workload {
	if s.workloads[id] == nil {
		s.workloads[id] = &Workload{Ref: ParseRef(id)}
	}
	return s.workloads[id]
}

// departed stands in for a victim that has been deleted.
func departed(note Note, w *Workload) *Pod {
	namespace, _, _ := strings.Cut(note.Pod, "/")
	pod := &Pod{Identity: &Identity{Namespace: namespace}, Template: &Template{}, Key: note.Pod, UID: note.UID, Node: note.From, Terminating: true}
	switch {
	case w == nil:
	case len(w.pods) > 0:
		sibling := w.pods[len(w.pods)-1]
		pod.Identity, pod.Template = sibling.Identity, sibling.Template
		if sibling.NamedNode != "" {
			pod.NamedNode = note.From
		}
	default:
		pod.Workload, pod.Controller = w.Ref, w.Ref
	}
	return pod
}

// findReplacement picks the pod that a move was known to be waiting for, or else
// the likeliest of those made since it began.
func (w *Workload) findReplacement(move *Move, known types.UID) *Pod {
	candidates := slices.DeleteFunc(slices.Clone(w.pods), func(pod *Pod) bool {
		return pod == move.Victim || pod.Terminating || pod.Phase == Failed || pod.created < move.newest || !move.awaits(pod) || w.Answered(pod) != nil
	})
	if i := slices.IndexFunc(candidates, func(pod *Pod) bool { return pod.UID == known }); i >= 0 {
		return candidates[i]
	}
	// Creation times are whole seconds, so a sibling can look as new.
	if w.live < move.size {
		candidates = slices.DeleteFunc(candidates, func(pod *Pod) bool { return pod.Ready && pod.created == move.newest })
	}
	if len(candidates) == 0 {
		return nil
	}
	return slices.MinFunc(candidates, func(a, b *Pod) int {
		switch {
		case a.Ready && !b.Ready:
			return 1
		case b.Ready && !a.Ready:
			return -1
		}
		return cmp.Or(cmp.Compare(b.created, a.created), cmp.Compare(a.Key, b.Key))
	})
}

// mostPresumed keeps a large scale-up from being taken for thousands of moves.
const mostPresumed = 256

// Presume takes for moves in flight the pods that a workload lacks, and those
// created after since that are not Ready. It is for after a crash, which may have
// come between an eviction and its Note.
func (s *State) Presume(since time.Time, timeout time.Duration) {
	for _, w := range s.workloads {
		if len(w.pods) == 0 {
			continue
		}
		presume := func(replacement *Pod) {
			// The victim's name and node are lost, so any pod of the workload will do.
			move := &Move{
				Replaced: true, Terms: Terms{Method: Eviction, Started: s.clock.Now(), Timeout: timeout},
				stage: evicted, workload: w, replacement: replacement, replacedOnce: replacement != nil, readySlots: 1, size: w.Expected(), newest: since.Unix(),
			}
			move.Victim = departed(Note{Pod: w.pods[0].Namespace + "/"}, w)
			s.enter(move)
		}
		before := len(w.moves)
		for _, pod := range w.pods {
			if pod.Live() && !pod.Ready && pod.created >= since.Unix() && w.Answered(pod) == nil && len(w.moves) < mostPresumed {
				presume(pod)
			}
		}
		replicas, declared := s.declaredReplicas(w)
		for declared && w.Kind != KindDaemonSet && w.Expected() < replicas && len(w.moves) < mostPresumed {
			presume(nil)
		}
		if len(w.moves) > before {
			s.settle(w)
		}
	}
}
