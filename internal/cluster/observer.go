package cluster

// Observer is told of a change while it is being made, before the next one. It may change the state.
type Observer interface {
	PodAdded(pod *Pod)
	// PodUpdated gets a copy of the pod as it was.
	PodUpdated(before, pod *Pod)
	PodDeleted(pod *Pod)
	// WorkloadChanged follows each of those, and each change to a workload's owner.
	WorkloadChanged(*Workload)
	BudgetUpdated(*Budget)
}

// SetObserver replaces the observer.
func (s *State) SetObserver(observer Observer) { s.observer = observer }

type noObserver struct{}

func (noObserver) PodAdded(*Pod)             {}
func (noObserver) PodUpdated(_, _ *Pod)      {}
func (noObserver) PodDeleted(*Pod)           {}
func (noObserver) WorkloadChanged(*Workload) {}
func (noObserver) BudgetUpdated(*Budget)     {}
