package app

import (
	"context"
	"errors"
	"math"
	"os"
	"runtime/debug"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"go.uber.org/zap"
)

// gcPercent trades a little CPU for a lower peak. Nearly all of the heap lives
// for long, so Go's default would leave half of it idle.
const gcPercent = 25

// TuneRuntime sets what the environment leaves open.
func TuneRuntime() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	// client-go has no other way to set these. With its own, a dead connection looks healthy for 45 s.
	for _, name := range []string{"HTTP2_READ_IDLE_TIMEOUT_SECONDS", "HTTP2_PING_TIMEOUT_SECONDS"} {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, "5") // it fails only for a malformed name
		}
	}
}

// respectMemoryLimit has Go collect garbage harder as the container nears its limit. That may be
// resized while it runs.
func respectMemoryLimit(ctx context.Context, limitOf memlimit.Provider, log *zap.Logger) {
	switch limit, err := memlimit.Set(memlimit.WithProvider(limitOf), memlimit.WithRefreshInterval(ctx, time.Minute)); {
	case errors.Is(err, memlimit.ErrNoCgroup), errors.Is(err, memlimit.ErrCgroupsNotSupported):
	case err != nil:
		log.Warn("Cannot read the container's memory limit; GOMEMLIMIT can take its place", zap.Error(err))
	case limit != math.MaxInt64:
		log.Info("Keeping memory under a limit", zap.Int64("MiB", limit>>20))
	}
}
