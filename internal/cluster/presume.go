package cluster

import "time"

// mostPresumed keeps a large scale-up from being taken for thousands of moves.
const mostPresumed = 256

// Presume takes for moves in flight the pods that a workload lacks, and those
// created after since that are not available. It is for after a crash, which may have
// come between an eviction and its Note.
func (s *State) Presume(since time.Time, timeout time.Duration) {
	for id, owner := range s.owners {
		if owner.replicas > 0 && (owner.Kind == KindDeployment || owner.Kind == KindStatefulSet) {
			s.workloadNamed(id) // its only pod may be the one that went
		}
	}
	for _, w := range s.workloads {
		namespace, _ := w.Name()
		presume := func(replacement *Pod) {
			// The victim's name and node are lost, so any pod of the workload will do.
			move := &Move{
				Replaced: true, Terms: Terms{Method: Eviction, Started: s.clock.Now(), Timeout: timeout},
				stage: evicted, workload: w, replacement: replacement, replacedOnce: replacement != nil, readySlots: 1, size: w.Expected(), newest: seconds(since),
			}
			move.Victim = departed(&Note{Pod: namespace + "/"}, w)
			s.enter(move)
		}
		before := len(w.moves)
		for _, pod := range w.pods {
			if pod.Live() && !s.IsAvailable(pod) && pod.created >= seconds(since) && w.Answered(pod) == nil && len(w.moves) < mostPresumed {
				presume(pod)
			}
		}
		replicas, declared := s.declaredReplicas(w)
		// A controller that says that it cannot create pods has explained why some are missing.
		unexplained := declared && w.Kind != KindDaemonSet && s.owners[w.ID].CreateFailure == ""
		for unexplained && w.Expected() < replicas && len(w.moves) < mostPresumed {
			presume(nil)
		}
		if len(w.moves) > before {
			s.settle(w)
		}
	}
}
