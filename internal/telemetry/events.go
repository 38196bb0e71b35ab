package telemetry

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.uber.org/zap"
	v1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	eventsv1client "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/tools/record/util"
)

const (
	eventBacklog = 10_000
	eventTimeout = 10 * time.Second
	flushTime    = 10 * time.Second
	// These two are the API server's limits.
	maxNote     = 1024
	maxInstance = 128
)

// Events writes Events in the background. client-go's recorder is not used as it
// cannot be flushed, so a single pass would exit with its Events unsent.
type Events struct {
	client          eventsv1client.EventsV1Interface
	instance        string
	log             *zap.Logger
	backlog         chan *eventsv1.Event
	blocked         chan *blockedPod
	recentlyBlocked *cache.LRUExpireCache
	abandon         context.CancelFunc
	done            chan struct{}
}

// StartEvents starts the writer. instance names this process.
func StartEvents(client eventsv1client.EventsV1Interface, instance string, log *zap.Logger) *Events {
	ctx, abandon := context.WithCancel(context.Background())
	e := &Events{
		client: client, instance: truncate(instance, maxInstance), log: log,
		backlog: make(chan *eventsv1.Event, eventBacklog), abandon: abandon, done: make(chan struct{}),
		blocked: make(chan *blockedPod, eventBacklog), recentlyBlocked: cache.NewLRUExpireCache(eventBacklog),
	}
	go e.write(ctx)
	return e
}

// Close sends what is waiting, and says how much there was no time for.
func (e *Events) Close() {
	close(e.backlog)
	defer time.AfterFunc(flushTime, e.abandon).Stop()
	<-e.done
}

// Record queues an Event. On a nil *Events, as in a dry run, it does nothing.
func (e *Events) Record(regarding v1.ObjectReference, eventType, reason, note string) {
	if e == nil {
		return
	}
	select {
	case e.backlog <- e.newEvent(regarding, eventType, reason, note):
	default:
		e.log.Warn("Dropped an Event: too many are waiting", zap.String("regarding", regarding.Name))
	}
}

func (e *Events) newEvent(regarding v1.ObjectReference, eventType, reason, note string) *eventsv1.Event {
	now := time.Now()
	return &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: cmp.Or(regarding.Namespace, metav1.NamespaceDefault), Name: util.GenerateEventName(regarding.Name, now.UnixNano())},
		EventTime:           metav1.NewMicroTime(now),
		ReportingController: "reflex.descheduler.io/reflex",
		ReportingInstance:   e.instance,
		Action:              "Descheduled",
		Type:                eventType,
		Reason:              reason,
		Note:                truncate(note, maxNote),
		Regarding:           regarding,
	}
}

// waiting yields the Events in their turn, until Close. Those of blocked moves are spaced out,
// and what is left of them then gets one second.
func (e *Events) waiting(yield func(*eventsv1.Event) bool) {
	var pause <-chan time.Time
	for blocked, open := e.blocked, true; open; {
		var event *eventsv1.Event
		select {
		case event, open = <-e.backlog:
		case pod := <-blocked:
			event, blocked, pause = e.about(pod), nil, time.After(time.Second/blockedPerSecond)
		case <-pause:
			blocked = e.blocked
		}
		if event != nil && !yield(event) {
			return
		}
	}
	for closed := time.Now(); len(e.blocked) > 0 && time.Since(closed) < time.Second; {
		if !yield(e.about(<-e.blocked)) {
			return
		}
	}
}

func (e *Events) write(ctx context.Context) {
	defer close(e.done)
	denied := false
	for event := range e.waiting {
		requestCtx, cancel := context.WithTimeout(ctx, eventTimeout)
		_, err := e.client.Events(event.Namespace).Create(requestCtx, event, metav1.CreateOptions{})
		cancel()
		switch {
		case ctx.Err() != nil:
			e.log.Warn("Stopping with Events unwritten", zap.Int("events", len(e.backlog)+1))
			return
		case err == nil, apierrors.IsAlreadyExists(err), apierrors.HasStatusCause(err, v1.NamespaceTerminatingCause), denied && apierrors.IsForbidden(err):
		default:
			denied = denied || apierrors.IsForbidden(err)
			e.log.Warn("Cannot write an Event", zap.Error(err))
		}
	}
}

func truncate(s string, bytes int) string {
	return strings.ToValidUTF8(s[:min(len(s), bytes)], "")
}
