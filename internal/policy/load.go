package policy

import (
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/strictyaml"
)

// Options say how to read a policy.
type Options struct {
	// Plugins are the rules that a policy may name.
	Plugins []Plugin
	// Lenient makes a warning of an unknown field outside a plugin's args, where
	// the community descheduler drops it silently.
	Lenient bool
}

const filter Point = "filter"

var (
	evictorPlugin   = Plugin{Name: defaultEvictor, Point: filter, NewArgs: func() Args { return &evictorArgs{} }}
	migrationPlugin = Plugin{Name: migrationController, Point: filter, NewArgs: migrationDefaults}
)

// Load parses and checks a policy. The error lists every problem found, each
// with its line and path.
func Load(data []byte, options Options) (policy *Policy, warnings []string, err error) {
	root, err := strictyaml.Parse(data)
	if err != nil {
		return nil, nil, err
	}
	l := &loader{Decoder: strictyaml.NewDecoder(), plugins: append([]Plugin{evictorPlugin}, options.Plugins...)}
	if err := checkType(root); err != nil {
		return nil, nil, err
	}
	l.Learn(reflect.TypeFor[policyFile](), "")
	for _, plugin := range l.plugins {
		l.Learn(reflect.TypeOf(plugin.NewArgs()), "profiles[].pluginConfig["+plugin.Name+"].args")
	}
	l.plugins = append(l.plugins, migrationPlugin) // a hint need not name both evictors

	var file policyFile
	l.Lenient = options.Lenient
	l.Decode(root, &file, nil)
	policy = l.convert(&file)
	if err := l.Err(); err != nil {
		return nil, l.Warnings(), err
	}
	return policy, l.Warnings(), nil
}

// checkType comes first, so that a file of another kind gets one error instead
// of one for each field.
func checkType(root *yaml.Node) error {
	var meta typeMeta
	d := strictyaml.NewDecoder()
	d.Lenient = true
	d.Decode(root, &meta, nil)
	switch {
	case d.Err() != nil:
	case meta.Kind != "" && meta.Kind != policyKind:
		d.Errorf(field.NewPath("kind"), "is %q, but must be %q", meta.Kind, policyKind)
	case meta.APIVersion != v1alpha2:
		d.Errorf(field.NewPath("apiVersion"), "is %q, but must be %q", meta.APIVersion, v1alpha2)
	}
	return d.Err()
}

type loader struct {
	*strictyaml.Decoder
	plugins []Plugin
}

func (l *loader) plugin(name string, path *field.Path) (Plugin, bool) {
	if i := slices.IndexFunc(l.plugins, func(p Plugin) bool { return p.Name == name }); i >= 0 {
		return l.plugins[i], true
	}
	var names []string
	for _, plugin := range l.plugins {
		names = append(names, plugin.Name)
	}
	hint := strictyaml.DidYouMean(name, names)
	if hint == "" {
		hint = fmt.Sprintf("; this version has %v", names)
	}
	l.Errorf(path, "unknown plugin %q%s", name, hint)
	return Plugin{}, false
}

func (l *loader) args(plugin Plugin, node *yaml.Node, path *field.Path) Args {
	defer func(lenient bool) { l.Lenient = lenient }(l.Lenient)
	l.Lenient = false

	args := plugin.NewArgs()
	l.Decode(node, args, path, "apiVersion", "kind")
	l.report(args.Complete(path))
	return args
}

func (l *loader) report(errs field.ErrorList) {
	for _, err := range errs {
		l.Add(err)
	}
}
