package cluster

import "iter"

// EachSibling yields what Siblings returns. It copies nothing, so a loop that ends early is cheap in a large workload.
func (t *workloadTable) EachSibling(pod *Pod) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		workload := t.Workload(pod)
		if workload == nil {
			return
		}
		for _, pods := range [][]*Pod{workload.pods, workload.standIns} {
			for _, sibling := range pods {
				if !yield(sibling) {
					return
				}
			}
		}
	}
}
