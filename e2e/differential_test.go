package e2e

import (
	"flag"
	"testing"

	"github.com/reflex-descheduler/reflex/e2e/internal/differential"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first random cluster of the differential test")
	lastSeed  = flag.Uint64("last-seed", 8, "its last one")
)

func TestPlacementAgreesWithTheScheduler(t *testing.T) {
	report, err := differential.Run(t.Context(), *firstSeed, *lastSeed)
	if err != nil {
		t.Fatal(err)
	}
	t.Log("Kubernetes", report.Version)
	for _, disagreement := range report.Disagreements {
		t.Error(disagreement)
	}
	for _, profile := range report.Profiles() {
		tally := report.ByProfile[profile]
		t.Logf("%s: %+v", profile, *tally)
		if tally.Evictions == 0 || tally.Exact == 0 {
			t.Errorf("too little was tried under %s", profile)
		}
	}
	t.Log(report.Objections)
}
