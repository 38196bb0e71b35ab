package planner

import (
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// podQueries say where one pod may go. They take a few kilobytes, and a choice of donors may ask about most pods of a cluster.
type podQueries struct {
	scheduler *placement.Query
	guard     rule.Destinations
}

const (
	// A search goes over its pods again and again. If the oldest queries always gave way, then none would last until the next
	// round. So those of the first keptQueries pods stay, and the other pods take turns in recycledQueries places.
	keptQueries     = 4096
	recycledQueries = 256
)

// queryCache bounds the memory that the podQueries of a model take. Its zero value is empty.
type queryCache struct {
	holders []*podRecord
	// turn is the one of the recycled places that is taken next.
	turn int
}

// put gives a record its queries, and may take those of another away.
func (c *queryCache) put(record *podRecord, queries *podQueries) {
	record.queries = queries
	if len(c.holders) < keptQueries+recycledQueries {
		c.holders = append(c.holders, record)
		return
	}
	recycled := c.holders[keptQueries:]
	recycled[c.turn].queries = nil
	recycled[c.turn] = record
	c.turn = (c.turn + 1) % recycledQueries
}
