package main

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

//go:embed pod.yaml
var podTemplate string

var podTemplateJSON = sync.OnceValue(func() string {
	converted, err := yaml.YAMLToJSONStrict([]byte(podTemplate))
	runtime.Must(err)
	return string(converted)
})

const (
	poolLabel          = "cloud.example/pool"
	mainPool, heldPool = "pool-a", "held"
	device             = "cloud.example/device"
	imagesPerNode      = 50
	maxSkew            = 2
)

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func nodeIP(i int) string { return fmt.Sprintf("10.0.%d.%d", i/250, i%250+1) }

// realisticNode has the labels, conditions and image list of a cloud worker.
func realisticNode(i int) *corev1.Node {
	name := nodeName(i)
	node := rig.Node(name, rig.Size("32", "128Gi"), rig.Address(nodeIP(i)),
		rig.Label(corev1.LabelArchStable, "amd64"),
		// Without these two, the node lifecycle controller rewrites every node during the trials.
		rig.Label("beta.kubernetes.io/arch", "amd64"),
		rig.Label("beta.kubernetes.io/os", "linux"),
		rig.Label(corev1.LabelInstanceTypeStable, "general-32x128"),
		rig.Label(corev1.LabelTopologyRegion, "region-1"),
		rig.Label(corev1.LabelTopologyZone, fmt.Sprintf("region-1%c", 'a'+i%zones)),
		rig.Label(poolLabel, mainPool),
		rig.Label("cloud.example/capacity-type", "on-demand"),
		rig.Label("cloud.example/image", "worker-1.34-v12"),
	)
	node.Annotations = map[string]string{
		"node.alpha.kubernetes.io/ttl":                           "0",
		"volumes.kubernetes.io/controller-managed-attach-detach": "true",
		"csi.volume.kubernetes.io/nodeid":                        fmt.Sprintf(`{"disk.cloud.example":%q}`, digest(name)[:17]),
	}
	node.Spec.ProviderID = "example:///region-1/" + digest(name)[:17]
	node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeHostName, Address: name})
	node.Status.NodeInfo = corev1.NodeSystemInfo{
		MachineID:               digest(name)[:32],
		SystemUUID:              digest(name)[16:52],
		BootID:                  digest(name)[28:],
		KernelVersion:           "6.12.40",
		OSImage:                 "Worker Linux 12",
		OperatingSystem:         "linux",
		Architecture:            "amd64",
		ContainerRuntimeVersion: "containerd://2.1.4",
		KubeletVersion:          "v1.34.3",
	}
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type:               pressure,
			Status:             corev1.ConditionFalse,
			Reason:             "KubeletHasNo" + string(pressure),
			Message:            "kubelet has no " + string(pressure),
			LastHeartbeatTime:  metav1.Now(),
			LastTransitionTime: metav1.Now(),
		})
	}
	for image := range imagesPerNode {
		repository := fmt.Sprintf("registry.example/services/service-%05d", i+image)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names:     []string{repository + "@sha256:" + digest(repository), repository + ":4.18.2"},
			SizeBytes: 180 << 20,
		})
	}
	return node
}

// node returns one of the layout's nodes. Its pods take about 60% of it, which is too much for Consolidate to empty it.
func (l layout) node(i int) *corev1.Node {
	node := realisticNode(i)
	rig.Size(fmt.Sprint(400*l.podsPerNode(), "m"), fmt.Sprint(l.podsPerNode(), "Gi"))(node)
	if i < l.heldNodes() {
		node.Labels[poolLabel] = heldPool
		node.Status.Allocatable[device] = resource.MustParse("64")
		node.Status.Capacity[device] = resource.MustParse("64")
	}
	return node
}

// cordonedNode is a node that a trial brings along. The cordon keeps the balancers from filling it.
func cordonedNode(i int) *corev1.Node {
	node := realisticNode(i)
	rig.MaxPods(250)(node)
	node.Spec.Unschedulable = true
	return node
}

