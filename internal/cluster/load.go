package cluster

import (
	"slices"
	"sort"
	"time"
)

// Reading is the measured load of one node.
type Reading struct {
	// Values has one entry for each of the metrics of the load series.
	Values []float64
	// Pods has the usage of each pod on the node that was measured, by the pod's key.
	Pods map[string]Resources
	// SampledAt is the time of the oldest sample behind the values. It is zero for a reading that
	// `reflex plan` has simulated, and such a reading never expires.
	SampledAt time.Time
	// HotPolls counts the consecutive polls, this one included, in which some
	// value was over its threshold.
	HotPolls int
	// Interrupted is the earlier value of HotPolls for a run of hot polls that has paused and may still
	// continue. CalmPolls counts the polls since the pause began.
	Interrupted, CalmPolls int
}

// ExpiresAt returns the first instant at which the reading is older than maxAge, or the zero
// time if it does not age.
func (r *Reading) ExpiresAt(maxAge time.Duration) time.Time {
	if r.SampledAt.IsZero() {
		return time.Time{}
	}
	return r.SampledAt.Add(maxAge + time.Nanosecond)
}

// Expired reports whether the reading is older than maxAge.
func (r *Reading) Expired(now time.Time, maxAge time.Duration) bool {
	return !r.SampledAt.IsZero() && now.Sub(r.SampledAt) > maxAge
}

// LoadShift is the load that a move takes off its node. It never changes: each update is a new *LoadShift.
type LoadShift struct {
	Series string
	// Trigger is the reading that started the move's batch. Amounts is the victim's share of the load.
	Trigger, Amounts []float64
	// Lag is how long the readings take to show the move.
	Lag time.Duration

	// The move's Tracker sets the remaining fields when the move begins, and keeps them up to date.
	Victim   PodID
	From, To string
	// Left is when the victim was evicted, and later when it was deleted.
	Left   time.Time
	DryRun bool
}

// LoadSeries is one rule's view of measured load: the latest readings, and the moves
// that those do not show yet. It never changes: each update is a new *LoadSeries.
type LoadSeries struct {
	// Readings come from the last poll. A node whose load is unknown has no entry. The poll may be old,
	// so a decision must get its reading from Fresh.
	Readings map[string]Reading
	// PolledAt is when the last poll ended.
	PolledAt time.Time
	// Departures are the moves of each node's current batch, oldest first. A
	// batch is forgotten as a whole, once a reading shows its last move.
	Departures map[string][]*LoadShift
	// Arrivals are the moves that their destination's reading does not show, in order of destination.
	Arrivals []*LoadShift
}

// Fresh returns a node's reading, unless it has none or that is older than maxAge.
func (s *LoadSeries) Fresh(node string, now time.Time, maxAge time.Duration) (reading Reading, known bool) {
	reading, known = s.Readings[node]
	if reading.Expired(now, maxAge) {
		return Reading{}, false
	}
	return reading, known
}

// ArrivalsOn returns the Arrivals of one node.
func (s *LoadSeries) ArrivalsOn(node string) []*LoadShift {
	first := sort.Search(len(s.Arrivals), func(i int) bool { return s.Arrivals[i].To >= node })
	end := first
	for end < len(s.Arrivals) && s.Arrivals[end].To == node {
		end++
	}
	return s.Arrivals[first:end]
}

func (s *LoadSeries) addArrival(shift *LoadShift) {
	position := sort.Search(len(s.Arrivals), func(i int) bool { return s.Arrivals[i].To > shift.To })
	s.Arrivals = slices.Insert(s.Arrivals, position, shift)
}

// ShownAfter is the time after which samples reflect the move.
func (s *LoadShift) ShownAfter() time.Time { return s.Left.Add(s.Lag) }
