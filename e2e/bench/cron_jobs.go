package main

import (
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	cronJobEvery    = time.Second
	cronJobsAtATime = 5
)

// cronJobs adds CronJobs that each run one Job of one pod, and deletes them again.
type cronJobs struct {
	*objectFactory
	roster  *roster
	nodes   []int
	started int
	running []cronJobRun
}

type cronJobRun struct {
	// like is a workload with the same name, template and node.
	like    workload
	cronJob *batchv1.CronJob
	job     *batchv1.Job
	pod     *corev1.Pod
}

// turnOver starts a CronJob, and ends the oldest if there are enough.
func (c *cronJobs) turnOver(ctx context.Context) error {
	c.started++
	node := c.nodes[c.started%len(c.nodes)]
	run := c.newRun(workload{namespace: trialNamespace, name: fmt.Sprintf("report-%05d", c.started), nodes: []int{node}})
	c.running = append(c.running, run)
	c.roster.add(run.like, c.nodes)
	pending := run.pod.DeepCopy()
	run.pod.Spec.NodeName = nodeName(node)
	fillStatus(run.pod, node)
	err := c.store(ctx, rig.Write{Object: run.cronJob}, rig.Write{Object: run.job}, rig.Write{Object: pending}, rig.Write{Object: run.pod})
	if err != nil || len(c.running) <= cronJobsAtATime {
		return err
	}
	oldest := c.running[0]
	c.running = c.running[1:]
	return c.end(ctx, oldest)
}

func (c *cronJobs) newRun(like workload) cronJobRun {
	deployment, replicaSet := c.owners(like)
	template := deployment.Spec.Template
	template.Spec.RestartPolicy = corev1.RestartPolicyNever

	cronJob := &batchv1.CronJob{ObjectMeta: deployment.ObjectMeta}
	cronJob.Spec.Schedule = "*/5 * * * *"
	cronJob.Spec.JobTemplate.Spec.Template = template

	job := &batchv1.Job{ObjectMeta: replicaSet.ObjectMeta, Spec: cronJob.Spec.JobTemplate.Spec, Status: batchv1.JobStatus{Active: 1}}
	job.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))}
	job.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: string(job.UID)}}

	pod := c.pending(like, replicaSet, 0)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	pod.Labels[batchv1.ControllerUidLabel] = string(job.UID)
	pod.Labels[batchv1.JobNameLabel] = job.Name
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	return cronJobRun{like, cronJob, job, pod}
}

func (c *cronJobs) end(ctx context.Context, run cronJobRun) error {
	c.roster.remove(run.like)
	run.pod.Status.Phase = corev1.PodSucceeded
	complete := batchv1.JobCondition{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}
	run.job.Status = batchv1.JobStatus{Succeeded: 1, Conditions: []batchv1.JobCondition{complete}}
	return c.store(ctx,
		rig.Write{Object: run.pod},
		rig.Write{Object: run.job},
		rig.Write{Object: run.cronJob, Delete: true},
		rig.Write{Object: run.job, Delete: true},
		rig.Write{Object: run.pod, Delete: true},
	)
}
