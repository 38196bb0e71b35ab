package rig

import "syscall"

// A group of its own keeps Ctrl-C from the child, so the parent stops things in order.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
