package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

func migrating(args string) string {
	return strings.Replace(using(args), "DefaultEvictor", "MigrationController", 1)
}

func (s *scene) awaitJobs(pattern string) (table string) {
	s.Helper()
	s.until("jobs like "+pattern, func(ctx context.Context) (err error) {
		table, err = cluster.Kubectl(ctx, "get", "podmigrationjobs.reflex.descheduler.io")
		if err == nil && !regexp.MustCompile(pattern).MatchString(table) {
			err = fmt.Errorf("they are:\n%s", table)
		}
		return err
	})
	return table
}

func (s *scene) defineJobs() {
	s.Helper()
	path := s.repoPath("deploy", "crd.yaml")
	definition, err := os.ReadFile(path)
	s.must(err)
	s.apply(string(definition))
	s.awaitJobs("No resources")
}

func TestAJobFollowsItsMove(t *testing.T) {
	s := newScene(t, "a", "b")
	s.defineJobs()
	pods := s.replicas("web", []string{"a", "b"})
	victim := s.webPodOn("a")
	neverStart(pods...)
	r := s.run(migrating("defaultJobTTL: 3s"))
	r.awaitLog("ReservationFirst means nodeFit")

	s.retire("a")
	table := s.awaitJobs(victim + ` +` + taintsRule + ` +a +b +Failed +stuck`)
	name := strings.Fields(strings.Split(table, "\n")[1])[0]
	s.awaitEvent("Evicting", "PodMigrationJob", name)
	s.awaitEvent("EvictComplete", "PodMigrationJob", name)

	cluster.Kubelets.Set(rig.Behavior{})
	s.awaitJobs(` +Succeeded +landed`)
}

func TestTheNextReflexFinishesAJob(t *testing.T) {
	s := newScene(t, "a", "b")
	s.defineJobs()
	neverStart(s.replicas("web", []string{"a", "b"})...)
	r := s.run(migrating(""))
	s.retire("a")
	s.awaitJobs("Running")
	s.evictions(1)
	s.awaitStored(`"recorded":true`)
	r.Kill()

	cluster.Kubelets.Set(rig.Behavior{})
	s.run(migrating(""))

	table := s.awaitJobs(` +a +b +Succeeded +landed`)
	if strings.Count(table, taintsRule) != 1 {
		t.Errorf("the jobs are:\n%s", table)
	}
	// Without this label, a second Reflex would take a running job for an abandoned one.
	if labelled := s.kubectl("get", "pmj", "-l", "reflex.descheduler.io/instance"); !strings.Contains(labelled, taintsRule) {
		t.Errorf("the job has lost its instance label:\n%s", labelled)
	}
}

func TestASecondReflexLeavesTheFirstOnesJobsAlone(t *testing.T) {
	s := newScene(t, "a", "b")
	s.defineJobs()
	neverStart(s.replicas("web", []string{"a", "b"})...)
	s.run(migrating(""))
	s.retire("a")
	s.awaitJobs("Running")
	// This job names no instance, so the second Reflex aborts it. That marks the moment at which it
	// would have aborted the other job too.
	path, err := cluster.WriteFile("job.yaml", []byte(`
apiVersion: reflex.descheduler.io/v1alpha1
kind: PodMigrationJob
metadata: {name: zz-former, labels: {app.kubernetes.io/managed-by: reflex}}
spec: {podRef: {name: gone}, ttl: 5m}
status: {phase: Running}
`))
	s.must(err)
	s.kubectl("create", "--validate=false", "-f", path)

	s.run(migrating("minPodAge: 1h"), "--state-configmap=second")

	table := s.awaitJobs("zz-former.*Aborted")
	if !strings.Contains(table, "Running") {
		t.Errorf("the jobs are:\n%s", table)
	}
}

func TestWithoutTheDefinitionAJobsEventsGoOnThePod(t *testing.T) {
	s := newScene(t, "a", "b")
	s.replicas("web", []string{"a", "b"})
	victim := s.webPodOn("a")
	s.pod("single", "a")
	r := s.run(migrating(""))

	s.retire("a")

	s.awaitEvent("Evicting", "Pod", victim)
	s.awaitEvent("EvictComplete", "Pod", victim)
	r.awaitParked("TooFewReplicas", 1)
	s.wantEvicted(victim)
}

func TestMigrationControllersCapsAndLimiters(t *testing.T) {
	s := newScene(t, "a", "b")
	zoo := s.replicas("zoo", []string{"a", "a"})
	web := s.replicas("web", []string{"a", "a"})
	neverStart(append(web, zoo...)...)
	r := s.run(migrating("maxMigratingPerNamespace: 1, defaultJobMode: EvictDirectly, " +
		"objectLimiters: {workload: {duration: 1h, maxMigrating: 1}}"))
	wantOf := func(apps ...string) {
		t.Helper()
		var got []string
		for _, eviction := range s.evictions(len(apps)) {
			got = append(got, strings.Split(eviction.Name, "-")[0])
		}
		slices.Sort(got)
		if !slices.Equal(got, apps) {
			t.Fatalf("evicted pods of %v, want %v", got, apps)
		}
	}

	s.retire("a")
	r.awaitParked("Concurrency", 2)
	wantOf("web")

	cluster.Kubelets.Set(rig.Behavior{})
	r.awaitParked("RateLimited", 2)
	wantOf("web", "zoo")
}
