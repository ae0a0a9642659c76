//go:build !linux

package collector

import "syscall"

// processAttributes gives pytest its own process group.
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
