package watchers

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest/fake"
)

// serving answers every request for pods with the same reply.
func serving(reply []byte) endpoint {
	client := &fake.RESTClient{
		NegotiatedSerializer: scheme.Codecs.WithoutConversion(),
		GroupVersion:         v1.SchemeGroupVersion,
		Resp:                 &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(reply))},
	}
	return newBuiltInEndpoint(client, podKind)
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
			collect := func(o object) { got.Items = append(got.Items, *o.(*v1.Pod)) }
			got.ListMeta, err = serving(reply[:length]).listPage(t.Context(), metav1.ListOptions{}, collect)
			if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err == nil && diff != "" || err != nil && length == len(reply) {
				t.Fatalf("%s, %d of %d bytes: %v (-want +got):\n%s", mediaType, length, len(reply), err, diff)
			}
		}
	}
}
