package watchers

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// fieldPruner removes fields from a protobuf message before it is decoded. Reflex reads only a small
// part of a pod, and decoding the rest would be much of its work.
type fieldPruner struct {
	messageType reflect.Type
	// rules is indexed by field number. A field with no rule is kept if keepsOthers is set.
	rules       []*fieldRule
	keepsOthers bool
}

// fieldRule has either a pruner for the message in the field, or a test of the whole field.
type fieldRule struct {
	nested *fieldPruner
	keep   func(field []byte) bool
}

// prunerWithout returns a pruner that removes the fields at the given Go paths, such as "Spec.Containers.Env".
func prunerWithout(messageType reflect.Type, paths []string) *fieldPruner {
	pruner := &fieldPruner{messageType: messageType, keepsOthers: true}
	for _, path := range paths {
		pruner.keepIf(path, func([]byte) bool { return false })
	}
	return pruner
}

// prunerWithOnly returns a pruner that removes all fields but those at the given Go paths.
func prunerWithOnly(messageType reflect.Type, paths []string) *fieldPruner {
	pruner := &fieldPruner{messageType: messageType}
	for _, path := range paths {
		pruner.keepIf(path, func([]byte) bool { return true })
	}
	return pruner
}

// keepIf sets the test for the field at a Go path. It panics if the type has no such field.
func (p *fieldPruner) keepIf(path string, keep func(field []byte) bool) {
	// The message may be behind a pointer, or be the element of a slice.
	messageType := p.messageType
	for messageType.Kind() != reflect.Struct {
		messageType = messageType.Elem()
	}
	name, rest, isNested := strings.Cut(path, ".")
	field, found := messageType.FieldByName(name)
	// A promoted field is numbered within its embedded struct, so the path has to name that struct.
	isPromoted := len(field.Index) > 1
	if !found || isPromoted {
		panic(messageType.Name() + " has no field " + name)
	}

	number := fieldNumber(field)
	for len(p.rules) <= int(number) {
		p.rules = append(p.rules, nil)
	}
	if !isNested {
		p.rules[number] = &fieldRule{keep: keep}
		return
	}
	if p.rules[number] == nil {
		p.rules[number] = &fieldRule{nested: &fieldPruner{messageType: field.Type, keepsOthers: p.keepsOthers}}
	}
	p.rules[number].nested.keepIf(rest, keep)
}

func (p *fieldPruner) ruleFor(number protowire.Number) *fieldRule {
	if int(number) >= len(p.rules) {
		return nil
	}
	return p.rules[number]
}

// fieldNumber reads the number from a struct tag such as `protobuf:"bytes,7,rep,name=env"`.
func fieldNumber(field reflect.StructField) protowire.Number {
	parts := strings.Split(field.Tag.Get("protobuf"), ",")
	number, err := strconv.Atoi(parts[1])
	if err != nil {
		panic(field.Name + " has no protobuf field number")
	}
	return protowire.Number(number)
}

// prune appends the fields that are kept to out. It keeps whatever it cannot parse, so that the
// decoder reports the error.
func (p *fieldPruner) prune(out, message []byte) []byte {
	for len(message) > 0 {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			return append(out, message...)
		}
		field := message[:length]
		message = message[length:]

		rule := p.ruleFor(number)
		switch {
		case rule == nil:
			if p.keepsOthers {
				out = append(out, field...)
			}
		case wireType != protowire.BytesType:
			// Every rule is for a string or a message, so this field is malformed.
			out = append(out, field...)
		case rule.nested != nil:
			out = protowire.AppendTag(out, number, wireType)
			out = rule.nested.pruneWithLength(out, fieldContent(field))
		case rule.keep(field):
			out = append(out, field...)
		}
	}
	return out
}

// pruneWithLength appends a pruned message, preceded by its new length.
func (p *fieldPruner) pruneWithLength(out, message []byte) []byte {
	start := len(out)
	out = p.prune(out, message)
	var scratch [binary.MaxVarintLen64]byte
	length := protowire.AppendVarint(scratch[:0], uint64(len(out)-start))
	return slices.Insert(out, start, length...)
}
