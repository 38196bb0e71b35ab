package app

import (
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/policy"
)

func loadSchedulers(o *Options, log *zap.Logger) (map[string]*placement.Profile, error) {
	profiles := map[string]*placement.Profile{}
	for _, file := range o.SchedulerFiles {
		data, err := readLimited(file)
		if err != nil {
			return nil, fmt.Errorf("reading the scheduler configuration: %w", err)
		}
		warnings, err := policy.LoadSchedulers(data, o.LenientPolicy, profiles)
		for _, warning := range warnings {
			log.Warn("Scheduler configuration: "+warning, zap.String("file", file))
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not a valid scheduler configuration:\n%w", file, err)
		}
	}
	if len(profiles) > 0 {
		log.Info("Loaded the scheduler configuration", zap.Strings("profiles", slices.Sorted(maps.Keys(profiles))))
	}
	return profiles, nil
}
