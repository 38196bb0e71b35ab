// Demo starts a throwaway control plane and shows each of Reflex's triggers moving pods.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

func main() {
	keep := flag.Bool("keep", false, "leave the cluster up until Ctrl-C")
	flag.Parse()
	if err := run(*keep); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(keep bool) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Println("Starting etcd, kube-apiserver, kube-scheduler, kube-controller-manager and Prometheus on loopback...")
	cluster, err := rig.Start(ctx, rig.Complete())
	if err != nil {
		return err
	}
	defer func() {
		fmt.Println("\nRemoving the cluster.")
		err = errors.Join(err, cluster.Stop())
	}()
	s, err := setStage(ctx, cluster)
	if err != nil {
		return err
	}
	for i, act := range acts {
		fmt.Printf("\n%d. %s\n", i+1, act.title)
		if err := s.play(ctx, act); err != nil {
			return fmt.Errorf("%w\nReflex's log:\n%s", err, s.reflex.Log())
		}
	}
	if !keep {
		return nil
	}
	kubectl, err := rig.FindTool("kubectl")
	if err != nil {
		return err
	}
	fmt.Printf(`
The cluster and the status page at %[5]s stay up until Ctrl-C. In another terminal, try:

  export KUBECONFIG=%[1]s
  bin/reflex plan --config e2e/demo/policy.yaml --prometheus-url %[6]s --taint node-5=maintenance=now:NoSchedule
  %[2]s taint node node-5 maintenance=now:NoSchedule
  %[2]s get pods -o wide
  %[2]s get events --field-selector reason=Descheduled
  curl -s %[3]s/metrics | grep -E '^(reflex|descheduler)_'
  tail -f %[4]s
`, cluster.Kubeconfig, kubectl, s.reflex.URL, s.reflex.LogPath(), s.reflex.StatusURL, s.prometheus.URL)
	<-ctx.Done()
	return nil
}
