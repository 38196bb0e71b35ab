package watchers

import (
	"sync"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// freshness tells the state whether it is keeping up with one kind. The sink's
// lock guards its fields.
type freshness struct {
	kind cluster.Kind
	sink Sink

	open bool
	// backlog counts the objects of a relist that are not in the state yet.
	backlog int
}

func (f *freshness) change(edit func()) {
	f.sink.Update(func(state *cluster.State) {
		edit()
		f.tell(state)
	})
}

func (f *freshness) tell(state *cluster.State) { state.SetWatching(f.kind, f.open && f.backlog == 0) }

// observe follows a watch from the attempt to open it until the informer has done
// with it.
func (f *freshness) observe(w watch.Interface, err error) (watch.Interface, error) {
	f.change(func() { f.open = err == nil })
	if err != nil {
		return nil, err
	}
	return &observedWatch{Interface: w, stopped: sync.OnceFunc(func() { f.change(func() { f.open = false }) })}, nil
}

type observedWatch struct {
	watch.Interface
	stopped func()
}

func (w *observedWatch) Stop() {
	w.stopped()
	w.Interface.Stop()
}
