package cow

import "slices"

// Slice is a copy-on-write slice. The zero value is empty and ready to use.
type Slice[T any] struct {
	items []T
	stamp Stamp
}

// Items returns the elements. The caller must not change them.
func (s *Slice[T]) Items() []T { return slices.Clip(s.items) }

// Edit replaces the elements with what change returns. change may modify its argument.
func (s *Slice[T]) Edit(w *Writer, change func([]T) []T) {
	if !w.Owns(s.stamp) {
		s.items = slices.Clone(s.items)
		s.stamp = w.Stamp()
	}
	s.items = change(s.items)
}

// MultiMap is a copy-on-write map of slices. The zero value is empty and ready to use.
type MultiMap[K comparable, V any] struct {
	lists Map[K, Slice[V]]
}

// Len counts the keys.
func (m *MultiMap[K, V]) Len() int { return m.lists.Len() }

// Get returns the values of a key. The caller must not change them.
func (m *MultiMap[K, V]) Get(key K) []V {
	list := m.lists.Get(key)
	return list.Items()
}

// Edit is Slice.Edit for the values of one key. A key that is left without values is removed.
func (m *MultiMap[K, V]) Edit(w *Writer, key K, change func([]V) []V) {
	list := m.lists.Get(key)
	list.Edit(w, change)
	if len(list.items) == 0 {
		m.lists.Delete(w, key)
	} else {
		m.lists.Set(w, key, list)
	}
}

// Append returns a change for Edit that adds an item at the end.
func Append[T any](item T) func([]T) []T {
	return func(items []T) []T { return append(items, item) }
}

// Remove returns a change for Edit that removes the first occurrence of an item, if there is one.
func Remove[T comparable](item T) func([]T) []T {
	return func(items []T) []T {
		if i := slices.Index(items, item); i >= 0 {
			return slices.Delete(items, i, i+1)
		}
		return items
	}
}

// Replace returns a change for Edit that replaces the first occurrence of old, if there is one.
func Replace[T comparable](old, item T) func([]T) []T {
	return func(items []T) []T {
		if i := slices.Index(items, old); i >= 0 {
			items[i] = item
		}
		return items
	}
}
