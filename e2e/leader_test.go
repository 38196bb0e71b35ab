package e2e

import (
	"context"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

func deleteLease(ctx context.Context) error {
	return cluster.Client.CoordinationV1().Leases(rig.ReflexNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}

func TestWarmStandbyTakesOver(t *testing.T) {
	for name, test := range map[string]struct {
		signal       syscall.Signal
		lease, renew string
	}{
		// The lease outlasts the test, so only its release lets the standby in.
		"leader shuts down": {syscall.SIGTERM, "1h", "30m"},
		"leader is killed":  {syscall.SIGKILL, "6s", "5s"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "a", "b", "spare")
			s.cleanUp(deleteLease)
			first, second := s.pod("first", "a"), s.pod("second", "b")
			cluster.Steer(s.namespace, "first", "spare")
			flags := []string{
				"--leader-elect", "--leader-elect-resource-name=reflex", "--leader-elect-resource-namespace=" + rig.ReflexNamespace,
				"--leader-elect-lease-duration=" + test.lease, "--leader-elect-renew-deadline=" + test.renew, "--leader-elect-retry-period=250ms",
			}
			leader := s.run(policyOf(taints), flags...)
			leader.awaitMetric("reflex_leader", nil, 1)
			standby := s.run(policyOf(taints), flags...)

			s.retire("a")
			s.awaitMoved("first", "a")
			s.wantEvicted(first)
			if standby.metric("reflex_leader", nil) != 0 || standby.metric("descheduler_pods_evicted_total", nil) != 0 {
				t.Error("the standby acted while there was a leader")
			}

			handover := time.Now()
			s.must(leader.Signal(test.signal))
			_, err := leader.Wait(t.Context())
			s.must(err)
			s.retire("b")

			s.wantEvicted(first, second)
			standby.awaitMetric("reflex_leader", nil, 1)
			// A streaming list is a watch.
			if relists := s.requests(func(r rig.Request) bool {
				return r.Received.After(handover) && (r.Verb == "list" || r.Verb == "watch")
			}); len(relists) > 0 {
				t.Errorf("the standby was not warm: %v", relists)
			}
		})
	}
}
