package strictyaml

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Encode is the inverse of Decode, for a pointer to a struct. It leaves out a field
// that is zero unless it is not so in defaults, which is of the same type.
func Encode[T any](value, defaults T) *yaml.Node {
	return encode(reflect.ValueOf(value), reflect.ValueOf(defaults))
}

func encode(value, defaults reflect.Value) *yaml.Node {
	value, defaults = reflect.Indirect(value), reflect.Indirect(defaults)
	node := &yaml.Node{Kind: yaml.MappingNode}
	switch {
	case value.Type() == nodeType:
		return new(value.Interface().(yaml.Node))
	case value.Type() == durationType:
		return Scalar(value.Interface().(metav1.Duration).Duration.String())
	case value.Kind() == reflect.Struct:
		for _, f := range fieldsOf(value.Type()) {
			var fallback reflect.Value
			if defaults.IsValid() {
				fallback = defaults.FieldByIndex(f.Index)
			}
			if field := value.FieldByIndex(f.Index); !field.IsZero() || field.Kind() != reflect.Pointer && fallback.IsValid() && !fallback.IsZero() {
				node.Content = append(node.Content, Scalar(f.key), encode(field, fallback))
			}
		}
	case value.Kind() == reflect.Map:
		keys := value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
		for _, key := range keys {
			node.Content = append(node.Content, Scalar(key.String()), encode(value.MapIndex(key), reflect.Value{}))
		}
	case value.Kind() == reflect.Slice:
		node.Kind = yaml.SequenceNode
		for i := range value.Len() {
			node.Content = append(node.Content, encode(value.Index(i), reflect.Value{}))
		}
	case value.Kind() == reflect.String:
		return Scalar(value.String())
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value.Interface())}
	}
	return node
}

// Scalar is a string, quoted if it could be read as anything else.
func Scalar(text string) *yaml.Node {
	node := &yaml.Node{}
	node.SetString(text)
	return node
}

// Pair is one key of a mapping, and its value.
type Pair struct{ Key, Value *yaml.Node }

// Pairs lists a mapping's keys, with those that "<<" merges in. It is empty for
// anything else.
func Pairs(node *yaml.Node) (pairs []Pair) {
	for _, e := range NewDecoder().entries(resolve(node), nil) {
		key := Scalar(e.key)
		key.Line = e.line
		pairs = append(pairs, Pair{key, e.value})
	}
	return pairs
}

// Field returns the value of a mapping's key, or nil.
func Field(node *yaml.Node, key string) *yaml.Node {
	for _, pair := range Pairs(node) {
		if pair.Key.Value == key && !isNull(pair.Value) {
			return pair.Value
		}
	}
	return nil
}

// Mapping makes one of some pairs.
func Mapping(pairs ...Pair) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, pair := range pairs {
		node.Content = append(node.Content, pair.Key, pair.Value)
	}
	return node
}

// HasKey reports whether the struct that target points to has a field for a key.
func HasKey[T any](target T, key string) bool {
	return slices.ContainsFunc(fieldsOf(reflect.ValueOf(target).Elem().Type()), func(f taggedField) bool { return f.key == key })
}
