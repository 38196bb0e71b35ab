package placement

import (
	"sync"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// scratch lends out slices with an element for each node. A Landing needs several, and in a large cluster
// it would cost more to collect those as garbage than to fill them.
type scratch[T any] struct{ pool sync.Pool }

var (
	nodeScratch    scratch[*cluster.Node]
	indexScratch   scratch[int]
	scoreScratch   scratch[int64]
	penaltyScratch scratch[float64]
)

// borrow returns a slice of zeros.
func (s *scratch[T]) borrow(length int) []T {
	used, found := s.pool.Get().(*[]T)
	if !found || cap(*used) < length {
		return make([]T, length)
	}
	items := (*used)[:length]
	clear(items)
	return items
}

// giveBack takes a slice that nobody will use again.
func (s *scratch[T]) giveBack(items []T) { s.pool.Put(&items) }
