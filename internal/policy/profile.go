package policy

import (
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// profileFile is a profile, as both formats of v1alpha2 have it.
type profileFile struct {
	Name         string         `json:"name"`
	PluginConfig []pluginConfig `json:"pluginConfig"`
	Plugins      struct {
		Deschedule pluginSet `json:"deschedule"`
		Balance    pluginSet `json:"balance"`
		// An evictor is always on, so the rest at most say which.
		Evict                  pluginSet `json:"evict"`
		Filter                 pluginSet `json:"filter"`
		PreEvictionFilter      pluginSet `json:"preEvictionFilter"`
		PreEvictionFilterLower pluginSet `json:"preevictionfilter"`
		Presort                pluginSet `json:"presort"`
		Sort                   pluginSet `json:"sort"`
	} `json:"plugins"`
}

type pluginConfig struct {
	Name string    `json:"name"`
	Args yaml.Node `json:"args"`
}

type pluginSet struct {
	// Enabled has names, or as Koordinator writes them, mappings with a name.
	Enabled []yaml.Node `json:"enabled"`
	// Disabled removes only defaults, and there are none to remove.
	Disabled yaml.Node `json:"disabled"`
}

// listed is a plugin in an enabled list.
type listed struct {
	Plugin
	path *field.Path
}

func (l *loader) enabled(set *pluginSet, point Point, path *field.Path) (plugins []listed) {
	for i := range set.Enabled {
		entry, at := named{Name: set.Enabled[i].Value}, path.Child("enabled").Index(i)
		if set.Enabled[i].Kind != yaml.ScalarNode {
			l.Decode(&set.Enabled[i], &entry, at)
		}
		switch plugin, ok := l.plugin(entry.Name, at); {
		case !ok:
		case plugin.Point != point:
			l.Errorf(at, "%s belongs under plugins.%s.enabled", plugin.Name, plugin.Point)
		case !slices.ContainsFunc(plugins, func(other listed) bool { return other.Name == plugin.Name }):
			plugins = append(plugins, listed{plugin, at})
		}
	}
	return plugins
}

type configured struct {
	Args
	path *field.Path
}

func (l *loader) configs(configs []pluginConfig, path *field.Path) map[string]configured {
	all := map[string]configured{}
	for i := range configs {
		config, at := &configs[i], path.Index(i)
		if slices.Contains(lacking, config.Name) {
			l.Warnf(at, "Reflex does not have Koordinator's %s, so these args are not read", config.Name)
			continue
		}
		plugin, ok := l.plugin(config.Name, at.Child("name"))
		if !ok {
			continue
		}
		args := l.args(plugin, &config.Args, at.Child("args"))
		if _, repeated := all[plugin.Name]; repeated {
			l.Warnf(at, "%s is configured twice; the first entry applies", plugin.Name)
			continue
		}
		all[plugin.Name] = configured{args, at}
	}
	return all
}

func (l *loader) profile(file *profileFile, path *field.Path) Profile {
	configs, lists := l.configs(file.PluginConfig, path.Child("pluginConfig")), path.Child("plugins")
	use := func(plugin Plugin, at *field.Path) Rule {
		config, ok := configs[plugin.Name]
		if !ok {
			return Rule{plugin, l.args(plugin, &yaml.Node{}, at.Child("args"))}
		}
		delete(configs, plugin.Name)
		return Rule{plugin, config.Args}
	}

	evicting := l.enabled(&file.Plugins.Evict, filter, lists.Child("evict"))
	filtering := slices.Concat(
		l.enabled(&file.Plugins.Filter, filter, lists.Child("filter")),
		l.enabled(&file.Plugins.PreEvictionFilter, filter, lists.Child("preEvictionFilter")),
		l.enabled(&file.Plugins.PreEvictionFilterLower, filter, lists.Child("preevictionfilter")),
	)
	profile := Profile{Name: file.Name, evictor: use(l.evictorOf(evicting, filtering, configs, path), path)}
	profile.Evictor = profile.evictor.Args.(*evictorArgs).evictor
	for _, plugin := range slices.Concat(l.enabled(&file.Plugins.Deschedule, Deschedule, lists.Child("deschedule")), l.enabled(&file.Plugins.Balance, Balance, lists.Child("balance"))) {
		profile.Rules = append(profile.Rules, use(plugin.Plugin, plugin.path))
	}
	for name, config := range configs {
		l.Warnf(config.path, "%s is configured but not enabled, so it does nothing", name)
	}
	return profile
}

func (l *loader) evictorOf(evicting, filtering []listed, configs map[string]configured, path *field.Path) Plugin {
	isListed := func(name string) bool {
		return slices.ContainsFunc(slices.Concat(evicting, filtering), func(plugin listed) bool { return plugin.Name == name })
	}
	_, hasDefault := configs[defaultEvictor]
	_, hasMigration := configs[migrationController]
	chosen, other, hasOther := evictorPlugin, migrationController, hasMigration
	switch {
	case len(evicting) == 1 && evicting[0].Name == defaultEvictor:
	case l.koordinator, hasMigration, isListed(migrationController):
		chosen, other, hasOther = migrationPlugin, defaultEvictor, hasDefault
	}
	// Dropping the other's protections would evict what the file means to keep.
	if hasOther && (!l.koordinator || isListed(other)) {
		l.Errorf(path.Child("pluginConfig"), "has args for %s, but the evictor is %s; a profile has one, and either takes the other's args", other, chosen.Name)
		delete(configs, other)
	}
	return chosen
}
