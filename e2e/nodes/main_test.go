//go:build nodes && linux

// Package nodes tests Reflex's image and chart on real kubelets and containers. `make test-nodes` runs it.
//
// The tests take turns on one cluster. Each installs the chart afresh, with Reflex on node c.
package nodes

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/realnodes"
	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// The Makefile builds this checkout twice, as these two versions.
const (
	installedVersion = "v0.0.1"
	upgradedVersion  = "v0.0.2"
)

// patience bounds a start, a test or a clean-up. It only matters when something is already wrong.
const patience = 3 * time.Minute

var cluster *realnodes.Cluster

func TestMain(m *testing.M) {
	if err := realnodes.InSandbox(func() error { return runOnCluster(m) }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOnCluster(m *testing.M) error {
	var images []string
	for _, version := range []string{installedVersion, upgradedVersion} {
		archive, err := rig.RepoPath("bin", "images", version, "reflex-image.tar")
		if err != nil {
			return err
		}
		if _, err := os.Stat(archive); err != nil {
			return fmt.Errorf("run `make test-nodes`, which builds the images: %w", err)
		}
		images = append(images, archive)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var err error
	cluster, err = realnodes.Start(ctx, images...)
	if err != nil {
		return err
	}
	m.Run() // The test binary exits with its code.
	return nil
}
