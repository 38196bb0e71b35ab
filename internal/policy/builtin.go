package policy

import _ "embed"

var (
	//go:embed builtin/default.yaml
	defaultPolicy string
	//go:embed builtin/with-load.yaml
	loadRule string
)

// Builtin returns the policy that runs when no file is given, with or without
// the rule that needs Prometheus.
func Builtin(withLoad bool) []byte {
	if withLoad {
		return []byte(defaultPolicy + loadRule)
	}
	return []byte(defaultPolicy)
}
