package placement

// The minor versions of Kubernetes in which kube-scheduler changed how it scores.
const (
	// balanceNeedsRequestsSince is when BalancedAllocation began to skip a pod that requests none of its resources.
	balanceNeedsRequestsSince = 33
	// balanceByChangeSince is when BalancedAllocation began to score what the pod does to a node's
	// balance, and not the balance itself.
	balanceByChangeSince = 36
)

// olderThan is false for a cluster whose version is unknown.
func (s Schedulers) olderThan(minor uint) bool { return s.Minor != 0 && s.Minor < minor }
