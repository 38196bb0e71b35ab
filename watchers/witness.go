package watchers

import (
	"context"
	"errors"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

const (
	// trust is how long a silent watch is believed without a check. One that hangs looks just
	// like one with nothing to say.
	trust = 2 * time.Second
	// echo is how long a watch gets to show a change that is known to have happened.
	echo = 3 * time.Second
	// checkTimeout keeps a decision from growing old while a busy server asks for patience.
	checkTimeout = 3 * time.Second
)

func (f *feed) trusted() bool { return f.clock.Since(*f.current.Load()) < trust }

// expect opens the watch anew unless it has something to say from the given time on.
func (f *feed) expect(since time.Time) {
	f.clock.AfterFunc(echo, func() {
		if hangUp := f.hangUp.Load(); hangUp != nil && f.current.Load().Before(since) {
			(*hangUp)(errSilent)
		}
	})
}

// CheckNode implements evict.Witness.
func (w *Watchers) CheckNode(ctx context.Context, name string) error {
	if w.nodes.trusted() {
		return nil
	}
	var seen, latest version
	if e := w.nodes.stored(name); e != nil {
		seen = e.version
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	asked := w.Clock.Now()
	// A list of one needs no permission beyond the informer's.
	_, err := w.nodes.page(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()},
		func(node object) { latest = versionOf(node.GetResourceVersion()) })
	if err == nil && seen != latest {
		w.nodes.expect(asked)
		err = errors.New("it has changed in a way that the watch has not shown")
	}
	return err
}

// PodVersion implements evict.Witness.
func (w *Watchers) PodVersion(key string) *string {
	if e := w.pods.stored(key); e != nil && e.version != 0 && !w.pods.trusted() {
		return new(strconv.FormatUint(uint64(e.version), 10))
	}
	return nil
}

// PodChanged implements evict.Witness.
func (w *Watchers) PodChanged(since time.Time) { w.pods.expect(since) }
