package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reflex-descheduler/reflex/internal/strictyaml"
)

const schedulerKind = "KubeSchedulerConfiguration"

// wrapper has the places in which a manifest can hold a configuration.
type wrapper struct {
	Kind string `json:"kind"`
	// Items is a List's, Data a ConfigMap's, and Spec that of AKS's
	// SchedulerConfiguration.
	Items []yaml.Node          `json:"items"`
	Data  map[string]yaml.Node `json:"data"`
	Spec  struct {
		RawConfig yaml.Node `json:"rawConfig"`
	} `json:"spec"`
}

// schedulerDocuments finds the configurations among a file's documents, bare or
// wrapped. Other manifests, such as the scheduler's Deployment, are passed over.
func schedulerDocuments(documents []*yaml.Node) (found []*yaml.Node, err error) {
	for _, document := range documents {
		var w wrapper
		d := strictyaml.NewDecoder()
		d.Lenient = true
		d.Decode(document, &w, nil)

		var inner []*yaml.Node
		switch w.Kind {
		case schedulerKind:
			found = append(found, document)
		case "List", "ConfigMapList":
			for i := range w.Items {
				inner = append(inner, &w.Items[i])
			}
		case "SchedulerConfiguration":
			inner, err = embedded(w.Spec.RawConfig, "spec.rawConfig")
		case "ConfigMap":
			inner, err = inConfigMap(w.Data)
		}
		if err == nil {
			inner, err = schedulerDocuments(inner)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, inner...)
	}
	return found, nil
}

func inConfigMap(data map[string]yaml.Node) (all []*yaml.Node, err error) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if !strings.Contains(data[key].Value, schedulerKind) {
			continue
		}
		documents, err := embedded(data[key], "data."+key)
		if err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	return all, nil
}

// embedded parses a file that is held in a string. Its lines keep the numbers
// that they have in the outer file.
func embedded(text yaml.Node, path string) ([]*yaml.Node, error) {
	if text.Kind != yaml.ScalarNode {
		return nil, fmt.Errorf("%s: must be a string that holds a %s", path, schedulerKind)
	}
	documents, err := strictyaml.ParseAll([]byte(strings.Repeat("\n", text.Line) + strings.TrimPrefix(text.Value, "\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return documents, nil
}
