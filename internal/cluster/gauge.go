package cluster

import (
	"maps"
	"slices"
	"time"
)

// Reading is the measured load of one node.
type Reading struct {
	// Values has one entry for each of the gauge's metrics.
	Values []float64
	// Pods has, by key, the usage of those of the node's pods that were measured.
	Pods map[string]Resources
	// SampledAt is the time of the oldest sample behind the values. It is zero for a reading
	// that a plan only supposes, which does not age.
	SampledAt time.Time
	// HotPolls counts the consecutive polls, this one included, in which some
	// value was over its threshold.
	HotPolls int
	// Interrupted is a streak that may yet go on, after the CalmPolls since.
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

// Shift is the load that a move takes off its node.
type Shift struct {
	Gauge string
	// Trigger is the reading that set off the move's batch, and Amounts is the
	// victim's part of the load.
	Trigger, Amounts []float64
	// Lag is how long the readings take to show the move.
	Lag time.Duration

	// The rest is filled in, and kept up to date, once the move has begun.
	Victim   *Pod
	From, To string
	// Left is when the victim was evicted, and later when it was deleted.
	Left   time.Time
	DryRun bool
}

// Gauge is one rule's view of measured load: the latest readings, and the moves
// that those do not show yet.
type Gauge struct {
	// Readings are those of the last poll, which has none for a node whose load is unknown. That
	// poll may be long ago, so a decision must go through Fresh.
	Readings map[string]Reading
	// PolledAt is when the last poll ended.
	PolledAt time.Time
	// Departures are the moves of each node's current batch, oldest first. A
	// batch is forgotten as a whole, once a reading shows its last move.
	Departures map[string][]*Shift
	// Arrivals are the moves that their destination's reading does not show.
	Arrivals []*Shift
}

// Fresh returns a node's reading, unless it has none or that is older than maxAge.
func (g *Gauge) Fresh(node string, now time.Time, maxAge time.Duration) (reading Reading, known bool) {
	reading, known = g.Readings[node]
	if reading.Expired(now, maxAge) {
		return Reading{}, false
	}
	return reading, known
}

// Gauge returns the named gauge, or nil before its first poll.
func (s *State) Gauge(name string) *Gauge { return s.gauges[name] }

func (s *State) gauge(name string) *Gauge {
	if s.gauges[name] == nil {
		s.gauges[name] = &Gauge{Departures: map[string][]*Shift{}}
	}
	return s.gauges[name]
}

// SetLoad records a poll.
func (s *State) SetLoad(name string, readings map[string]Reading) {
	gauge := s.gauge(name)
	for _, node := range s.nodeList {
		if (readings[node.Name].HotPolls > 0) != (gauge.Readings[node.Name].HotPolls > 0) {
			s.emitNode(LoadCrossed, node.Name)
		}
	}
	gauge.Readings = readings
	gauge.PolledAt = s.clock.Now()

	shows := func(node string, shift *Shift) bool {
		return s.Node(node) == nil || !s.stillRuns(shift) && readings[node].SampledAt.After(shift.ShownAfter())
	}
	maps.DeleteFunc(gauge.Departures, func(node string, batch []*Shift) bool {
		return !slices.ContainsFunc(batch, func(shift *Shift) bool { return !shows(node, shift) })
	})
	gauge.Arrivals = slices.DeleteFunc(gauge.Arrivals, func(shift *Shift) bool {
		_, measured := readings[shift.To]
		return shows(shift.To, shift) || !measured && s.clock.Now().After(shift.ShownAfter())
	})
	s.emit(LoadPolled, name)
}

// longestExit is when a pod that is still terminating is taken to be stuck.
const longestExit = time.Hour

// stillRuns reports whether an evicted pod is using up its grace period.
func (s *State) stillRuns(shift *Shift) bool {
	victim := shift.Victim
	return s.pods[victim.Key] == victim && victim.Leaving() && !victim.Finished() && !shift.DryRun && s.clock.Now().Before(shift.Left.Add(longestExit))
}

// ShownAfter is the time after which samples reflect the move.
func (s *Shift) ShownAfter() time.Time { return s.Left.Add(s.Lag) }

// AddShift counts the load of a move that has begun against its gauge.
func (s *State) AddShift(shift *Shift) {
	gauge := s.gauge(shift.Gauge)
	appendTo(gauge.Departures, shift.From, shift)
	gauge.Arrivals = append(gauge.Arrivals, shift)
}

// RemoveShift is for a move that was cancelled.
func (s *State) RemoveShift(shift *Shift) {
	gauge := s.gauge(shift.Gauge)
	removeFrom(gauge.Departures, shift.From, shift)
	gauge.Arrivals = without(gauge.Arrivals, shift)
}
