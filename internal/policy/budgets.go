package policy

import (
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Budgets bound how many moves an evictor has under way, and how often it starts
// one. The zero value leaves only the default pacing.
type Budgets struct {
	// These count moves in flight. 0 is unlimited.
	Total, PerNode, PerNamespace int
	// PerWorkload, unless nil, takes the place of the default pacing.
	PerWorkload *Share
	Unavailable Share
	// CheckReplicas refuses a workload of one replica, or one that a cap would let
	// go all at once.
	CheckReplicas bool

	Workload, Namespace Limiter
	// QPS is 0 for no limit.
	QPS   float64
	Burst int
}

// Share is a number of a workload's pods, or a percentage. 0 is unlimited.
type Share struct {
	Value   int
	Percent bool
}

// Limited reports whether the share sets a bound.
func (s Share) Limited() bool { return s.Value > 0 }

// Of rounds down, but to no less than one pod and to no more than all.
func (s Share) Of(replicas int) int {
	pods := s.Value
	if s.Percent {
		pods = replicas * s.Value / 100
	}
	return max(min(pods, replicas), 1)
}

func parseShare(text *string, path *field.Path, errs *field.ErrorList) *Share {
	if text == nil {
		return nil
	}
	number, percent := strings.CutSuffix(*text, "%")
	value, err := strconv.ParseUint(number, 10, 31)
	if err != nil || percent && value > 100 {
		*errs = append(*errs, field.Invalid(path, *text, "must be a whole number, or a percentage such as 10%"))
	}
	return &Share{Value: int(value), Percent: percent}
}

// Limiter allows some evictions within a sliding window. It is off if either is 0.
type Limiter struct {
	Window time.Duration
	Max    Share
	// Burst, unless 0, spreads them out: only so many may come together.
	Burst int
}

// On reports whether the limiter sets a bound.
func (l Limiter) On() bool { return l.Window > 0 && l.Max.Limited() }
