package engine

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// refineKey is queued while there are unrefined moves.
var refineKey = rule.Key{Rule: -2}

// refineLater has a required move's landing predicted in the routine lane, so
// that no eviction waits for the scoring.
func (e *Engine) refineLater(move *cluster.Move) {
	e.unrefined = append(e.unrefined, move)
	e.queue.Add(refineKey, rule.Routine)
}

func (e *Engine) refineNext() {
	if len(e.unrefined) == 0 {
		return
	}
	guard.Refine(&rule.View{State: e.state, Schedulers: e.schedulers}, e.unrefined[0])
	e.unrefined[0] = nil
	if e.unrefined = e.unrefined[1:]; len(e.unrefined) > 0 {
		e.queue.Add(refineKey, rule.Routine)
	}
}
