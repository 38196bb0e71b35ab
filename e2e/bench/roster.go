package main

import (
	"slices"
	"sync"
)

// roster knows where the pods that may be replaced are. Several tasks share it.
type roster struct {
	mu     sync.Mutex
	byName map[string]*deployed
	podsOn map[int]int
}

// deployed is a workload whose pods get replaced. Its nodes are kept up to date.
type deployed struct {
	workload
	// numbers has the number of each replica's present pod.
	numbers    []int
	nextNumber int
	// pool has the nodes on which its pods can run.
	pool []int
}

// succession is the replacement of one pod. The pods are given by their numbers.
type succession struct {
	workload
	gone, successor int
	node            int
}

func newRoster() *roster { return &roster{byName: map[string]*deployed{}, podsOn: map[int]int{}} }

func (r *roster) add(w workload, pool []int) *deployed {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := &deployed{workload: w, nextNumber: len(w.nodes), pool: pool}
	d.nodes = slices.Clone(w.nodes)
	for replica, node := range w.nodes {
		d.numbers = append(d.numbers, replica)
		r.podsOn[node]++
	}
	r.byName[w.replicaSetName()] = d
	return d
}

// remove forgets a workload, and returns the numbers of its pods.
func (r *roster) remove(w workload) []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.byName[w.replicaSetName()]
	delete(r.byName, w.replicaSetName())
	for _, node := range d.nodes {
		r.podsOn[node]--
	}
	return d.numbers
}

// replace puts a replica's successor the given number of nodes further on in its pool.
func (r *roster) replace(d *deployed, replica, shift int) succession {
	r.mu.Lock()
	defer r.mu.Unlock()
	place := slices.Index(d.pool, d.nodes[replica])
	return r.succeed(d, replica, d.pool[(place+shift)%len(d.pool)])
}

// reschedule finds another node for an evicted pod's successor. It reports false for a pod that it does not know.
func (r *roster) reschedule(pod string) (succession, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.byName[replicaSetOf(pod)]
	if d == nil {
		return succession{}, false
	}
	replica := slices.IndexFunc(d.numbers, func(number int) bool { return d.podName(number) == pod })
	if replica < 0 {
		return succession{}, false
	}
	return r.succeed(d, replica, r.bestNode(d, replica)), true
}

// bestNode imitates the scheduler: it spreads the workload, and then takes the node with the fewest pods.
func (r *roster) bestNode(d *deployed, replica int) int {
	siblingsOn := map[int]int{}
	var siblingsIn [zones]int
	for _, node := range slices.Delete(slices.Clone(d.nodes), replica, replica+1) {
		siblingsOn[node]++
		if d.constraint() == zoneSpread || d.constraint() == softSpread {
			siblingsIn[node%zones]++
		}
	}
	crowding := func(node int) []int { return []int{siblingsIn[node%zones], siblingsOn[node], r.podsOn[node]} }
	others := slices.DeleteFunc(slices.Clone(d.pool), func(node int) bool { return node == d.nodes[replica] })
	return slices.MinFunc(others, func(a, b int) int { return slices.Compare(crowding(a), crowding(b)) })
}

func (r *roster) succeed(d *deployed, replica, node int) succession {
	s := succession{workload: d.workload, gone: d.numbers[replica], successor: d.nextNumber, node: node}
	r.podsOn[d.nodes[replica]]--
	r.podsOn[node]++
	d.nodes[replica] = node
	d.numbers[replica] = d.nextNumber
	d.nextNumber++
	return s
}
