package watchers

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// sieve takes fields out of a message in protobuf before it is decoded. Most of a pod is of no
// use to Reflex, and decoding it would be most of its work. A field that maps to nil is dropped,
// and one that maps to a sieve is put through that.
type sieve map[protowire.Number]sieve

// sieveFor drops the fields of a type that the paths name, as in "Spec.Containers.Env".
func sieveFor(message reflect.Type, paths []string) sieve {
	root := sieve{}
	for _, path := range paths {
		root.add(message, strings.Split(path, "."))
	}
	return root
}

func (s sieve) add(message reflect.Type, path []string) {
	for message.Kind() != reflect.Struct {
		message = message.Elem()
	}
	field, found := message.FieldByName(path[0])
	if !found || len(field.Index) > 1 {
		panic(message.Name() + " has no field " + path[0])
	}
	number, _ := strconv.Atoi(strings.Split(field.Tag.Get("protobuf"), ",")[1])
	switch n := protowire.Number(number); {
	case len(path) == 1:
		s[n] = nil
	case s[n] == nil:
		s[n] = sieve{}
		fallthrough
	default:
		s[n].add(field.Type, path[1:])
	}
}

// sift appends what is kept of a message. What does not parse is kept, for the decoder to refuse.
func (s sieve) sift(kept, message []byte) []byte {
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return append(kept, message...)
		}
		switch inner, named := s[number]; {
		case !named || kind != protowire.BytesType:
			kept = append(kept, message[:length]...)
		case inner != nil:
			kept = protowire.AppendTag(kept, number, kind)
			start := len(kept)
			kept = inner.sift(kept, contentOf(message))
			var prefix [10]byte
			kept = slices.Insert(kept, start, protowire.AppendVarint(prefix[:0], uint64(len(kept)-start))...)
		}
		message = message[length:]
	}
	return kept
}

// contentOf returns that of a message's first field, which must parse and have a length.
func contentOf(message []byte) []byte {
	_, _, tag := protowire.ConsumeTag(message)
	content, _ := protowire.ConsumeBytes(message[tag:])
	return content
}

// fieldOf returns the content of a field with a length, or nil.
func fieldOf(message []byte, wanted protowire.Number) []byte {
	for {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil
		}
		if number == wanted && kind == protowire.BytesType {
			return contentOf(message)
		}
		message = message[length:]
	}
}
