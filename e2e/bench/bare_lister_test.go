package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestTheListerFindsTheContinueTokenAtTheStartOfAPage(t *testing.T) {
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), runtime.ContentTypeProtobuf)
	list := &corev1.PodList{ListMeta: metav1.ListMeta{Continue: "next"}, Items: make([]corev1.Pod, 100)}
	page, err := runtime.Encode(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), list)
	if err != nil {
		t.Fatal(err)
	}
	meta, err := listMetaOf(page[:100])
	if err != nil || meta.Continue != "next" {
		t.Errorf("got the token %q and the error %v, want next", meta.Continue, err)
	}
}
