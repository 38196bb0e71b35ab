package watchers

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// protobufMagic starts every protobuf reply of the API server. A runtime.Unknown follows it.
var protobufMagic = []byte("k8s\x00")

// These field numbers are part of the Kubernetes wire format.
const (
	unknownRawField   protowire.Number = 2 // runtime.Unknown.Raw
	listMetaField     protowire.Number = 1 // ListMeta, in every kind of list
	listItemField     protowire.Number = 2 // Items, in every kind of list
	eventTypeField    protowire.Number = 1 // metav1.WatchEvent.Type
	eventObjectField  protowire.Number = 2 // metav1.WatchEvent.Object
	extensionRawField protowire.Number = 1 // runtime.RawExtension.Raw
	volumeSourceField protowire.Number = 2 // v1.Volume.VolumeSource
)

// maxObjectSize keeps a corrupt length from causing a huge allocation. etcd stores nothing this large.
const maxObjectSize = 64 << 20

var errMalformed = errors.New("the API server's reply is not the protobuf that was expected")

// fieldReader reads length-delimited protobuf fields from a stream.
type fieldReader struct {
	stream *bufio.Reader
	// offset is the number of bytes read so far.
	offset uint64
	buffer []byte
}

// ReadByte implements io.ByteReader.
func (r *fieldReader) ReadByte() (byte, error) {
	r.offset++
	return r.stream.ReadByte()
}

// readHeader reads the number and the length of the next field, but not its content.
func (r *fieldReader) readHeader() (number protowire.Number, length uint64, err error) {
	tag, err := binary.ReadUvarint(r)
	if err != nil {
		return 0, 0, err
	}
	number, wireType := protowire.DecodeTag(tag)
	if wireType != protowire.BytesType {
		return 0, 0, errMalformed
	}
	length, err = binary.ReadUvarint(r)
	return number, length, err
}

// readBytes returns a slice that is valid only until the next call.
func (r *fieldReader) readBytes(length uint64) ([]byte, error) {
	if length > maxObjectSize {
		return nil, errMalformed
	}
	r.buffer = slices.Grow(r.buffer[:0], int(length))[:length]
	r.offset += length
	_, err := io.ReadFull(r.stream, r.buffer)
	return r.buffer, err
}

// skipTo discards fields until it finds the wanted one, and returns the length of that field's content.
func (r *fieldReader) skipTo(wanted protowire.Number) (uint64, error) {
	for {
		number, length, err := r.readHeader()
		if err != nil || number == wanted {
			return length, err
		}
		_, err = r.readBytes(length)
		if err != nil {
			return 0, err
		}
	}
}

// findField returns the content of a message's length-delimited field, or nil if there is none.
func findField(message []byte, wanted protowire.Number) []byte {
	for {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil
		}
		if number == wanted && wireType == protowire.BytesType {
			return fieldContent(message)
		}
		message = message[length:]
	}
}

// fieldContent strips the tag and the length from a well-formed, length-delimited field.
func fieldContent(field []byte) []byte {
	_, _, tagLength := protowire.ConsumeTag(field)
	content, _ := protowire.ConsumeBytes(field[tagLength:])
	return content
}
