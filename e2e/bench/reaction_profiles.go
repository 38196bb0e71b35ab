package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// saveProfiles has a stretch of churn of its own, because profiling would add to the CPU and memory that are measured.
func (m *measurement) saveProfiles(ctx context.Context) error {
	if m.settings.profiles == "" {
		return nil
	}
	if err := os.MkdirAll(m.settings.profiles, 0o750); err != nil {
		return err
	}
	return m.underChurn(ctx, func(ctx context.Context) error {
		if err := m.saveProfile(ctx, "cpu", fmt.Sprintf("profile?seconds=%.0f", m.settings.window.Seconds())); err != nil {
			return err
		}
		return m.saveProfile(ctx, "heap", "heap?gc=1")
	})
}

func (m *measurement) saveProfile(ctx context.Context, name, route string) error {
	profile, err := rig.Get(ctx, m.reflexProcess.PprofURL+"/debug/pprof/"+route)
	if err != nil {
		return err
	}
	path := filepath.Join(m.settings.profiles, fmt.Sprintf("%s-%d.pprof", name, m.layout.nodes))
	progress("Saving " + path)
	return os.WriteFile(path, profile, 0o600)
}
