package watchers

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// ListOnce hands over every object that the informers would list, and watches nothing. It
// returns the optional kinds that it may not read.
func (w *Watchers) ListOnce(ctx context.Context, each func(cluster.Kind, runtime.Object)) (denied []cluster.Kind, err error) {
	var custom []cluster.Kind
	list := func(src source) error {
		_, err := src.eachObject(ctx, metav1.ListOptions{}, func(o object) {
			if kind, owned := cluster.OwnerKind(o); owned && (src.ownsPods || src.kind == cluster.KindPod) && kind.Group != "" && !cluster.BuiltIn(kind) && !slices.Contains(custom, kind) {
				custom = append(custom, kind)
			}
			each(src.kind, o)
		})
		return err
	}
	do := func(kind cluster.Kind, err error) error {
		if cannotBeRead(err) {
			denied = append(denied, kind)
			return nil
		}
		return unreadable(kind, err)
	}
	for _, src := range []source{w.nodeSource(), w.podSource()} {
		if err := unreadable(src.kind, list(src)); err != nil {
			return nil, err
		}
	}
	for _, src := range w.optionalSources() {
		if err := do(src.kind, list(src)); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(custom); i++ { // an owner may have one of yet another kind
		src, err := w.customSource(ctx, custom[i])
		if err == nil {
			err = list(src)
		}
		if err := do(custom[i], err); err != nil {
			return nil, err
		}
	}
	return denied, nil
}

func unreadable(kind cluster.Kind, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read %s objects: %w", kind.Kind, err)
}
