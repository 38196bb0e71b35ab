//go:build nodes && linux

package nodes

import (
	"testing"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
)

func TestAPolicyIsReloadedThroughTheMountedConfigMap(t *testing.T) {
	s := newScene(t)
	s.install(taintPolicy, "--set=deschedulerPolicy.maxNoOfPodsToEvictTotal=0")
	replicas := s.awaitReplicas()
	victim := s.deploy(s.server("web", readyAtOnce, stopAtOnce), "a")[0]
	s.retire("a")
	s.awaitOneBlockedMove("Limit")

	s.upgrade("--set=deschedulerPolicy.maxNoOfPodsToEvictTotal=plenty")
	for _, replica := range replicas {
		s.awaitMetric(replica, "reflex_policy_outdated", nil, 1)
	}
	s.awaitOneBlockedMove("Limit")
	s.wantEvicted()

	s.upgrade("--set=deschedulerPolicy.maxNoOfPodsToEvictTotal=1")
	s.awaitMoved("web", "a")
	s.wantEvicted(victim)
	// A process that had been restarted would have counted no reload.
	for _, replica := range replicas {
		s.awaitMetric(replica, "reflex_policy_reloads_total", model.LabelSet{"result": "success"}, 1)
		s.awaitMetric(replica, "reflex_policy_outdated", nil, 0)
	}
}

func TestAnotherReplicaCarriesOnWhenTheLeadersPodIsDeleted(t *testing.T) {
	s := newScene(t)
	s.install(taintPolicy)
	victims := s.deploy(s.server("web", readyOnlyOnA, stopAtOnce), "a", "a")
	s.retire("a")
	firstReplacement := s.awaitPod("web", "that is starting", isRunningButNotReady)
	s.awaitOneBlockedMove("Paced")

	leader, err := s.findLeader(s.ctx)
	s.must(err)
	s.kubectl("delete", "pod", leader.Name, "--namespace="+s.reflexNamespace)

	// The next leader knows of the move in flight, and waits for it as the last one did.
	s.awaitLeaderMetric("reflex_moves_in_flight", nil, 1)
	s.awaitOneBlockedMove("Paced")
	s.awaitEvictions(1)

	s.tell(firstReplacement, "ready")
	secondReplacement := s.awaitPod("web", "that replaces the second victim", func(pod corev1.Pod) bool {
		return isRunningButNotReady(pod) && pod.UID != firstReplacement.UID
	})
	s.tell(secondReplacement, "ready")
	s.awaitMoved("web", "a")
	s.wantEvicted(victims...)
	s.awaitReplicas()
}

// The policy allows two evictions an hour, and one is spent before the upgrade. A Reflex that had lost its
// state would make two more, and one that could not read it would make none.
func TestAnUpgradeKeepsTheState(t *testing.T) {
	s := newScene(t)
	s.install(taintPolicy, "--set=deschedulerPolicy.maxNoOfPodsToEvictTotal=2")
	s.deploy(s.server("before", readyAtOnce, stopAtOnce), "a")
	s.deploy(s.server("after-1", readyAtOnce, stopAtOnce), "b")
	s.deploy(s.server("after-2", readyAtOnce, stopAtOnce), "b")
	cluster.Steer(s.namespace, "before", "c")
	s.retire("a")
	s.awaitMoved("before", "a")
	s.awaitEvictions(1)

	s.upgrade("--set=image.tag=" + upgradedVersion)
	for _, replica := range s.awaitReplicas() {
		s.awaitMetric(replica, "descheduler_build_info", model.LabelSet{"AppVersion": upgradedVersion}, 1)
	}

	s.retire("b")
	s.awaitLeaderMetric("reflex_move_outcomes_total", model.LabelSet{"outcome": "landed"}, 1)
	s.awaitOneBlockedMove("Limit")
	s.awaitEvictions(2)
}
