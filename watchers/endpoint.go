package watchers

import (
	"bufio"
	"bytes"
	"context"
	"net/http"
	"reflect"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// endpoint is where a kind is served.
type endpoint struct {
	// page hands over the objects of one reply to a list.
	page func(ctx context.Context, options metav1.ListOptions, each func(object)) (metav1.ListMeta, error)
	open func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// pointerTo is an object that is a *T.
type pointerTo[T any] interface {
	*T
	object
}

// group is the part of a typed client that an endpoint needs.
type group interface{ RESTClient() rest.Interface }

func builtIn[T any, Object pointerTo[T]](client group, kind cluster.Kind) endpoint {
	e := &builtInEndpoint{client: client.RESTClient(), resource: cluster.ResourceOf(kind), objects: decoderFor[T, Object](kind)}
	return endpoint{e.page, e.open}
}

func decoderFor[T any, Object pointerTo[T]](kind cluster.Kind) decoder {
	return decoder{empty: func() object { return Object(new(T)) }, sieve: sieveFor(reflect.TypeFor[T](), cluster.Unread(kind))}
}

type builtInEndpoint struct {
	client   rest.Interface
	resource string
	objects  decoder
	// inProtobuf says how the last list came. A proxy may speak only JSON.
	inProtobuf atomic.Bool
}

func (e *builtInEndpoint) request(options metav1.ListOptions) *rest.Request {
	return e.client.Get().Resource(e.resource).VersionedParams(&options, scheme.ParameterCodec)
}

func (e *builtInEndpoint) page(ctx context.Context, options metav1.ListOptions, each func(object)) (metav1.ListMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := e.request(options).Stream(ctx)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer body.Close()
	reply := bufio.NewReader(body)
	start, err := reply.Peek(len(protobufMagic))
	if err != nil {
		return metav1.ListMeta{}, err
	}
	if e.inProtobuf.Store(bytes.Equal(start, protobufMagic)); e.inProtobuf.Load() {
		return decodeList(reply, e.objects, each)
	}
	return decodeJSONList(reply, each)
}

func (e *builtInEndpoint) open(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	request := e.request(options).MaxRetries(0)
	if !e.inProtobuf.Load() {
		return request.Watch(ctx)
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return nil, err
	}
	events := &eventDecoder{body: body, reader: fieldReader{from: bufio.NewReader(body)}, objects: e.objects}
	return watch.NewStreamWatcherWithLogger(klog.FromContext(ctx), events, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}
