package watchers

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// protobufMagic starts every protobuf reply of the API server.
var protobufMagic = []byte("k8s\x00")

// The numbers of the fields, in a reply and in every kind of list.
const (
	replyContent = 2
	listMeta     = 1
	listItem     = 2
)

// decoder makes objects of one kind. Each stream needs a copy of its own.
type decoder struct {
	empty  func() object
	sieve  sieve
	sifted []byte
}

func (d *decoder) decode(message []byte) (object, error) {
	d.sifted = d.sieve.sift(d.sifted[:0], message)
	o := d.empty()
	return o, o.Unmarshal(d.sifted)
}

// decodeList holds one object at a time, where client-go would hold the reply twice over
// and all of its objects.
func decodeList(reply *bufio.Reader, objects decoder, each func(object)) (list metav1.ListMeta, err error) {
	r := &fieldReader{from: reply}
	r.content(uint64(len(protobufMagic)))
	number, length := r.header()
	for ; r.err == nil && number != replyContent; number, length = r.header() {
		r.content(length)
	}
	// The length tells a reply that was cut short from a short list.
	for end := r.read + length; r.err == nil && r.read < end; {
		number, length := r.header()
		switch content := r.content(length); {
		case r.err != nil:
		case number == listMeta:
			r.err = list.Unmarshal(content)
		case number == listItem:
			var item object
			if item, r.err = objects.decode(content); r.err == nil {
				each(item)
			}
		}
	}
	if r.err == nil {
		_, r.err = io.Copy(io.Discard, reply) // or the connection could not be used again
	}
	return list, r.err
}

// fieldReader reads protobuf fields that have a length. It stops at its first error.
type fieldReader struct {
	from   *bufio.Reader
	read   uint64
	buffer []byte
	err    error
}

func (r *fieldReader) ReadByte() (byte, error) {
	r.read++
	return r.from.ReadByte()
}

func (r *fieldReader) varint() (value uint64) {
	if r.err == nil {
		value, r.err = binary.ReadUvarint(r)
	}
	return value
}

var errMalformed = errors.New("the reply is not the protobuf that was expected")

func (r *fieldReader) header() (number, length uint64) {
	const typeBits, withLength = 3, 2
	tag := r.varint()
	if r.err == nil && tag&(1<<typeBits-1) != withLength {
		r.err = errMalformed
	}
	return tag >> typeBits, r.varint()
}

// content is good until the next call.
func (r *fieldReader) content(length uint64) []byte {
	const largestObject = 64 << 20
	if r.err == nil && length > largestObject {
		r.err = errMalformed
	}
	if r.err == nil {
		r.buffer = slices.Grow(r.buffer[:0], int(length))[:length]
		_, r.err = io.ReadFull(r.from, r.buffer)
		r.read += length
	}
	return r.buffer
}

// decodeJSONList is for a server that does not speak protobuf.
func decodeJSONList(body io.Reader, each func(object)) (metav1.ListMeta, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	list, _, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, nil)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	accessor, err := meta.ListAccessor(list)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	return metav1.ListMeta{ResourceVersion: accessor.GetResourceVersion(), Continue: accessor.GetContinue()},
		meta.EachListItem(list, func(item runtime.Object) error {
			each(item.(object))
			return nil
		})
}
