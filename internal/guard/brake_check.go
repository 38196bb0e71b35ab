package guard

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

const (
	// A trial move goes this many times defaultJobTTL after the last move that stalled.
	trialSpacing = 2
	// Once maxServicesDown workloads have no Ready pod left, a trial that could add another waits
	// for longTrialSpacing. With the default defaultJobTTL the two are 10 minutes and 6 hours.
	maxServicesDown  = 3
	longTrialSpacing = 72
)

// checkBrake applies the brake. A required move passes if it takes no Ready pod away.
func checkBrake(r *review) *rule.Block {
	requiredAndHarmless := !r.optional() && !r.takesReadyPodAway()
	if !r.move.ExpectsReplacement || requiredAndHarmless {
		return nil
	}
	survey := surveyMoves(r.view.Moves, r.view.Now)
	windowSize := r.checker.brake.windowAt(&survey, r.view.Now)
	switch {
	case survey.halted():
		block := rule.Blocked(rule.ReplacementsStuck,
			"the replacements of %s are stuck, and no other has started since", workloadNames(survey.halting))
		return blockUnlessTrial(r, &survey, block)
	case !r.optional() || survey.inWindow < windowSize:
		return nil
	case len(survey.stalled) >= windowSize:
		block := rule.Blocked(rule.ReplacementsStuck,
			"optional moves wait, as the replacements of %s are stuck", workloadNames(survey.stalled[:windowSize]))
		return blockUnlessTrial(r, &survey, block)
	case r.evictor.Limits.SkipSlowStart:
		return nil
	}
	return rule.Blocked(rule.SlowStart, "%d moves await their replacements; more may go at once as those become available", survey.inWindow).
		UntilAny(cluster.BrakeChanged, nil).
		UntilTime(survey.nextImplicitStall)
}

// WindowIsFull reports whether a move that was blocked as SlowStart would be again, with BrakeChanged as the only
// thing to wait for.
func (g *Guard) WindowIsFull(now time.Time) bool {
	survey := surveyMoves(&g.moves.Index, now)
	mayStallUnannounced := !survey.nextImplicitStall.IsZero()
	return len(survey.stalled) == 0 && !mayStallUnannounced && survey.inWindow >= g.brake.windowAt(&survey, now)
}

// blockUnlessTrial returns the block, unless it is time for a trial: one move that goes in spite of the
// stalled ones, to find out whether pods start again. It then marks the move as that trial.
func blockUnlessTrial(r *review, survey *brakeSurvey, block *rule.Block) *rule.Block {
	block.UntilAny(cluster.BrakeChanged, nil).UntilTime(survey.nextImplicitStall)
	if survey.trialInFlight {
		return block
	}
	due := nextTrial(r, survey.stalled)
	if !due.After(r.view.Now) {
		r.move.Trial = true
		return nil
	}
	block.Detail += "; it may go as a trial at " + due.UTC().Format(time.RFC3339)
	// The time of the trial depends on which of these workloads have a Ready pod.
	r.untilWorkloadChanges(block)
	firstStalled := survey.stalled[:min(len(survey.stalled), maxServicesDown)]
	for _, move := range firstStalled {
		block.Until(cluster.WorkloadChanged, move.Victim.Subject().ID)
	}
	return block.UntilTime(due)
}

// nextTrial returns when this move may go in spite of the stalled ones.
func nextTrial(r *review, stalled []*moves.Move) time.Time {
	var lastStart time.Time
	servicesDown := sets.New[string]()
	for _, move := range stalled {
		if move.FirstStarted().After(lastStart) {
			lastStart = move.FirstStarted()
		}
		workload := r.view.Workload(move.Victim)
		if workload != nil && r.view.Moves.ReadyPods(workload) == 0 && move.Method != moves.Surge {
			servicesDown.Insert(workload.ID)
		}
	}
	spacing := time.Duration(trialSpacing)
	takesServiceDown := r.takesReadyPodAway() && r.view.Moves.ReadyPods(r.workload) <= 1
	if takesServiceDown && servicesDown.Len() >= maxServicesDown {
		spacing = longTrialSpacing
	}
	return lastStart.Add(spacing * cmp.Or(r.evictor.Timeout, policy.DefaultTimeout))
}

func workloadNames(stalled []*moves.Move) string {
	names := sets.New[string]()
	for _, move := range stalled {
		names.Insert(move.Victim.Subject().String())
	}
	return strings.Join(sets.List(names), ", ")
}
