package placement

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// mountedClaim is one of the pod's claims, as far as it can be read.
type mountedClaim struct {
	key, name string
	claim     *cluster.Claim
	volume    *cluster.Volume
}

func (q *Query) filterVolumes() {
	switch {
	case q.pod.InlineDisk:
		q.Unknown = "it mounts a disk without a claim"
	case len(q.pod.EphemeralVolumes) > 0:
		q.Unknown = "its ephemeral volume " + q.pod.EphemeralVolumes[0] + " has to be provisioned anew"
	}
	if len(q.pod.Claims) == 0 {
		return
	}
	q.Reads = append(q.Reads, cluster.KindClaim, cluster.KindVolume, cluster.KindCSINode)
	for _, key := range q.pod.Claims {
		q.claims = append(q.claims, q.mount(key))
	}
	if misfit := q.claimsFree(); !misfit.Fits() {
		q.crowding = append(q.crowding, func(*cluster.Node) Misfit { return misfit })
	}
	if q.uses(NodeVolumeLimits) {
		q.crowding = append(q.crowding, q.canAttach)
	}
	q.selective = append(q.selective, q.reachesVolumes)
}

func (q *Query) mount(key string) mountedClaim {
	m := mountedClaim{key: key, claim: q.state.Claim(key)}
	_, m.name, _ = strings.Cut(key, "/")
	missing := cluster.KindClaim
	if m.claim != nil {
		if m.claim.Volume == "" {
			q.Unknown = "its claim " + m.name + " is not bound"
			return m
		}
		m.volume, missing = q.state.Volume(m.claim.Volume), cluster.KindVolume
	}
	switch node := q.state.Node(q.pod.Node); {
	case m.volume != nil:
	case node != nil && q.state.Source(missing) == cluster.Unavailable:
		m.volume = cluster.VolumeNear(node)
	default:
		q.Unknown = "the " + missing.Kind + " of its volume " + m.name + " cannot be found"
	}
	return m
}

func (q *Query) claimsFree() Misfit {
	var own int64
	if node := q.state.Node(q.pod.Node); node != nil && q.vacates(node) {
		own = 1
	}
	for _, m := range q.claims {
		switch {
		case m.claim == nil:
		case m.claim.Deleting && q.uses(VolumeBinding):
			return Misfit{claimDeleted, m.name}
		case m.claim.SinglePod && q.uses(VolumeRestrictions) && q.state.ClaimUsers(m.key) > own:
			return Misfit{claimInUse, m.name}
		}
	}
	return Misfit{}
}

func (q *Query) reachesVolumes(node *cluster.Node) Misfit {
	for _, m := range q.claims {
		switch {
		case m.volume == nil:
		case !m.volume.AllowsNode(node) && q.uses(VolumeBinding):
			if m.volume.Zonal {
				return Misfit{outsideZone, m.name}
			}
			return Misfit{volumeElsewhere, m.name}
		case !m.volume.InZoneOf(node) && q.uses(VolumeZone):
			return Misfit{outsideZone, m.name}
		}
	}
	return Misfit{}
}

func (q *Query) canAttach(node *cluster.Node) Misfit {
	for _, m := range q.claims {
		if m.volume == nil {
			continue
		}
		if limit, limited := q.state.AttachLimit(node, m.volume.Driver); limited && q.exceeds(node, m.volume.Driver, limit) {
			q.metAttachLimit = true
			return Misfit{attachLimit, m.volume.Driver}
		}
	}
	return Misfit{}
}

// exceeds reports whether the pod adds volumes of a driver beyond its limit.
func (q *Query) exceeds(node *cluster.Node, driver string, limit int) bool {
	var handles []string
	attach := func(volume *cluster.Volume) {
		if volume != nil && volume.Driver == driver && !slices.Contains(handles, volume.Handle) {
			handles = append(handles, volume.Handle)
		}
	}
	for neighbour := range q.neighbours(node) {
		for _, key := range neighbour.AllClaims() {
			if claim := q.state.Claim(key); claim != nil {
				// A claim that is being provisioned will most likely be of this driver.
				attach(cmp.Or(q.state.Volume(claim.Volume), &cluster.Volume{Driver: driver, Handle: key}))
			}
		}
	}
	before := len(handles)
	for _, m := range q.claims {
		attach(m.volume)
	}
	return len(handles) > before && len(handles) > limit
}
