package scenario

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// Mixed is a cluster in which every preset has work. It consists of equal blocks of nodes, so that ten times the
// blocks need about ten times the moves.
type Mixed struct {
	Blocks, BlockNodes int
	// Replicas is the size of the one large workload. Its pods take the place of others in the first block, so
	// the nodes are as full whatever its size.
	Replicas int
}

const smallReplicas = 10

// podsByPlace repeats over a block's nodes. The last place is a node of twice the size, which is worth emptying.
var podsByPlace = [...]int{34, 31, 30, 29, 26}

func (m Mixed) Nodes() int { return m.Blocks * m.BlockNodes }

// CPULoad returns each node's measured load in percent. A tenth of the nodes are hot.
func (m Mixed) CPULoad() map[string]float64 {
	load := map[string]float64{}
	for node := range m.Nodes() {
		load[mixedNodeName(node)] = 30
		if node%m.BlockNodes%10 == 0 {
			load[mixedNodeName(node)] = 90
		}
	}
	return load
}

// Dump returns the cluster as input for `reflex plan -f`.
func (m Mixed) Dump(now time.Time) ([]byte, error) {
	d := newDump(now)
	for node := range m.Nodes() {
		d.addNode(m.node(node))
	}
	for block := range m.Blocks {
		seats := m.seats(block)
		if block == 0 {
			d.addReplicas(largeWorkload(), seats[:m.Replicas], false)
			seats = seats[m.Replicas:]
		}
		for i, nodes := range slices.Collect(slices.Chunk(seats, smallReplicas)) {
			d.addReplicas(smallWorkload(block, i), nodes, i%5 == 4)
		}
		for first := 0; first < m.BlockNodes; first += 20 {
			// It fits on a large node once four pods have left.
			waiting := rig.Deployment(Namespace, fmt.Sprintf("waiting-%d-%d", block, first), rig.Requests("25200m", "8Gi"))
			pod := d.addReplica(waiting, waiting.Name, d.addDeployment(waiting, 0))
			d.markRefused(pod, m.Nodes())
		}
	}
	return json.Marshal(d)
}

func mixedNodeName(node int) string { return fmt.Sprintf("node-%05d", node) }

func (m Mixed) node(number int) *corev1.Node {
	place := number % m.BlockNodes
	zone := rig.Label(corev1.LabelTopologyZone, fmt.Sprintf("zone-%d", place%3))
	node := rig.Node(mixedNodeName(number), rig.Size("16", "64Gi"), zone)
	if place%len(podsByPlace) == len(podsByPlace)-1 {
		rig.Size("32", "128Gi")(node)
	}
	if place%20 == 1 {
		rig.Taint("example.com/retired", "true")(node)
	}
	return node
}

// seats returns a node's name for each pod of the block. Their random order leaves duplicates and skew to repair.
func (m Mixed) seats(block int) []string {
	var seats []string
	for place := range m.BlockNodes {
		name := mixedNodeName(block*m.BlockNodes + place)
		seats = append(seats, slices.Repeat([]string{name}, podsByPlace[place%len(podsByPlace)])...)
	}
	random := rand.New(rand.NewPCG(1, uint64(block)))
	random.Shuffle(len(seats), func(i, j int) { seats[i], seats[j] = seats[j], seats[i] })
	return seats
}

func mixedWorkload(name string) *appsv1.Deployment {
	return rig.Deployment(Namespace, name, rig.Requests("300m", "1200Mi"))
}

func largeWorkload() *appsv1.Deployment {
	deployment := mixedWorkload("large")
	spreadOverZones(deployment, corev1.ScheduleAnyway)
	return deployment
}

// smallWorkload gives a fifth of the workloads a spread over zones, and a tenth an anti-affinity.
func smallWorkload(block, number int) *appsv1.Deployment {
	deployment := mixedWorkload(fmt.Sprintf("service-%d-%d", block, number))
	switch number % 10 {
	case 0, 1:
		spreadOverZones(deployment, corev1.DoNotSchedule)
	case 2:
		term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: deployment.Spec.Selector}
		deployment.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term},
		}}
	}
	return deployment
}

func spreadOverZones(deployment *appsv1.Deployment, otherwise corev1.UnsatisfiableConstraintAction) {
	deployment.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 2, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: otherwise, LabelSelector: deployment.Spec.Selector},
	}
}

// addReplicas adds a Deployment with a running pod for each entry of nodes.
func (d *dump) addReplicas(deployment *appsv1.Deployment, nodes []string, ownLabels bool) {
	count := int32(len(nodes))
	deployment.Spec.Replicas = &count
	owners := d.addDeployment(deployment, count)
	for i, node := range nodes {
		pod := d.addReplica(deployment, fmt.Sprintf("%s-%d", deployment.Name, i), owners)
		d.markRunning(pod, node)
		if ownLabels {
			pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
			pod.Labels[appsv1.PodIndexLabel] = strconv.Itoa(i)
		}
	}
}

func (d *dump) addReplica(deployment *appsv1.Deployment, name string, owners []metav1.OwnerReference) *corev1.Pod {
	pod := podOf(deployment, name)
	pod.OwnerReferences = owners
	d.add(corev1.SchemeGroupVersion.WithKind("Pod"), pod)
	return pod
}
