package policy

import (
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/strictyaml"
)

const v1alpha1 = "descheduler/v1alpha1"

// olderFile is the DeschedulerPolicy of descheduler/v1alpha1.
type olderFile struct {
	typeMeta
	Metadata   yaml.Node `json:"metadata"`
	Strategies yaml.Node `json:"strategies"`
	limitsFile
	NodeSelector string `json:"nodeSelector"`
	evictorSwitches
}

type olderStrategy struct {
	Enabled bool      `json:"enabled"`
	Weight  int       `json:"weight"`
	Params  yaml.Node `json:"params"`
}

type olderEvictorParams struct {
	NodeFit       bool   `json:"nodeFit"`
	Priority      *int32 `json:"thresholdPriority"`
	PriorityClass string `json:"thresholdPriorityClassName"`
}

var (
	// wrappers are the params whose keys are args, and the plugins that they are for.
	wrappers = map[string][]string{
		"nodeResourceUtilizationThresholds": {"LowNodeUtilization", "HighNodeUtilization"},
		"podsHavingTooManyRestarts":         {"RemovePodsHavingTooManyRestarts"},
		"podLifeTime":                       {"PodLifeTime"},
		"removeDuplicates":                  {"RemoveDuplicates"},
		"failedPods":                        {"RemoveFailedPods"},
	}
	// sharedParams were accepted by every strategy, and read by some.
	sharedParams = []string{"namespaces", "labelSelector", "nodeAffinityType", "includePreferNoSchedule", "excludedTaints", "includedTaints", "includeSoftConstraints"}
)

// convertOlder makes a profile of each enabled strategy.
func (l *loader) convertOlder(root *yaml.Node) *Policy {
	var file olderFile
	l.Decode(root, &file, nil)
	var errs field.ErrorList
	policy := &Policy{NodeSelector: ParseSelector(file.NodeSelector, field.NewPath("nodeSelector"), &errs), Limits: file.limits()}
	l.report(errs)

	var strategies map[string]olderStrategy
	l.DecodeMap(&file.Strategies, &strategies, field.NewPath("strategies"))
	for _, pair := range strictyaml.Pairs(&file.Strategies) {
		strategy, path := strategies[pair.Key.Value], field.NewPath("strategies", pair.Key.Value)
		if !strategy.Enabled {
			continue
		}
		if plugin, ok := l.plugin(pair.Key.Value, path); ok && plugin.Point == filter {
			l.Errorf(path, "is no strategy")
		} else if ok {
			policy.Profiles = append(policy.Profiles, l.olderProfile(plugin, &strategy.Params, file.evictorSwitches, path.Child("params")))
		}
	}
	return policy
}

func (l *loader) olderProfile(plugin Plugin, params *yaml.Node, switches evictorSwitches, path *field.Path) Profile {
	var forEvictor, forRule []strictyaml.Pair
	var evictorParams olderEvictorParams
	has := func(key string) bool { return strictyaml.HasKey(plugin.NewArgs(), key) }
	for _, pair := range strictyaml.Pairs(params) {
		switch key := pair.Key.Value; {
		case strictyaml.HasKey(&evictorParams, key):
			forEvictor = append(forEvictor, pair)
		case slices.Contains(wrappers[key], plugin.Name) && (pair.Value.Kind == yaml.MappingNode || pair.Value.ShortTag() == "!!null"):
			for _, inner := range strictyaml.Pairs(pair.Value) {
				if inner.Key.Value == "podStatusPhases" {
					inner.Key.Value = "states"
				}
				if inner.Key.Value == "targetThresholds" && !has(inner.Key.Value) && len(inner.Value.Content) == 0 {
					continue
				}
				forRule = append(forRule, inner)
			}
		case key == "namespaces" && has("evictableNamespaces"):
			pair.Key.Value = "evictableNamespaces"
			forRule = append(forRule, pair)
		case key == "includeSoftConstraints" && has("constraints"):
			var soft struct {
				Include bool `json:"includeSoftConstraints"`
			}
			if l.Decode(strictyaml.Mapping(pair), &soft, path); soft.Include {
				both := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{strictyaml.Scalar("DoNotSchedule"), strictyaml.Scalar("ScheduleAnyway")}}
				forRule = append(forRule, strictyaml.Pair{Key: strictyaml.Scalar("constraints"), Value: both})
			}
		case !has(key) && (slices.Contains(sharedParams, key) || wrappers[key] != nil):
			l.Warnf(path.Child(key), "has no effect on %s", plugin.Name)
		default:
			forRule = append(forRule, pair)
		}
	}
	if params.Kind == yaml.SequenceNode || params.Kind == yaml.ScalarNode {
		l.Errorf(path, "must be a mapping")
	}

	l.Decode(strictyaml.Mapping(forEvictor...), &evictorParams, path)
	evictor := &evictorArgs{evictorSwitches: switches, NodeFit: evictorParams.NodeFit && plugin.Name != "PodLifeTime"}
	evictor.PriorityThreshold.Value, evictor.PriorityThreshold.Name = evictorParams.Priority, evictorParams.PriorityClass
	l.report(evictor.Complete(path))
	return Profile{
		Name: "strategy-" + plugin.Name + "-profile", Evictor: evictor.evictor, evictor: Rule{evictorPlugin, evictor},
		Rules: []Rule{{plugin, l.args(plugin, strictyaml.Mapping(forRule...), path)}},
	}
}
