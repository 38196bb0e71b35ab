package watchers

import (
	"reflect"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// objectDecoder decodes the objects of one kind from protobuf. It reuses buffers, so each stream needs its own.
type objectDecoder interface {
	decode(message []byte) (object, error)
}

// newObjectDecoder returns a decoder for the fields that the kind's record needs.
func newObjectDecoder(spec kindSpec) objectDecoder {
	if spec.kind == cluster.KindPod {
		return newPodDecoder()
	}
	pruner := prunerWithout(reflect.TypeOf(spec.newObject()), cluster.PrunedFields(spec.kind))
	return &pruningDecoder{newObject: spec.newObject, pruner: pruner}
}

// newKeyDecoder returns a decoder for the key and the resourceVersion, which is all that a deletion needs.
func newKeyDecoder(spec kindSpec) objectDecoder {
	fields := []string{"ObjectMeta.Namespace", "ObjectMeta.Name", "ObjectMeta.ResourceVersion"}
	return &pruningDecoder{newObject: spec.newObject, pruner: prunerWithOnly(reflect.TypeOf(spec.newObject()), fields)}
}

// pruningDecoder decodes the fields that its pruner keeps.
type pruningDecoder struct {
	newObject func() object
	pruner    *fieldPruner
	pruned    []byte
}

func (d *pruningDecoder) decode(message []byte) (object, error) {
	d.pruned = d.pruner.prune(d.pruned[:0], message)
	obj := d.newObject()
	err := obj.Unmarshal(d.pruned)
	return obj, err
}
