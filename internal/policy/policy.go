// Package policy reads policy files and converts them to one model. Nothing
// else knows the formats.
package policy

import (
	"iter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/internal/window"
)

// Policy is a valid policy with its defaults filled in.
type Policy struct {
	// NodeSelector picks the nodes whose pods the rules look at.
	NodeSelector       labels.Selector
	Limits             Limits
	GracePeriodSeconds *int64
	// FailureEvents asks for a Warning Event when an eviction fails or hits a
	// limit.
	FailureEvents bool
	Prometheus    Prometheus
	Profiles      []Profile
	// Process is set for a DeschedulerConfiguration.
	Process *Process
}

// Reactors yields those of every enabled rule, with the rule's name.
func (p *Policy) Reactors() iter.Seq2[string, rule.Reactor] {
	return func(yield func(string, rule.Reactor) bool) {
		for _, profile := range p.Profiles {
			for _, enabled := range profile.Rules {
				for _, reactor := range rule.ReactorsOf(enabled.Args) {
					if !yield(enabled.Name, reactor) {
						return
					}
				}
			}
		}
	}
}

// Limits cap the evictions in one window. Nil is unlimited and 0 allows none.
type Limits struct {
	PerNode, PerNamespace, Total *uint
}

// Any reports whether a limit is set.
func (l Limits) Any() bool { return l != Limits{} }

// Profile is a set of rules that share an evictor.
type Profile struct {
	Name    string
	Evictor Evictor
	Rules   []Rule
	// NodeSelector, unless nil, narrows the policy's.
	NodeSelector labels.Selector

	// evictor is what Evictor was made from.
	evictor Rule
}

// Rule is an enabled plugin.
type Rule struct {
	Plugin
	Args Args
}

// Plugin describes a rule to the loader, which knows none itself.
type Plugin struct {
	Name  string
	Point Point
	// Alias is another spelling of the name, if there is one.
	Alias string
	// NewArgs returns a pointer to the plugin's default args. A file's keys are
	// matched with their json tags.
	NewArgs func() Args
}

// Point is the list of a profile in which a plugin is enabled.
type Point string

const (
	Deschedule Point = "deschedule"
	Balance    Point = "balance"
)

// Args are a plugin's arguments.
type Args interface {
	// Complete checks the args, and derives from them what the rule needs.
	Complete(path *field.Path) field.ErrorList
}

// Evictor says which pods a profile may move.
type Evictor struct {
	Protections sets.Set[Protection]
	// StorageClasses, if any, narrow PodsWithPVC to claims of those classes.
	StorageClasses []string
	// PriorityThreshold is the lowest priority that SystemCriticalPods protects.
	PriorityThreshold int32
	// PriorityClass, if set, is the class whose value is to be the threshold.
	PriorityClass string

	Labels, NamespaceLabels labels.Selector
	MinReplicas             int
	MinPodAge               time.Duration
	// HonourNoEviction makes the prefer-no-eviction annotation binding.
	HonourNoEviction bool

	NodeFit bool
	// Destinations are the nodes that count for NodeFit.
	Destinations labels.Selector
	// MinNodesPerWorkload is the fewest nodes onto which optional moves may gather a workload.
	MinNodesPerWorkload int

	RequireOptIn, RequireMajorityReady bool
	AllBarePods                        bool
	Namespaces                         Namespaces
	// Schedulers, if any, are the only ones whose pods may move.
	Schedulers []string

	Order   cluster.VictimOrder
	Budgets Budgets
	Windows window.Set

	Method moves.Method
	// GracePeriodSeconds, unless nil, overrides the policy's.
	GracePeriodSeconds *int64
	Propagation        *metav1.DeletionPropagation
	// Timeout is how long a move may take before it is stuck. 0 is for ever.
	Timeout time.Duration
	DryRun  bool
	// Records asks for a PodMigrationJob for each move.
	Records          bool
	ReservationFirst bool
}

// Protection is a class of pods that an evictor can leave alone.
type Protection string

const (
	SystemCriticalPods     Protection = "SystemCriticalPods"
	FailedBarePods         Protection = "FailedBarePods"
	PodsWithLocalStorage   Protection = "PodsWithLocalStorage"
	DaemonSetPods          Protection = "DaemonSetPods"
	PodsWithPVC            Protection = "PodsWithPVC"
	PodsWithoutPDB         Protection = "PodsWithoutPDB"
	PodsWithResourceClaims Protection = "PodsWithResourceClaims"
)

// SystemCriticalPriority is the lowest priority of a system-critical pod.
const SystemCriticalPriority int32 = 2_000_000_000
