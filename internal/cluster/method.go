package cluster

// Method is how a pod is made to leave.
type Method string

const (
	Eviction Method = "Eviction"
	Delete   Method = "Delete"
	// Soft annotates the pod, for someone else to remove it.
	Soft Method = "SoftEviction"
	// Surge has a replacement made, and evicts the pod once that is Ready.
	Surge Method = "Surge"
	// Background is an Eviction that the pod's controller has taken over, as
	// KubeVirt does to migrate a virtual machine.
	Background Method = "Background"
)

// Methods are the values of evictionPolicy.
var Methods = map[string]Method{"Eviction": Eviction, "Delete": Delete, "Soft": Soft, "SoftEviction": Soft, "Surge": Surge}

// AskedBy returns the method by which the pod itself shows that it has been
// asked to leave, or "".
func (p *Pod) AskedBy() Method {
	switch {
	case p.Release != nil:
		return Surge
	case p.Marks.SoftEvicted:
		return Soft
	case p.Marks.RequestOnly && p.Marks.Evacuating:
		return Background
	}
	return ""
}
