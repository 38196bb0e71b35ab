package e2e

import (
	"context"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

func deleteLease(ctx context.Context) error {
	return cluster.Client.CoordinationV1().Leases(rig.ReflexNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}

func electing(lease, renew string) []string {
	return []string{
		"--leader-elect", "--leader-elect-resource-name=reflex", "--leader-elect-resource-namespace=" + rig.ReflexNamespace,
		"--leader-elect-lease-duration=" + lease, "--leader-elect-renew-deadline=" + renew, "--leader-elect-retry-period=250ms",
	}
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
			first := s.pod("first", "a")
			second := s.pod("second", "b")
			cluster.Steer(s.namespace, "first", "spare")
			flags := electing(test.lease, test.renew)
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
			if relists := s.requests(func(r rig.Request) bool {
				// The new leader lists the records of past moves in the background, and no decision waits for those.
				fillsCache := r.Verb == "list" && r.Name == "" && r.Resource != "podmigrationjobs" || r.Verb == "watch"
				return r.Received.After(handover) && fillsCache
			}); len(relists) > 0 {
				t.Errorf("the standby was not warm: %v", relists)
			}
		})
	}
}

// leaders are a leader behind a proxy and a standby. The first replica of web is on its way,
// and the second waits for that.
func leaders(t *testing.T) (s *scene, leader, standby reflex, proxy *rig.Proxy, pods []string) {
	s = newScene(t, "a", "b")
	s.cleanUp(deleteLease)
	pods = s.replicas("web", []string{"a", "a"})
	neverStart(pods...)
	leader, proxy = s.runBehindProxy(policyOf(taints), electing("4s", "3s")...)
	leader.awaitMetric("reflex_leader", nil, 1)
	standby = s.run(policyOf(taints), electing("4s", "3s")...)
	s.retire("a")
	// The state can name a move whose eviction is still on its way, and losing the leader would cancel that request.
	s.wantEvicted(pods[0])
	s.awaitStored(pods[0])
	leader.awaitParked("Paced", 1)
	return s, leader, standby, proxy, pods
}

func TestALeaderThatIsLostMidMoveHandsOver(t *testing.T) {
	for name, lose := range map[string]func(*scene, reflex, *rig.Proxy){
		"killed":  func(_ *scene, leader reflex, _ *rig.Proxy) { leader.Kill() },
		"cut off": func(_ *scene, leader reflex, proxy *rig.Proxy) { proxy.SetCut(true); leader.wantExit(1) },
		"denied its lease": func(_ *scene, leader reflex, proxy *rig.Proxy) {
			proxy.SetFault(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
				if strings.Contains(r.URL.Path, "/leases/") {
					<-r.Context().Done()
					return
				}
				forward.ServeHTTP(w, r)
			})
			leader.wantExit(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, leader, standby, proxy, pods := leaders(t)

			lose(s, leader, proxy)
			standby.awaitMetric("reflex_leader", nil, 1)
			standby.awaitParked("Paced", 1)
			s.wantEvicted(pods[0])

			cluster.Kubelets.Set(rig.Behavior{})
			standby.awaitMetric("reflex_move_outcomes_total", model.LabelSet{"outcome": "landed"}, 2)
			standby.wantRecovered()
			s.wantEvicted(pods...)
			if lists := s.requests(isFullList("pods")); len(lists) != 2 {
				t.Errorf("each should have listed once: %v", lists)
			}
		})
	}
}

// The frozen leader wakes up to a Ready replacement, so as far as it knows the next move is due.
func TestALeaderThatWasFrozenWritesNothing(t *testing.T) {
	s, leader, standby, proxy, pods := leaders(t)

	s.must(leader.Signal(syscall.SIGSTOP))
	standby.awaitParked("Paced", 1)
	s.must(standby.Signal(syscall.SIGSTOP))
	proxy.SetFault(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/events") {
			t.Errorf("the former leader sent %s %s", r.Method, r.URL.Path)
		}
		forward.ServeHTTP(w, r)
	})
	cluster.Kubelets.Set(rig.Behavior{})
	s.awaitMoved("web")
	s.must(leader.Signal(syscall.SIGCONT))

	leader.wantExit(1)
	s.wantEvicted(pods[0])
	standby.Kill()
	next := s.run(policyOf(taints))
	s.awaitMoved("web", "a")
	next.wantRecovered()
	s.wantEvicted(pods...)
}

func TestTheStandbyUndoesTheSurgeOfAKilledLeader(t *testing.T) {
	s, old, fewestReady := surgeScene(t)
	s.cleanUp(deleteLease)
	neverStart(old)
	leader := s.run(using("evictionPolicy: Surge"), electing("4s", "3s")...)
	leader.awaitMetric("reflex_leader", nil, 1)
	standby := s.run(using("evictionPolicy: Surge"), electing("4s", "3s")...)
	s.retire("a")
	s.awaitPod(old, "released", released)

	leader.Kill()
	s.updateNode("a", rig.Untaint(retire))

	s.awaitPod(old, "restored", restored)
	standby.wantRecovered()
	s.wantEvicted()
	if fewestReady() != 1 {
		t.Error("there was downtime")
	}
}

// A leader exits during an outage and the kubelet restarts it. It must not go into a crash loop.
func TestALeaderThatAnOutageEndedWaitsForTheServer(t *testing.T) {
	s := newScene(t, "a", "b")
	s.cleanUp(deleteLease)
	pod := s.pod("web", "a")
	leader, proxy := s.runBehindProxy(policyOf(taints), electing("4s", "3s")...)
	leader.awaitMetric("reflex_leader", nil, 1)

	proxy.SetCut(true)
	leader.wantExit(1)
	s.retire("a")
	next := s.start(rig.Launch{Args: append([]string{"run"}, electing("4s", "3s")...), Policy: policyOf(taints), Via: proxy})
	next.awaitLog("Waiting for the API server")
	proxy.SetCut(false)

	s.awaitMoved("web", "a")
	next.wantRecovered()
	s.wantEvicted(pod)
}
