package cluster

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
)

// Claim is the record of a PersistentVolumeClaim.
type Claim struct {
	Key          string
	StorageClass string
}

// NewClaim trims a claim to its record.
func NewClaim(claim *v1.PersistentVolumeClaim) *Claim {
	return &Claim{Key: Key(claim.Namespace, claim.Name), StorageClass: volume.GetPersistentVolumeClaimClass(claim)}
}

// Claim returns the claim with the given key, or nil.
func (s *State) Claim(key string) *Claim { return s.claims[key] }

// SetClaim adds or updates a claim.
func (s *State) SetClaim(claim *Claim) {
	if old := s.claims[claim.Key]; old == nil || *old != *claim {
		s.claims[claim.Key] = claim
		s.emit(ClaimChanged, claim.Key)
	}
}

// DeleteClaim removes a claim.
func (s *State) DeleteClaim(key string) {
	delete(s.claims, key)
	s.emit(ClaimChanged, key)
}
