package cluster

import "time"

// Earliest returns the earlier of two deadlines, where the zero time is none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
