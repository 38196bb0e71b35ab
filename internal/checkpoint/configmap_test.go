package checkpoint

import (
	"testing"
	"time"
)

func TestALargerStateIsWrittenLessOften(t *testing.T) {
	for bytes, want := range map[int]time.Duration{
		0:         200 * time.Millisecond,
		8 << 10:   200 * time.Millisecond,
		64 << 10:  time.Second,
		256 << 10: 4 * time.Second,
	} {
		if got := pauseAfterWriting(bytes); got != want {
			t.Errorf("after %d bytes the pause is %v, want %v", bytes, got, want)
		}
	}
}
