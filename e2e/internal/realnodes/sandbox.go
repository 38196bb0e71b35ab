//go:build linux

package realnodes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// scratchVariable tells the sandboxed copy of the program which folder it may write to.
const scratchVariable = "REFLEX_SANDBOX_SCRATCH"

func insideSandbox() bool { return os.Getpid() == 1 && os.Getenv(scratchVariable) != "" }

// InSandbox starts the program again in namespaces of its own, and calls run in that copy alone.
//
//   - Its network has no link to the machine's.
//   - The machine's files, cgroups and kernel settings are read-only. The temporary folder is a tmpfs.
//   - The copy is process 1 there. However it ends, the kernel ends every other process with it, and
//     with them go all mounts and network devices.
func InSandbox(run func() error) error {
	if os.Geteuid() != 0 {
		return errors.New("real nodes need Linux and root")
	}
	if !insideSandbox() {
		return runSandboxedCopy()
	}
	if err := protectMachine(os.Getenv(scratchVariable)); err != nil {
		return fmt.Errorf("setting up the sandbox, which needs Linux 5.12 or later: %w", err)
	}
	return run()
}

func runSandboxedCopy() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Seen from the machine, this folder stays empty.
	scratch, err := os.MkdirTemp("", "reflex-nodes-")
	if err != nil {
		return err
	}
	defer os.Remove(scratch)

	sandboxed := exec.CommandContext(ctx, self, os.Args[1:]...)
	sandboxed.Env = append(os.Environ(), scratchVariable+"="+scratch, "TMPDIR="+scratch)
	sandboxed.Stdout = os.Stdout
	sandboxed.Stderr = os.Stderr
	sandboxed.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS,
		Pdeathsig:  syscall.SIGKILL,
	}
	// Linux sends that signal when the thread that forked the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err = sandboxed.Start()
	if errors.Is(err, syscall.EPERM) {
		return errors.New("real nodes need Linux and root, with the right to create namespaces: a container must be privileged")
	}
	if err != nil {
		return err
	}
	return sandboxed.Wait()
}

// protectMachine changes mounts in the sandbox's mount namespace, which the nodes inherit.
func protectMachine(scratch string) error {
	// Private propagation keeps every later mount from showing up on the machine.
	readOnlyAndPrivate := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, readOnlyAndPrivate); err != nil {
		return fmt.Errorf("making the machine's mounts read-only: %w", err)
	}
	for _, mount := range []struct {
		source, target, filesystem string
		flags                      uintptr
	}{
		{source: "tmpfs", target: scratch, filesystem: "tmpfs"},
		// This one shows the sandbox's own processes.
		{source: "proc", target: "/proc", filesystem: "proc"},
		// The settings under net belong to a network namespace, so they alone stay writable.
		{source: "/proc/sys/net", target: "/proc/sys/net", flags: unix.MS_BIND},
		{source: "/proc/sys", target: "/proc/sys", flags: unix.MS_BIND | unix.MS_REC},
		{target: "/proc/sys", flags: unix.MS_REMOUNT | unix.MS_BIND | unix.MS_RDONLY},
	} {
		if err := unix.Mount(mount.source, mount.target, mount.filesystem, mount.flags, ""); err != nil {
			return fmt.Errorf("mounting %s: %w", mount.target, err)
		}
	}
	return nil
}
