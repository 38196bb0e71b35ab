package watchers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

const (
	// wholePageSize is for pages that are decoded in one piece.
	wholePageSize = 500
	// discoveryTimeout covers the lookup of one kind.
	discoveryTimeout = 30 * time.Second
)

var (
	errNotServed = errors.New("the API server does not serve this kind")
	// errNotAWorkload is permanent: neither a new version nor a new permission changes it.
	errNotAWorkload = errors.New("it is not a namespaced kind that can be watched")
)

// cannotBeRead reports whether an error is the API server's answer, and not a passing fault.
func cannotBeRead(err error) bool {
	return isDenied(err) || errors.Is(err, errNotServed) || errors.Is(err, errNotAWorkload)
}

// customSource reads the metadata of a custom kind, in a version that is served now.
func (w *Watchers) customSource(ctx context.Context, kind cluster.Kind) (source, error) {
	resource, err := w.discover(ctx, kind)
	if err != nil {
		return source{}, err
	}
	client := w.Metadata.Resource(resource)
	page := func(ctx context.Context, options metav1.ListOptions, each func(object)) (metav1.ListMeta, error) {
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		options.Limit = min(options.Limit, wholePageSize)
		list, err := client.List(ctx, options)
		if err != nil {
			return metav1.ListMeta{}, err
		}
		for i := range list.Items {
			each(&list.Items[i])
		}
		return list.ListMeta, nil
	}
	return w.ownerSource(kind, endpoint{open: client.Watch, page: page}), nil
}

// OwnerResource returns the resource that RBAC must grant for a kind of owner to be read. If no
// permission would help, the error says why.
func (w *Watchers) OwnerResource(ctx context.Context, kind cluster.Kind) (schema.GroupResource, error) {
	if cluster.BuiltIn(kind) {
		return schema.GroupResource{Group: kind.Group, Resource: cluster.ResourceOf(kind)}, nil
	}
	resource, err := w.discover(ctx, kind)
	return resource.GroupResource(), err
}

// discover finds the resource that serves a kind. Any version will do for
// metadata, and the one in an old ownerReference may be gone.
func (w *Watchers) discover(ctx context.Context, kind cluster.Kind) (schema.GroupVersionResource, error) {
	// Whoever creates a pod writes its ownerReferences, and the group becomes part of a URL.
	if len(validation.IsDNS1123Subdomain(kind.Group)) > 0 {
		return schema.GroupVersionResource{}, errNotServed
	}
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	client := w.Client.Discovery().RESTClient()
	var group metav1.APIGroup
	err := client.Get().AbsPath("/apis", kind.Group).Do(ctx).Into(&group)
	if apierrors.IsNotFound(err) {
		return schema.GroupVersionResource{}, errNotServed
	}
	if err != nil {
		return schema.GroupVersionResource{}, err
	}

	failure := errNotServed
	for _, version := range group.Versions {
		var resources metav1.APIResourceList
		if err := client.Get().AbsPath("/apis", version.GroupVersion).Do(ctx).Into(&resources); err != nil {
			// A version that has only just been withdrawn may still be listed in its group.
			if !apierrors.IsNotFound(err) {
				failure = err
			}
			continue
		}
		for _, resource := range resources.APIResources {
			isSubresource := strings.Contains(resource.Name, "/")
			if resource.Kind != kind.Kind || isSubresource {
				continue
			}
			if !resource.Namespaced || !slices.Contains(resource.Verbs, "watch") {
				return schema.GroupVersionResource{}, errNotAWorkload
			}
			return schema.GroupVersionResource{Group: kind.Group, Version: version.Version, Resource: resource.Name}, nil
		}
	}
	return schema.GroupVersionResource{}, failure
}
