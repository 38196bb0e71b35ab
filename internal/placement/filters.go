package placement

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// filter checks whether one pod fits a node.
type filter func(*cluster.Node) FilterStatus

// stage says what a filter's answer depends on. The stages run in this order.
type stage int

const (
	// nodeStage filters depend on the node alone.
	nodeStage stage = iota
	// roomStage filters also depend on the pods that hold the room, ports and volumes that the pod needs.
	roomStage
	// domainStage filters depend on the pods in whole topology domains.
	domainStage

	stageCount
)

// filterGroups is a set of bits. It lets a query build only the filters that it needs.
type filterGroups uint8

const (
	nodeFilters filterGroups = 1 << iota
	roomFilters
	volumeFilters
	spreadFilters
	podAffinityFilters

	allFilters = nodeFilters | roomFilters | volumeFilters | spreadFilters | podAffinityFilters
)

// filterTable lists every filter. Within a stage they are in the scheduler's order, so that a node is
// rejected for the reason that the scheduler would give.
var filterTable = []struct {
	group filterGroups
	stage stage
	// build returns nil if the filter has nothing to check for this pod.
	build func(*Query) filter
	// plugins are those that the filter models. It is built if any of them is enabled.
	plugins []Plugin
	// byShape is true if the filter reads nothing but the node's own record and the podShape, so that its answer is cached.
	byShape bool
}{
	{
		group:   nodeFilters,
		stage:   nodeStage,
		build:   nodeNameFilter,
		plugins: []Plugin{NodeName},
	},
	{
		group:   nodeFilters,
		stage:   nodeStage,
		build:   cordonFilter,
		plugins: []Plugin{NodeUnschedulable},
		byShape: true,
	},
	{
		group:   nodeFilters,
		stage:   nodeStage,
		build:   taintFilter,
		plugins: []Plugin{TaintToleration},
		byShape: true,
	},
	{
		group:   nodeFilters,
		stage:   nodeStage,
		build:   nodeAffinityFilter,
		plugins: []Plugin{NodeAffinity},
		byShape: true,
	},
	{
		group:   volumeFilters,
		stage:   nodeStage,
		build:   volumeTopologyFilter,
		plugins: []Plugin{VolumeBinding, VolumeZone},
	},
	{
		group:   roomFilters,
		stage:   roomStage,
		build:   hostPortFilter,
		plugins: []Plugin{NodePorts},
	},
	{
		group:   roomFilters,
		stage:   roomStage,
		build:   resourceFilter,
		plugins: []Plugin{NodeResourcesFit},
		byShape: true,
	},
	{
		group:   volumeFilters,
		stage:   roomStage,
		build:   unusablePVCFilter,
		plugins: []Plugin{VolumeBinding, VolumeRestrictions},
	},
	{
		group:   volumeFilters,
		stage:   roomStage,
		build:   attachLimitFilter,
		plugins: []Plugin{NodeVolumeLimits},
	},
	{
		group:   spreadFilters,
		stage:   domainStage,
		build:   spreadFilter,
		plugins: []Plugin{PodTopologySpread},
	},
	{
		group:   podAffinityFilters,
		stage:   domainStage,
		build:   podAffinityFilter,
		plugins: []Plugin{InterPodAffinity},
	},
	{
		group:   podAffinityFilters,
		stage:   domainStage,
		build:   podAntiAffinityFilter,
		plugins: []Plugin{InterPodAffinity},
	},
}

// buildFilters gives a new query the filters of the groups that apply to its pod.
func buildFilters(q *Query, groups filterGroups) {
	if groups&volumeFilters != 0 {
		lookUpVolumes(q)
	}
	for i := range filterTable {
		entry := &filterTable[i]
		if groups&entry.group == 0 || !slices.ContainsFunc(entry.plugins, q.runsFilter) {
			continue
		}
		check := entry.build(q)
		if check == nil {
			continue
		}
		q.filters[entry.stage] = append(q.filters[entry.stage], check)
		if entry.byShape {
			q.shapeFilters = append(q.shapeFilters, check)
		}
	}
}

// runFilters returns the status of the first filter that rejects the node.
func runFilters(filters []filter, node *cluster.Node) FilterStatus {
	for _, check := range filters {
		status := check(node)
		if !status.Fits() {
			return status
		}
	}
	return FilterStatus{}
}
