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
	// Extension is added to the Timeout.
	Extension time.Duration `json:"extension,omitempty"`
	Overdue   bool          `json:"overdue,omitempty"`
	Bounced   bool          `json:"bounced,omitempty"`
	Suspect   bool          `json:"suspect,omitempty"`
	Stall     Stall         `json:"stall,omitempty"`
	Trial     bool          `json:"trial,omitempty"`
	Adopted   bool          `json:"adopted,omitempty"`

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
		Extension: m.extension, Overdue: m.stuck, Bounced: m.Outcome == Bounced, Suspect: m.Suspect,
		Stall: m.Stall, Trial: m.Trial, Adopted: m.Adopted,
		ReadySlots: m.readySlots, UnreadySlots: m.unreadySlots, Size: m.size, Newest: int64(m.newest),
	}
	if m.workload != nil {
		note.Workload = m.workload.ID
	}
	if m.replacement != nil {
		note.Replacement = m.replacement.UID
	}
	return note
}

// Resume takes up moves from their Notes, oldest first, and returns them. It leaves
// out those whose request turns out not to have been carried out. complete says that
// no move can have begun since.
func (s *State) Resume(notes []Note, complete bool) (moves []*Move) {
	byVictim, noted := map[types.UID]*Move{}, map[*Move]*Note{}
	for i := range notes {
		if move := s.fromNote(&notes[i]); move != nil {
			moves, byVictim[move.Victim.UID], noted[move] = append(moves, move), move, &notes[i]
		}
	}
	moves = slices.DeleteFunc(moves, func(move *Move) bool {
		next := byVictim[noted[move].Replacement]
		movedOn := move.replacedOnce && move.stage == evicted && next != nil && next.stage == evicted && next.Replaced
		if movedOn {
			next.takeOver(move)
		}
		return movedOn
	})
	for _, move := range moves {
		if s.enter(move); move.workload != nil {
			move.replacement = move.workload.pod(noted[move].Replacement)
		}
	}
	for _, move := range moves {
		if move.workload != nil && move.replacement == nil {
			if !complete {
				// The pod that it lacks may be that of a later move, which was not stored.
				move.stuck, move.extension = false, s.clock.Since(move.Started)
			}
			move.replacement = move.workload.guessReplacement(move)
			move.replacedOnce = move.replacedOnce || move.replacement != nil
		}
		move.ArrivedUnseen = move.replacement != nil && move.replacement.Node != ""
		if s.emitMove(MoveAdopted, move); s.pods[move.Victim.Key] != move.Victim {
			s.emitMove(MoveVacated, move)
		}
	}
	for _, move := range moves {
		s.follow(move)
	}
	return moves
}

func (s *State) fromNote(note *Note) *Move {
	move := &Move{
		From: note.From, To: note.To, Why: note.Why, Terms: note.Terms, Replaced: note.Workload != "", Suspect: note.Suspect,
		Stall: note.Stall, Trial: note.Trial, Adopted: note.Adopted,
		stage: evicted, extension: note.Extension, stuck: note.Overdue, left: s.clock.Now(), replacedOnce: note.Replacement != "",
		readySlots: note.ReadySlots, unreadySlots: note.UnreadySlots, size: note.Size, newest: uint32(note.Newest),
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
		return nil
	}
	return move
}

func (s *State) workloadNamed(id string) *Workload {
	if s.workloads[id] == nil {
		s.workloads[id] = &Workload{Ref: ParseRef(id)}
	}
	return s.workloads[id]
}

// departed stands in for a victim that has been deleted.
func departed(note *Note, w *Workload) *Pod {
	namespace, _, _ := strings.Cut(note.Pod, "/")
	pod := &Pod{Identity: &Identity{Namespace: namespace}, Template: &Template{NodeTerms: &NodeTerms{}}, Status: &noStatus, Particulars: &noParticulars, Key: note.Pod, UID: note.UID, Node: note.From, Terminating: true}
	switch {
	case w == nil:
	case len(w.pods) > 0:
		sibling := w.pods[len(w.pods)-1]
		pod.Identity, pod.Template = sibling.Identity, sibling.Template
		if sibling.NamedNode != "" {
			pod.Particulars = &Particulars{NamedNode: note.From}
		}
	default:
		pod.Workload, pod.Controller = w.Ref, w.Ref
	}
	return pod
}

func (w *Workload) pod(uid types.UID) *Pod {
	if i := slices.IndexFunc(w.pods, func(pod *Pod) bool { return pod.UID == uid && !pod.Terminating }); i >= 0 {
		return w.pods[i]
	}
	return nil
}

// guessReplacement picks the likeliest of the pods made since a move began.
func (w *Workload) guessReplacement(move *Move) *Pod {
	candidates := slices.DeleteFunc(slices.Clone(w.pods), func(pod *Pod) bool {
		return pod == move.Victim || pod.Terminating || pod.Phase == Failed || pod.created < move.newest || !move.awaits(pod) || w.Answered(pod) != nil
	})
	// Creation times are whole seconds, so a sibling can look as new.
	if w.live < move.size {
		candidates = slices.DeleteFunc(candidates, func(pod *Pod) bool { return pod.Ready && pod.created == move.newest })
	}
	if len(candidates) == 0 {
		return nil
	}
	return slices.MinFunc(candidates, func(a, b *Pod) int {
		switch {
		case a.created != b.created && min(a.created, b.created) == move.newest:
			return cmp.Compare(b.created, a.created)
		case a.Ready && !b.Ready:
			return 1
		case b.Ready && !a.Ready:
			return -1
		}
		return cmp.Or(cmp.Compare(b.created, a.created), cmp.Compare(a.Key, b.Key))
	})
}
