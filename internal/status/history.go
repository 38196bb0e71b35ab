package status

import (
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/moves"
)

// longestHistory is how many moves the page shows.
const longestHistory = 100

// History keeps the latest evictions. The engine's lock guards it.
type History struct{ evictions []eviction }

type eviction struct {
	move *moves.Move
	at   time.Time
}

// Add records one. On a nil *History it does nothing.
func (h *History) Add(move *moves.Move, at time.Time) {
	if h == nil {
		return
	}
	if len(h.evictions) == longestHistory {
		h.evictions = slices.Delete(h.evictions, 0, 1)
	}
	h.evictions = append(h.evictions, eviction{move, at})
}

func (h *History) rows() (rows []move) {
	for _, e := range slices.Backward(h.evictions) {
		m := e.move
		rows = append(rows, move{
			At: e.at, Pod: m.Victim.Key, From: m.From, To: m.To, Strategy: m.Why.Strategy, Cause: m.Why.Cause,
			ReactionSeconds: e.at.Sub(m.Why.Since).Seconds(), Outcome: outcomeOf(m),
		})
	}
	return rows
}

func outcomeOf(m *moves.Move) string {
	switch {
	case m.Outcome != moves.Undecided:
		return string(m.Outcome)
	case m.Phase() == moves.DryRun, m.Phase() == moves.Done:
		return "dry run"
	case m.Overdue():
		return "overdue"
	}
	return "moving"
}
