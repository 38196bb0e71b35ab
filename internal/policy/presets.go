package policy

import (
	"embed"
	"fmt"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/strictyaml"
)

// Each file is one item of a policy's profiles.
//
//go:embed presets
var presetFiles embed.FS

// DefaultPreset runs when neither a file nor a preset is given.
const DefaultPreset = "default"

// Presets are the names of the built-in policies.
var Presets = []string{DefaultPreset, "rebalance", "hotspots", "binpack"}

// withLoad continues the default preset.
const withLoad = "    balance:\n      enabled: [ReduceHighLoadNode]\n"

// Preset returns a policy with a profile for each name. With prometheus, the default
// one has the rule that needs it.
func Preset(names []string, prometheus bool) ([]byte, error) {
	text := fmt.Appendf(nil, "apiVersion: %s\nkind: %s\nprofiles:\n", v1alpha2, policyKind)
	for i, name := range names {
		if !slices.Contains(Presets, name) {
			return nil, fmt.Errorf("unknown preset %q%s; there are %v", name, strictyaml.DidYouMean(name, Presets), Presets)
		}
		if slices.Contains(names[:i], name) {
			continue
		}
		profile, err := presetFiles.ReadFile("presets/" + name + ".yaml")
		if err != nil {
			return nil, err
		}
		if text = append(text, profile...); name == DefaultPreset && prometheus && !slices.Contains(names, "hotspots") {
			text = append(text, withLoad...)
		}
	}
	return text, nil
}
