//go:build !linux

package rig

import "syscall"

// Only Linux has a parent-death signal. Staying in the parent's group at least
// lets Ctrl-C reach the child.
func dieWithParent() *syscall.SysProcAttr { return nil }
