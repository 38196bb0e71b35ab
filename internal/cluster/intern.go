package cluster

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"unique"
	"weak"

	"k8s.io/apimachinery/pkg/labels"
)

// message is an API struct. Its protobuf encoding sorts map keys, so equal
// values encode equally.
type message interface {
	Marshal() ([]byte, error)
}

type digest [sha256.Size]byte

// interner hands out one *T per distinct message, for as long as any pod
// still points at it.
type interner[T any] struct {
	mu     sync.Mutex
	values map[digest]weak.Pointer[T]
}

func (in *interner[T]) intern(source message, build func() *T) *T {
	encoded, err := source.Marshal()
	if err != nil {
		return build() // correct, only not shared
	}
	key := digest(sha256.Sum256(encoded))

	in.mu.Lock()
	defer in.mu.Unlock()
	if value := in.values[key].Value(); value != nil {
		return value
	}
	if in.values == nil {
		in.values = map[digest]weak.Pointer[T]{}
	}
	value := build()
	in.values[key] = weak.Make(value)
	runtime.AddCleanup(value, in.forget, key)
	return value
}

func (in *interner[T]) forget(key digest) {
	in.mu.Lock()
	defer in.mu.Unlock()
	// The key may have been interned again since its old value died.
	if in.values[key].Value() == nil {
		delete(in.values, key)
	}
}

// shared returns a copy of the text that others have too, as long as they ask for it often.
func shared(text string) string { return unique.Make(text).Value() }

func sharedLabels(set labels.Set) labels.Set {
	if set == nil {
		return nil
	}
	copied := make(labels.Set, len(set))
	for key, value := range set {
		copied[shared(key)] = shared(value)
	}
	return copied
}
