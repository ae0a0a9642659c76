package collector

import "syscall"

// processAttributes gives pytest its own process group, and ends it if fluxtrace is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
