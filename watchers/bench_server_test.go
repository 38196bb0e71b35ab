package watchers

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

const (
	podsPerWorkload = 10
	podsPerNode     = 30
	// firstVersion has eight digits, so that every resourceVersion fills its placeholder.
	firstVersion = 10_000_000
)

// podServer is an http.RoundTripper that lists and watches pods in protobuf. It runs in the process
// that is measured, so it makes each pod by patching one encoded template, and holds no reply in memory.
type podServer struct {
	// versions has the resourceVersion of each pod, and latest is the highest that was given out.
	versions []int
	latest   int
	// watches has each new watch. The benchmark sends it the events to deliver.
	watches chan chan<- io.Reader

	listItem, added, modified podTemplate
}

func newPodServer(b *testing.B, pods int) *podServer {
	pod := realisticPod(b)
	s := &podServer{
		versions: make([]int, pods),
		latest:   firstVersion,
		watches:  make(chan chan<- io.Reader, 1),
		listItem: newPodTemplate(encodeField(listItemField, marshal(pod))),
		added:    newPodTemplate(encodeEvent(watch.Added, "Pod", pod)),
		modified: newPodTemplate(encodeEvent(watch.Modified, "Pod", pod)),
	}
	s.touchEvery(1)
	return s
}

// touchEvery gives every nth pod a new resourceVersion.
func (s *podServer) touchEvery(n int) {
	for i := 0; i < len(s.versions); i += n {
		s.latest++
		s.versions[i] = s.latest
	}
}

// RoundTrip implements http.RoundTripper.
func (s *podServer) RoundTrip(request *http.Request) (*http.Response, error) {
	var options metav1.ListOptions
	err := scheme.ParameterCodec.DecodeParameters(request.URL.Query(), v1.SchemeGroupVersion, &options)
	if err != nil {
		return nil, err
	}
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {runtime.ContentTypeProtobuf}}}
	if options.Watch {
		response.Body = s.watch(request.Context(), options)
	} else {
		response.Body = io.NopCloser(s.list(options))
	}
	return response, nil
}

func (s *podServer) list(options metav1.ListOptions) io.Reader {
	first, _ := strconv.Atoi(options.Continue) // The first page has no token, and starts at 0.
	end := len(s.versions)
	listMeta := &metav1.ListMeta{ResourceVersion: strconv.Itoa(s.latest)}
	// A real API server also ignores the limit of a list at version 0.
	if options.Limit > 0 && options.ResourceVersion != "0" && first+int(options.Limit) < end {
		end = first + int(options.Limit)
		listMeta.Continue = strconv.Itoa(end)
		listMeta.RemainingItemCount = new(int64(len(s.versions) - end))
	}
	metaField := encodeField(listMetaField, marshal(listMeta))
	length := len(metaField) + (end-first)*len(s.listItem.encoded)
	head := append(encodeEnvelope("PodList", length), metaField...)
	return io.MultiReader(bytes.NewReader(head), s.pods(s.listItem, first, end))
}

func (s *podServer) watch(ctx context.Context, options metav1.ListOptions) io.ReadCloser {
	ctx, cancel := context.WithCancel(ctx)
	events := make(chan io.Reader, 2)
	body := &watchBody{events: events, done: ctx.Done(), cancel: cancel, current: http.NoBody}
	if options.SendInitialEvents != nil {
		bookmark := &v1.Pod{}
		bookmark.ResourceVersion = strconv.Itoa(s.latest)
		bookmark.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
		body.current = io.MultiReader(s.allPods(s.added), bytes.NewReader(encodeEvent(watch.Bookmark, "Pod", bookmark)))
	}
	s.watches <- events
	return body
}

func (s *podServer) allPods(template podTemplate) io.Reader {
	return s.pods(template, 0, len(s.versions))
}

// pods returns the encoded pods from first up to end.
func (s *podServer) pods(template podTemplate, first, end int) io.Reader {
	return &podReader{template: template.clone(), versions: s.versions[:end], next: first}
}

