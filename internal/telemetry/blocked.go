package telemetry

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record/util"

	"github.com/reflex-descheduler/reflex/internal/rule"
)

const (
	// blockedRepeat is how soon an Event may be tried again. The API server refuses it for as
	// long as it keeps the first.
	blockedRepeat = 15 * time.Minute
	// blockedPerSecond keeps thousands of blocked pods from loading the API server.
	blockedPerSecond = 20
)

// fleeting blocks are over before anyone could ask.
var fleeting = []rule.Reason{rule.Syncing, rule.Stale, rule.Unrecorded, rule.Steering, rule.Throttled}

// Blocked queues an Event that says why a pod is still there: one for each rule and reason.
// These give way to all others.
func (e *Events) Blocked(parked rule.Parked) {
	pod, block := parked.Pod, parked.Block
	if e == nil || pod == nil || slices.Contains(fleeting, block.Reason) {
		return
	}
	if block.Reason == rule.Protected && pod.Fixture() {
		return // no one expects those to leave
	}
	hash := fnv.New64a()
	fmt.Fprintln(hash, pod.UID, parked.Why.Strategy, block.Reason)
	id := int64(hash.Sum64() >> 1)
	if _, recent := e.recentlyBlocked.Get(id); recent {
		return
	}
	event := e.newEvent(pod.Reference(), v1.EventTypeNormal, "MoveBlocked",
		fmt.Sprintf("%s wants to move this pod, as %s. Blocked by %s: %s. To lift it: %s.", parked.Why.Strategy, parked.Why.Cause, block.Reason, block.Detail, block.Reason.Remedy()))
	// With a name that is always the same, a restart or another leader makes no second one.
	event.Name = util.GenerateEventName(pod.Name(), id)
	select {
	case e.blocked <- event:
		e.recentlyBlocked.Add(id, struct{}{}, blockedRepeat)
	default: // the metric and the log have it
	}
}
