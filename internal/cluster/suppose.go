package cluster

var noStatus Status

// standIn is a new pod like the given one, on a node.
func standIn(pod *Pod, node string) *Pod {
	return &Pod{Identity: pod.Identity, Template: pod.Template, Status: &noStatus, Key: pod.Key, Particulars: Particulars{Claims: pod.Claims}.shared(), Node: node, QoS: pod.QoS, Assumed: true}
}

// Suppose puts a pod like the given one on a node, until undo is called. It
// names no change, so the state must be put back before anything else sees it.
func (s *State) Suppose(pod *Pod, node *Node) (undo func()) {
	supposed := standIn(pod, node.Name)
	supposed.Particulars = Particulars{Claims: pod.Claims, Nominated: pod.Nominated}.shared()
	s.addStandIn(supposed)
	return func() { s.removeStandIn(supposed) }
}

// SupposeMove is Suppose for a pod's replacement, with the pod itself terminating.
func (s *State) SupposeMove(pod, replacement *Pod, to *Node) (undo func()) {
	terminate := func(terminating bool) {
		s.count(pod, s.nodes[pod.Node], -1)
		pod.Terminating = terminating
		s.count(pod, s.nodes[pod.Node], 1)
	}
	terminate(true)
	remove := s.Suppose(replacement, to)
	return func() {
		remove()
		terminate(false)
	}
}
