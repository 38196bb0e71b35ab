package watchers

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/rest/fake"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// serving answers every request for pods with the same reply.
func serving(reply []byte) endpoint {
	return builtIn[v1.Pod](corev1client.New(&fake.RESTClient{
		NegotiatedSerializer: scheme.Codecs.WithoutConversion(), GroupVersion: v1.SchemeGroupVersion,
		Resp: &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(reply))},
	}), cluster.KindPod)
}

func TestAListIsDecodedWholeOrNotAtAll(t *testing.T) {
	want := v1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7", Continue: "next"}}
	for _, name := range []string{"long-enough-to-be-overwritten", "b", "c"} {
		want.Items = append(want.Items, v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{name: name}}})
	}
	for _, mediaType := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
		info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
		reply, err := runtime.Encode(scheme.Codecs.EncoderForVersion(info.Serializer, v1.SchemeGroupVersion), &want)
		if err != nil {
			t.Fatal(err)
		}
		for length := range len(reply) + 1 {
			var got v1.PodList
			got.ListMeta, err = serving(reply[:length]).page(t.Context(), metav1.ListOptions{}, func(o object) { got.Items = append(got.Items, *o.(*v1.Pod)) })
			if diff := cmp.Diff(want, got); err == nil && diff != "" || err != nil && length == len(reply) {
				t.Fatalf("%s, %d of %d bytes: %v (-want +got):\n%s", mediaType, length, len(reply), err, diff)
			}
		}
	}
}

func TestEachOptionalKindHasASource(t *testing.T) {
	w := &Watchers{Client: kubernetes.NewForConfigOrDie(&rest.Config{})}
	if !slices.EqualFunc(w.optionalSources(), cluster.Optionals, func(s source, o cluster.Optional) bool { return s.kind == o.Kind }) {
		t.Error("optionalSources and cluster.Optionals differ")
	}
}
