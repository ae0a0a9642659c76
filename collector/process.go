package collector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

const (
	keptOutput = 64 << 10
	exitGrace  = 10 * time.Second // for pytest's own ending, once the last test is over
)

// launch is all that decides what a pytest process collects, and how it can be traced.
type launch struct {
	Args     []string // tests or files
	Env      []string
	HashSeed string
	Step     bool
	ListOnly bool
}

// process is one pytest in its own process group. It collects, lists its tests and waits for jobs.
// One goroutine waits for it and one drains its output; both end with kill.
type process struct {
	pid     int
	scratch string
	control *net.UnixConn
	setup   *net.UnixConn // for the handshake
	replies *json.Decoder
	listing listing
	output  Tail

	exited  chan struct{}
	status  error
	drained chan struct{}
	kill    func()
}

// job is one traced run, as the plugin is told of it.
type job struct {
	Fork       bool     `json:"fork"`
	Tests      []int    `json:"tests"` // positions in the listing; nil for all
	Late       []string `json:"late"`  // tests to collect, in place of the listing's
	Candidates string   `json:"candidates"`
	MaxValue   int      `json:"max_value"`
	Memory     int64    `json:"memory"`
}

// start launches pytest and waits until it has collected, and its debugger has its settings.
func (p *Project) start(ctx context.Context, how launch, timeout time.Duration) (*process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	proc, err := p.spawn(ctx, how)
	if err != nil {
		return nil, err
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout,
			fmt.Errorf("pytest was still collecting after %v: raise --timeout, or look for a module that hangs on import", timeout))
		defer cancel()
	}
	defer context.AfterFunc(ctx, proc.kill)()
	if err := proc.replies.Decode(&proc.listing); err != nil {
		proc.wait(ctx)
		proc.kill()
		return nil, cmp.Or(context.Cause(ctx), p.startError(ctx, how, proc))
	}
	if proc.listing.Misled {
		proc.kill()
		p.tunesGC.Store(true)
		return p.start(ctx, how, timeout)
	}
	if how.ListOnly {
		return proc, nil
	}
	if err := handshake(ctx, proc.setup); err != nil {
		proc.wait(ctx)
		proc.kill()
		return nil, cmp.Or(context.Cause(ctx), debuggerError(proc.status, proc))
	}
	return proc, nil
}

func (p *Project) spawn(ctx context.Context, how launch) (_ *process, err error) {
	proc := &process{output: Tail{Limit: keptOutput}, exited: make(chan struct{}), drained: make(chan struct{})}
	if proc.scratch, err = TempDir(); err != nil {
		return nil, err
	}
	closers := []func() error{func() error { return os.RemoveAll(proc.scratch) }}
	release := func() {
		for _, closer := range slices.Backward(closers) {
			_ = closer()
		}
	}
	defer func() {
		if err != nil {
			release()
		}
	}()
	cmd, err := p.command(ctx, how, proc.scratch)
	if err != nil {
		return nil, err
	}
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	closers = append(closers, control.Close)
	setup, theirSetup, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirSetup.Close()
	closers = append(closers, setup.Close)
	screen, terminal, err := openOutput(p.Config.NoTTY)
	if err != nil {
		return nil, fmt.Errorf("cannot open a pseudo-terminal (try --no-tty): %w", err)
	}
	defer terminal.Close()
	closers = append(closers, screen.Close)

	// Standard input stays empty, so that a test that reads it does not wait.
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = terminal, terminal, []*os.File{theirs, theirSetup}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", p.Python.Path, err)
	}
	proc.pid, proc.control, proc.setup, proc.replies = cmd.Process.Pid, control, setup, json.NewDecoder(control)
	go func() {
		defer close(proc.drained)
		_, _ = io.Copy(&proc.output, screen) // A pseudo-terminal ends with an error, not with EOF.
	}()
	go func() {
		proc.status = cmd.Wait()
		_ = syscall.Kill(-proc.pid, syscall.SIGKILL) // what the tests left running
		close(proc.exited)
	}()
	proc.kill = sync.OnceFunc(func() {
		select {
		case <-proc.exited:
		default:
			_ = syscall.Kill(-proc.pid, syscall.SIGKILL)
			<-proc.exited
		}
		select {
		case <-proc.drained:
		case <-time.After(200 * time.Millisecond): // A daemon that left the group may hold the terminal.
		}
		release()
	})
	return proc, nil
}

func openOutput(pipe bool) (screen, terminal *os.File, err error) {
	if pipe {
		return os.Pipe()
	}
	if screen, terminal, err = pty.Open(); err != nil {
		return nil, nil, err
	}
	_ = pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: 80}) // It cannot fail on a terminal just opened.
	return screen, terminal, nil
}

// socketPair connects Go with a process that is handed the file. Nothing listens, so nobody else can attach.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make a socket: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// send hands the process a job, with its end of the debugger's socket and the spool.
func (proc *process) send(work job, socket, spool *os.File) error {
	body, err := json.Marshal(work)
	if err != nil {
		return err
	}
	rights := syscall.UnixRights(int(socket.Fd()), int(spool.Fd()))
	if _, _, err := proc.control.WriteMsgUnix(fmt.Appendf(nil, "%10d", len(body)), rights, nil); err != nil {
		return err
	}
	_, err = proc.control.Write(body)
	return err
}

// finish waits for a job that the process runs itself, and returns how the process ended.
func (proc *process) finish(ctx context.Context, testsOver <-chan struct{}) error {
	select {
	case <-testsOver:
		proc.wait(ctx)
	case <-proc.exited:
	case <-ctx.Done():
	}
	proc.kill()
	return proc.status
}

// finishFork waits for a job's fork, and returns whether the process can take another and how the fork ended.
func (proc *process) finishFork(ctx context.Context) (alive bool, status error) {
	var pid, code int
	spare := context.AfterFunc(ctx, proc.kill)
	err := proc.replies.Decode(&pid)
	alive = spare()
	if err != nil || pid <= 1 {
		return false, errors.New("it could not be forked")
	}
	killFork := func() { _ = syscall.Kill(-pid, syscall.SIGKILL) }
	defer killFork() // what the tests left running
	defer context.AfterFunc(ctx, killFork)()
	switch err := proc.replies.Decode(&code); {
	case err != nil:
		return false, errors.New("its parent ended")
	case code < 0:
		return alive, fmt.Errorf("signal: %v", syscall.Signal(-code))
	case code > 0:
		return alive, fmt.Errorf("exit status %d", code)
	}
	return alive, nil
}

// wait gives the process a while to end by itself.
func (proc *process) wait(ctx context.Context) {
	select {
	case <-proc.exited:
	case <-ctx.Done():
	case <-time.After(exitGrace):
	}
}
