package cluster

import (
	"unique"

	v1 "k8s.io/api/core/v1"
)

// EncodedSpec is a trimmed pod spec in protobuf. It is seldom needed, and takes a tenth of the
// memory that the struct would. Equal specs have equal EncodedSpecs.
type EncodedSpec struct {
	// particular has the fields that name the workload or its images.
	particular string
	// common has the other fields, such as tolerations and injected sidecars, which many workloads share.
	common unique.Handle[string]
}

func encodeSpec(spec *v1.PodSpec) EncodedSpec {
	particular := v1.PodSpec{
		Containers:                spec.Containers,
		Affinity:                  spec.Affinity,
		TopologySpreadConstraints: spec.TopologySpreadConstraints,
	}
	common := *spec
	common.Containers = nil
	common.Affinity = nil
	common.TopologySpreadConstraints = nil
	return EncodedSpec{particular: string(marshalSpec(&particular)), common: unique.Make(string(marshalSpec(&common)))}
}

func marshalSpec(spec *v1.PodSpec) []byte {
	encoded, _ := spec.Marshal() // The generated code never returns an error.
	return encoded
}

// IsZero reports whether there is no spec.
func (e EncodedSpec) IsZero() bool { return e == EncodedSpec{} }

// Decode returns a spec that the caller may change.
func (e EncodedSpec) Decode() *v1.PodSpec {
	spec := &v1.PodSpec{}
	if e.IsZero() {
		return spec
	}
	// Protobuf merges messages that follow each other. The common part comes last, because the other has empty
	// strings that would overwrite its values.
	_ = spec.Unmarshal([]byte(e.particular + e.common.Value())) // encodeSpec wrote the bytes, so they are valid.
	return spec
}
