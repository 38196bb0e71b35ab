package watchers

import (
	"bufio"
	"bytes"
	"context"
	"net/http"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// builtInEndpoint reads a built-in kind. It decodes protobuf itself, one object at a time and
// without the fields that Reflex never reads.
type builtInEndpoint struct {
	client   rest.Interface
	apiPath  string
	resource string
	spec     kindSpec
	// newDecoder is called for each request, so that requests share no buffers.
	newDecoder func(kindSpec) objectDecoder
	// speaksProtobuf is true if the last list came in protobuf. A proxy may speak only JSON.
	speaksProtobuf atomic.Bool
}

func (w *Watchers) builtInEndpoint(spec kindSpec) *builtInEndpoint {
	// Each request names its whole path, so the REST client of the core group serves all groups.
	return newBuiltInEndpoint(w.Client.CoreV1().RESTClient(), spec)
}

func newBuiltInEndpoint(client rest.Interface, spec kindSpec) *builtInEndpoint {
	return &builtInEndpoint{
		client:     client,
		apiPath:    apiPathOf(spec.newObject()),
		resource:   cluster.ResourceOf(spec.kind),
		spec:       spec,
		newDecoder: newObjectDecoder,
	}
}

// apiPathOf returns the path of an object's group and version, such as /apis/apps/v1.
func apiPathOf(obj object) string {
	kinds, _, err := scheme.Scheme.ObjectKinds(obj)
	utilruntime.Must(err) // client-go's scheme has every built-in type.
	groupVersion := kinds[0].GroupVersion()
	if groupVersion.Group == v1.GroupName {
		return "/api/" + groupVersion.Version
	}
	return "/apis/" + groupVersion.String()
}

func (e *builtInEndpoint) request(options metav1.ListOptions) *rest.Request {
	return e.client.Get().AbsPath(e.apiPath).Resource(e.resource).VersionedParams(&options, scheme.ParameterCodec)
}

func (e *builtInEndpoint) listPage(ctx context.Context, options metav1.ListOptions, each func(object)) (metav1.ListMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := e.request(options).Stream(ctx)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer body.Close()

	reply := bufio.NewReader(body)
	prefix, err := reply.Peek(len(protobufMagic))
	if err != nil {
		return metav1.ListMeta{}, err
	}
	isProtobuf := bytes.Equal(prefix, protobufMagic)
	e.speaksProtobuf.Store(isProtobuf)
	if !isProtobuf {
		return decodeJSONList(reply, each)
	}
	return decodeProtobufList(reply, e.newDecoder(e.spec), each)
}

func (e *builtInEndpoint) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	// client-go's own retries would hide an outage, during which the kind has to count as stale.
	request := e.request(options).MaxRetries(0)
	if !e.speaksProtobuf.Load() {
		return request.Watch(ctx)
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	events := newEventDecoder(body, e.newDecoder(e.spec), newKeyDecoder(e.spec))
	return watch.NewStreamWatcherWithLogger(klog.FromContext(ctx), events, reporter), nil
}
