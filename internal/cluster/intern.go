package cluster

import (
	"crypto/sha256"
	"runtime"
	"slices"
	"sync"
	"unique"
	"weak"

	"k8s.io/apimachinery/pkg/labels"
)

// message is an API struct. Its protobuf encoding sorts map keys, so equal
// values encode equally.
type message interface {
	Size() int
	MarshalToSizedBuffer([]byte) (int, error)
}

type digest [sha256.Size]byte

// interner returns the same *T for equal messages, so that replicas share one copy. It holds its
// values weakly, so a value is freed once no pod points at it.
type interner[T any] struct {
	mu     sync.Mutex
	values map[digest]weak.Pointer[T]
	// encoded is a buffer that is reused for each message.
	encoded []byte
}

func (in *interner[T]) intern(source message, build func() *T) *T {
	in.mu.Lock()
	defer in.mu.Unlock()
	size := source.Size()
	in.encoded = slices.Grow(in.encoded[:0], size)[:size]
	_, err := source.MarshalToSizedBuffer(in.encoded)
	if err != nil {
		return build() // The value is still correct. It just is not shared.
	}
	key := digest(sha256.Sum256(in.encoded))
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

// internString returns a shared copy of the text. The runtime may forget the copy at any garbage
// collection, so only texts that are interned often end up shared.
func internString(text string) string { return unique.Make(text).Value() }

func sharedLabels(set labels.Set) labels.Set {
	if set == nil {
		return nil
	}
	copied := make(labels.Set, len(set))
	for key, value := range set {
		copied[internString(key)] = internString(value)
	}
	return copied
}