func (w workload) deployment() *appsv1.Deployment {
	deployment := rig.Deployment(w.namespace, w.name, rig.Annotation("deployment.kubernetes.io/revision", "1"))
	deployment.Spec.Replicas = new(int32(len(w.nodes)))
	deployment.Spec.Template = corev1.PodTemplateSpec{}
	template := strings.NewReplacer("$APP", w.name, "$DIGEST", "sha256-"+digest(w.name)).Replace(podTemplateJSON())
	runtime.Must(json.Unmarshal([]byte(template), &deployment.Spec.Template))
	deployment.Labels = deployment.Spec.Template.Labels
	spec := &deployment.Spec.Template.Spec
	switch w.blockedBy {
	case bySelector:
		spec.NodeSelector[poolLabel] = heldPool
	case byDevice:
		resources := &spec.Containers[0].Resources
		resources.Requests[device] = resource.MustParse("1")
		resources.Limits[device] = resource.MustParse("1")
	}
	if w.pool != "" {
		spec.NodeSelector[poolLabel] = w.pool
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: poolLabel, Value: w.pool})
	}
	if w.cpus > 0 {
		app := *resource.NewQuantity(int64(w.cpus), resource.DecimalSI)
		app.Sub(spec.InitContainers[0].Resources.Requests[corev1.ResourceCPU])
		spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = app
	}
	if len(w.nodes) == 1 {
		// The presets would otherwise surge a lone replica, and wait for its replacement before they evict.
		deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	}
	if w.timed {
		// Optional moves skip such a pod, and required moves do not.
		rig.PodAnnotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")(deployment)
	}
	addConstraint(spec, deployment.Spec.Selector.DeepCopy(), w.constraint())
	for _, key := range taintKeys {
		if key != w.untoleratedKey || key == bareKey {
			rig.Tolerate(key)(deployment)
		}
	}
	return deployment
}

func addConstraint(spec *corev1.PodSpec, replicas *metav1.LabelSelector, kind constraint) {
	switch kind {
	case zoneSpread:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: maxSkew, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: replicas},
		}
	case softSpread:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: maxSkew, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: replicas},
			{MaxSkew: maxSkew, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: replicas},
		}
	case antiAffinity:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: replicas}},
		}}
	}
}

func (w workload) statuses() (appsv1.DeploymentStatus, appsv1.ReplicaSetStatus) {
	n := int32(len(w.nodes))
	return appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n},
		appsv1.ReplicaSetStatus{ObservedGeneration: 1, Replicas: n, FullyLabeledReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
}

func (w workload) blockingPDB() *policyv1.PodDisruptionBudget {
	budget := rig.Budget(w.namespace, w.name, w.name, replicas)
	budget.Status = policyv1.PodDisruptionBudgetStatus{CurrentHealthy: replicas, DesiredHealthy: replicas, ExpectedPods: replicas}
	return budget
}

// replicaSet returns the ReplicaSet that the Deployment controller would have made.
func (w workload) replicaSet(owner *appsv1.Deployment) *appsv1.ReplicaSet {
	spec := owner.Spec.DeepCopy()
	spec.Template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = w.templateHash()
	spec.Selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = w.templateHash()
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       w.namespace,
			Name:            w.replicaSetName(),
			Labels:          spec.Template.Labels,
			Annotations:     owner.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("Deployment"))},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template},
	}
}

// pod returns a pod that the ReplicaSet controller would have made.
func (w workload) pod(owner *appsv1.ReplicaSet, number int) *corev1.Pod {
	template := owner.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = w.namespace
	pod.GenerateName = owner.Name + "-"
	pod.Name = w.podName(number)
	if w.ownLabels {
		pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
		pod.Labels[appsv1.PodIndexLabel] = strconv.Itoa(number)
	}
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
	return pod
}

// fillStatus adds all that a real kubelet reports, such as addresses and container IDs.
func fillStatus(pod *corev1.Pod, node int) {
	rig.MarkRunning(pod, true)
	id := sha256.Sum256([]byte(pod.Name))
	status := &pod.Status
	status.HostIP = nodeIP(node)
	status.PodIP = fmt.Sprintf("10.%d.%d.%d", 128+id[0]/2, id[1], id[2])
	status.HostIPs = []corev1.HostIP{{IP: status.HostIP}}
	status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	fill := func(containers []corev1.Container, statuses []corev1.ContainerStatus) {
		for i, container := range containers {
			status := &statuses[i]
			status.ContainerID = "containerd://" + digest(pod.Name+container.Name)
			status.ImageID = container.Image + "@sha256:" + digest(container.Image)
			status.Resources = &container.Resources
			status.AllocatedResources = container.Resources.Requests
			for _, mount := range container.VolumeMounts {
				status.VolumeMounts = append(status.VolumeMounts, corev1.VolumeMountStatus{
					Name:              mount.Name,
					MountPath:         mount.MountPath,
					ReadOnly:          mount.ReadOnly,
					RecursiveReadOnly: new(corev1.RecursiveReadOnlyDisabled),
				})
			}
		}
	}
	fill(pod.Spec.InitContainers, status.InitContainerStatuses)
	fill(pod.Spec.Containers, status.ContainerStatuses)
}
