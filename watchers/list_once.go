package watchers

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// ListOnce hands over every object that the informers would list, and watches nothing. It
// returns the optional kinds that it may not read.
func (w *Watchers) ListOnce(ctx context.Context, each func(cluster.Kind, runtime.Object)) (denied []cluster.Kind, err error) {
	var custom []cluster.Kind
	known := sets.New[cluster.Kind]()
	for _, optional := range cluster.Optionals {
		known.Insert(optional.Kind)
	}
	list := func(src source) error {
		_, err := src.eachObject(ctx, func(object runtime.Object) {
			if kind, owned := cluster.OwnerKind(object.(metav1.Object)); owned && (src.ownsPods || src.kind == cluster.KindPod) && kind.Group != "" && !known.Has(kind) {
				known.Insert(kind)
				custom = append(custom, kind)
			}
			each(src.kind, object)
		})
		return err
	}
	do := func(kind cluster.Kind, err error) error {
		if isDenied(err) || errors.Is(err, errNotServed) {
			denied = append(denied, kind)
			return nil
		}
		return unreadable(kind, err)
	}
	for _, src := range w.essentialSources() {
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