// newPodEvent returns the event for a pod that no list has, and that pod's resourceVersion.
func (s *podServer) newPodEvent() (event io.Reader, resourceVersion int) {
	s.latest++
	return bytes.NewReader(s.added.clone().fill(s.latest, s.latest)), s.latest
}

func expiredEvent() io.Reader {
	return bytes.NewReader(encodeEvent(watch.Error, "Status", &apierrors.NewResourceExpired("too old").ErrStatus))
}

// podTemplate is an encoded pod with placeholders of eight bytes.
type podTemplate struct {
	encoded                      []byte
	workload, pod, node, version []int
}

func newPodTemplate(encoded []byte) podTemplate {
	offsetsOf := func(placeholder string) (offsets []int) {
		for i := range encoded {
			if bytes.HasPrefix(encoded[i:], []byte(placeholder)) {
				offsets = append(offsets, i)
			}
		}
		return offsets
	}
	return podTemplate{
		encoded:  encoded,
		workload: offsetsOf("WORKLOAD"),
		pod:      offsetsOf("PODINDEX"),
		node:     offsetsOf("NODEINDX"),
		version:  offsetsOf("RVERSION"),
	}
}

func (t podTemplate) clone() podTemplate {
	t.encoded = slices.Clone(t.encoded)
	return t
}

// fill returns the pod with the given index. The result is valid until the next call.
func (t podTemplate) fill(index, resourceVersion int) []byte {
	t.write(t.workload, index/podsPerWorkload)
	t.write(t.pod, index)
	t.write(t.node, index/podsPerNode)
	t.write(t.version, resourceVersion)
	return t.encoded
}

func (t podTemplate) write(offsets []int, number int) {
	var digits [8]byte
	for i := range slices.Backward(digits[:]) {
		digits[i] = byte('0' + number%10)
		number /= 10
	}
	for _, offset := range offsets {
		copy(t.encoded[offset:], digits[:])
	}
}

// podReader makes each pod when it is read.
type podReader struct {
	template podTemplate
	versions []int
	next     int
	current  bytes.Reader
}

func (r *podReader) Read(buffer []byte) (int, error) {
	if r.current.Len() == 0 && r.next < len(r.versions) {
		r.current.Reset(r.template.fill(r.next, r.versions[r.next]))
		r.next++
	}
	return r.current.Read(buffer)
}

// watchBody delivers the readers from a channel, one after the other.
type watchBody struct {
	events  <-chan io.Reader
	done    <-chan struct{}
	cancel  context.CancelFunc
	current io.Reader
}

func (w *watchBody) Read(buffer []byte) (int, error) {
	for {
		n, _ := w.current.Read(buffer) // These readers fail only at their end.
		if n > 0 {
			return n, nil
		}
		select {
		case w.current = <-w.events:
		case <-w.done:
			return 0, io.EOF
		}
	}
}

func (w *watchBody) Close() error {
	w.cancel()
	return nil
}

type marshaler interface{ Marshal() ([]byte, error) }

func marshal(message marshaler) []byte {
	encoded, err := message.Marshal()
	utilruntime.Must(err)
	return encoded
}

func encodeField(number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), content)
}

// encodeEnvelope returns what precedes a message of the given length in a reply.
func encodeEnvelope(kind string, length int) []byte {
	const unknownTypeMetaField = 1
	typeMeta := marshal(&runtime.TypeMeta{APIVersion: "v1", Kind: kind})
	envelope := slices.Concat(protobufMagic, encodeField(unknownTypeMetaField, typeMeta))
	envelope = protowire.AppendTag(envelope, unknownRawField, protowire.BytesType)
	return protowire.AppendVarint(envelope, uint64(length))
}

func encodeEvent(eventType watch.EventType, kind string, obj marshaler) []byte {
	message := marshal(obj)
	raw := append(encodeEnvelope(kind, len(message)), message...)
	event := marshal(&metav1.WatchEvent{Type: string(eventType), Object: runtime.RawExtension{Raw: raw}})
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(event))), event...)
}
