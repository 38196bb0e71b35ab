package watchers

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// wholePageSize is for pages that are decoded in one piece.
const wholePageSize = 500

var errNotServed = errors.New("the API server has no such namespaced kind")

// followOwner starts to watch the owner's kind if that is new, since an
// annotation on a custom workload opts its pods in or out too. It runs under
// the sink's lock, so the pods wait for the kind from the moment they exist.
func (w *Watchers) followOwner(state *cluster.State, owner *cluster.Ref) {
	// Core kinds that own pods, such as Node and Pod, are not workloads.
	if owner == nil || owner.Kind.Group == "" || w.followed.Has(owner.Kind) {
		return
	}
	w.followed.Insert(owner.Kind)
	state.SetSource(owner.Kind, cluster.Syncing)
	w.watchCustom(owner.Kind)
}

func (w *Watchers) watchCustomKind(ctx context.Context, kind cluster.Kind) {
	backoff := wait.Backoff{Duration: time.Second, Factor: 2, Cap: 8 * time.Second, Steps: math.MaxInt}
	for {
		src, err := w.customSource(ctx, kind)
		switch {
		case err == nil:
			w.watchOptional(ctx, src)
			return
		case ctx.Err() != nil:
			return
		case isDenied(err) || errors.Is(err, errNotServed):
			w.doWithout(kind, err)
			return
		}
		w.Log.Warn("Cannot look up an owner's kind; its pods stay where they are", zap.Stringer("kind", kind), zap.Error(err))
		select {
		case <-w.Clock.After(backoff.Step()):
		case <-ctx.Done():
			return
		}
	}
}

func (w *Watchers) customSource(ctx context.Context, kind cluster.Kind) (source, error) {
	resource, err := w.discover(ctx, kind)
	if err != nil {
		return source{}, err
	}
	client := w.Metadata.Resource(resource)
	return w.ownerSource(kind, endpoint{open: client.Watch, page: func(ctx context.Context, options metav1.ListOptions, each func(object)) (metav1.ListMeta, error) {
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
	}}), nil
}

// discover finds the resource that serves a kind. Any version will do for
// metadata, and the one in an old ownerReference may be gone.
func (w *Watchers) discover(ctx context.Context, kind cluster.Kind) (schema.GroupVersionResource, error) {
	rest := w.Client.Discovery().RESTClient()
	var group metav1.APIGroup
	if err := rest.Get().AbsPath("/apis", kind.Group).Do(ctx).Into(&group); err != nil {
		return schema.GroupVersionResource{}, err
	}
	for _, version := range group.Versions {
		var resources metav1.APIResourceList
		if err := rest.Get().AbsPath("/apis", version.GroupVersion).Do(ctx).Into(&resources); err != nil {
			return schema.GroupVersionResource{}, err
		}
		for _, r := range resources.APIResources {
			if r.Kind == kind.Kind && r.Namespaced && !strings.Contains(r.Name, "/") {
				return schema.GroupVersionResource{Group: kind.Group, Version: version.Version, Resource: r.Name}, nil
			}
		}
	}
	return schema.GroupVersionResource{}, errNotServed
}
