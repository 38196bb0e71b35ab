package watchers

import (
	"bytes"
	"encoding/binary"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// The numbers of the fields in a watch event, and in the wrapper around its object.
const (
	eventType   = 1
	eventObject = 2
	wrapperRaw  = 1
)

// eventDecoder is a watch.Decoder for protobuf that sifts each object.
type eventDecoder struct {
	body    io.Closer
	reader  fieldReader
	objects decoder
}

func (d *eventDecoder) Close() { d.body.Close() }

func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	const lengthBytes = 4
	length := d.reader.content(lengthBytes)
	if d.reader.err != nil {
		return "", nil, d.reader.err
	}
	event := d.reader.content(uint64(binary.BigEndian.Uint32(length)))
	if d.reader.err != nil {
		return "", nil, d.reader.err
	}
	reply, isProtobuf := bytes.CutPrefix(fieldOf(fieldOf(event, eventObject), wrapperRaw), protobufMagic)
	change, content := watch.EventType(fieldOf(event, eventType)), fieldOf(reply, replyContent)
	if !isProtobuf || content == nil {
		return "", nil, errMalformed
	}
	if change == watch.Error {
		status := &metav1.Status{}
		return change, status, status.Unmarshal(content)
	}
	o, err := d.objects.decode(content)
	return change, o, err
}
