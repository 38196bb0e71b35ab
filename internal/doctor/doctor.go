// Package doctor checks a cluster and a policy before the first run.
package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reflex-descheduler/reflex/internal/load"
	"github.com/reflex-descheduler/reflex/internal/terminal"
)

// Level is how much a finding matters.
type Level string

const (
	OK Level = "ok"
	// Off is a feature that the policy does not ask for.
	Off     Level = "off"
	Warning Level = "warning"
	// Error keeps Reflex, or one of the policy's rules, from working.
	Error Level = "error"
)

// Topic is what was checked.
type Topic string

const (
	Cluster     Topic = "cluster"
	Policy      Topic = "policy"
	Permissions Topic = "permissions"
	Load        Topic = "load"
	Scheduler   Topic = "scheduler"
)

// Report is all that was found. Its JSON is a promise to users.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Finding is one line of a Report.
type Finding struct {
	Level   Level  `json:"level"`
	Topic   Topic  `json:"topic"`
	Message string `json:"message"`
}

// Add records a finding.
func (r *Report) Add(level Level, topic Topic, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{level, topic, fmt.Sprintf(format, args...)})
}

// orElse says that all is well with a topic of which nothing has been said.
func (r *Report) orElse(topic Topic, message string) {
	if !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Topic == topic && (f.Level == Warning || f.Level == Error) }) {
		r.Add(OK, topic, "%s", message)
	}
}

// Failed reports whether there is an Error.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Level == Error })
}

// The minor versions of Kubernetes whose API and scheduler Reflex is written for.
const oldestMinor, newestMinor = 30, 37

// CheckVersion takes the x of 1.x.
func (r *Report) CheckVersion(minor uint) {
	if minor < oldestMinor || minor > newestMinor {
		r.Add(Warning, Cluster, "Kubernetes 1.%d is outside the supported 1.%d to 1.%d", minor, oldestMinor, newestMinor)
	} else {
		r.Add(OK, Cluster, "Kubernetes 1.%d answers", minor)
	}
}

// CheckPoll takes one rule's poll of a cluster with so many nodes.
func (r *Report) CheckPoll(strategy, source string, poll load.Poll, nodes int) {
	const most = 20
	unknown := strings.Join(poll.Unknown[:min(len(poll.Unknown), most)], ", ")
	if len(poll.Unknown) > most {
		unknown += ", …"
	}
	switch {
	case poll.Err != nil:
		r.Add(Error, Load, "%s: the poll of %s failed (%s): %v", strategy, source, load.FaultOf(poll.Err), poll.Err)
	case len(poll.Unknown) == nodes:
		r.Add(Error, Load, "%s: %s answers, but has fresh data for no node; check the queries, and the node or instance label", strategy, source)
	case len(poll.Unknown) > 0:
		r.Add(Warning, Load, "%s: %s has no fresh data for %d of %d nodes: %s", strategy, source, len(poll.Unknown), nodes, unknown)
	default:
		r.Add(OK, Load, "%s: %s has fresh data for all %d nodes", strategy, source, nodes)
	}
	if poll.PodsErr != nil {
		r.Add(Warning, Load, "%s: the usage of pods cannot be read, so it is guessed from their requests: %v", strategy, poll.PodsErr)
	}
}

// Print is for people.
func (r *Report) Print(out *terminal.Printer) {
	colours := map[Level]terminal.Colour{OK: terminal.Green, Warning: terminal.Yellow, Error: terminal.Red}
	var rows [][]terminal.Cell
	for _, f := range r.Findings {
		rows = append(rows, []terminal.Cell{{Text: string(f.Level), Colour: colours[f.Level]}, {Text: string(f.Topic)}, {Text: f.Message}})
	}
	out.Table(rows...)
}
