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
	document, err := findPolicy(data)
	if err != nil {
		return nil, nil, err
	}
	l := &loader{Decoder: strictyaml.NewDecoder(), plugins: append([]Plugin{evictorPlugin}, options.Plugins...)}
	format, convert := reflect.TypeFor[policyFile](), l.convert
	switch {
	case document.APIVersion == v1alpha2 && document.Kind == configurationKind:
		format, convert = reflect.TypeFor[configurationFile](), l.convertConfiguration
	case document.Kind != "" && document.Kind != policyKind, document.APIVersion != v1alpha1 && document.APIVersion != v1alpha2:
		return nil, nil, wrongType(document)
	case document.APIVersion == v1alpha1:
		format, convert = reflect.TypeFor[olderFile](), l.convertOlder
	}
	l.Learn(reflect.TypeFor[struct {
		Strategies bool `json:"strategies"`
	}](), "the top level of apiVersion "+v1alpha1)
	if l.Learn(format, ""); document.APIVersion == v1alpha2 {
		for _, plugin := range l.plugins {
			l.Learn(reflect.TypeOf(plugin.NewArgs()), "profiles[].pluginConfig["+plugin.Name+"].args")
		}
	}
	l.plugins = append(l.plugins, migrationPlugin) // a hint need not name both evictors

	l.Lenient = options.Lenient
	policy = convert(document.Node)
	if err := l.Err(); err != nil {
		return nil, l.Warnings(), err
	}
	warnings = append(l.Warnings(), policy.advice()...)
	if document.helm && (len(policy.Profiles) == 0 || document.APIVersion == v1alpha1) {
		warnings = append(warnings, "Helm would merge these values with its chart's default policy; Reflex reads only what is here")
	}
	return policy, warnings, nil
}

// wrongType gives a file of another kind one error, instead of one for each field.
func wrongType(document document) error {
	d := strictyaml.NewDecoder()
	d.Lenient = true
	d.Decode(document.Node, &typeMeta{}, nil)
	switch {
	case d.Err() != nil:
	case document.Kind != "" && document.Kind != policyKind && document.Kind != configurationKind:
		d.Errorf(field.NewPath("kind"), "is %q, but must be %q or %q", document.Kind, policyKind, configurationKind)
	default:
		d.Errorf(field.NewPath("apiVersion"), "is %q, but must be %q", document.APIVersion, v1alpha2)
	}
	return d.Err()
}

type loader struct {
	*strictyaml.Decoder
	plugins []Plugin
	// koordinator says that the file is a DeschedulerConfiguration.
	koordinator bool
}

func (l *loader) plugin(name string, path *field.Path) (Plugin, bool) {
	if i := slices.IndexFunc(l.plugins, func(p Plugin) bool { return p.Name == name || p.Alias == name && name != "" }); i >= 0 {
		return l.plugins[i], true
	}
	if slices.Contains(lacking, name) {
		l.Errorf(path, "%s is a plugin of Koordinator's that Reflex does not have", name)
		return Plugin{}, false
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
	// Koordinator drops unknown keys from the args of the community's plugins alone.
	l.Lenient = l.Lenient && l.koordinator && plugin.Name != migrationController && plugin.Name != "LowNodeLoad"

	args := plugin.NewArgs()
	if l.koordinator {
		node = withFullSelector(node)
	}
	l.Decode(node, args, path, "apiVersion", "kind")
	l.report(args.Complete(path))
	return args
}

func (l *loader) report(errs field.ErrorList) {
	for _, err := range errs {
		l.Add(err)
	}
}
