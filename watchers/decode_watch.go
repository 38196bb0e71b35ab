package watchers

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// eventDecoder is a watch.Decoder for protobuf that prunes each object before it decodes it.
type eventDecoder struct {
	body   io.Closer
	reader fieldReader
	// keys decodes the deleted objects, and objects all others.
	objects, keys objectDecoder
}

func newEventDecoder(body io.ReadCloser, objects, keys objectDecoder) *eventDecoder {
	return &eventDecoder{body: body, reader: fieldReader{stream: bufio.NewReader(body)}, objects: objects, keys: keys}
}

// Close implements watch.Decoder.
func (d *eventDecoder) Close() { d.body.Close() }

// Decode implements watch.Decoder.
func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	event, err := d.readFrame()
	if err != nil {
		return "", nil, err
	}
	eventType := watch.EventType(findField(event, eventTypeField))
	extension := findField(event, eventObjectField)
	unknown, isProtobuf := bytes.CutPrefix(findField(extension, extensionRawField), protobufMagic)
	message := findField(unknown, unknownRawField)
	if !isProtobuf || message == nil {
		return "", nil, errMalformed
	}

	if eventType == watch.Error {
		status := &metav1.Status{}
		err := status.Unmarshal(message)
		return eventType, status, err
	}
	decoder := d.objects
	if eventType == watch.Deleted {
		decoder = d.keys
	}
	obj, err := decoder.decode(message)
	return eventType, obj, err
}

// readFrame returns the next metav1.WatchEvent. On the wire, each one follows its length in four bytes.
func (d *eventDecoder) readFrame() ([]byte, error) {
	const lengthSize = 4
	length, err := d.reader.readBytes(lengthSize)
	if err != nil {
		return nil, err
	}
	return d.reader.readBytes(uint64(binary.BigEndian.Uint32(length)))
}
