package status

import (
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// longestHistory is how many moves the page shows.
const longestHistory = 100

// History keeps the latest evictions. The engine's lock guards it.
type History struct{ evictions []eviction }

type eviction struct {
	move *cluster.Move
	at   time.Time
}

// Add records one. On a nil *History it does nothing.
func (h *History) Add(move *cluster.Move, at time.Time) {
	if h == nil {
		return
	}
	if len(h.evictions) == longestHistory {
		h.evictions = slices.Delete(h.evictions, 0, 1)
	}
	h.evictions = append(h.evictions, eviction{move, at})
}

func (h *History) moves() (moves []move) {
	for _, e := range slices.Backward(h.evictions) {
		m := e.move
		moves = append(moves, move{
			At: e.at, Pod: m.Victim.Key, From: m.From, To: m.To, Strategy: m.Why.Strategy, Cause: m.Why.Cause,
			ReactionSeconds: e.at.Sub(m.Why.Since).Seconds(), Outcome: outcomeOf(m),
		})
	}
	return moves
}

func outcomeOf(m *cluster.Move) string {
	switch {
	case m.Outcome != "":
		return string(m.Outcome)
	case m.Rehearsed(), m.Ended():
		return "dry run"
	case m.Overdue():
		return "overdue"
	}
	return "moving"
}
