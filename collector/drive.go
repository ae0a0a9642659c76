package collector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

const spoolSize = 128 << 10 // bytes of records in a batch

// drive runs the job to its end, and says whether the process can take another.
func (r *recorder) drive(parent context.Context, proc *process, work job) (reusable bool, err error) {
	ctx, abort := context.WithCancelCause(parent)
	defer abort(nil)
	r.abort = abort
	spool, err := newSpool(proc.scratch)
	if err != nil {
		return false, err
	}
	defer spool.Close()
	conn, theirs, err := socketPair()
	if err != nil {
		return false, err
	}
	proc.output.take()
	if err := errors.Join(proc.send(work, theirs, spool), theirs.Close()); err != nil {
		_ = conn.Close()
		return false, r.project.startError(ctx, launch{}, proc)
	}
	if timeout := r.request.Timeout; timeout > 0 {
		r.clock = time.AfterFunc(timeout, func() { abort(timedOut(timeout)) })
		defer r.clock.Stop()
	}
	session := newSession(ctx, conn, r)
	var status error
	if work.Fork {
		reusable, status = proc.finishFork(ctx)
	} else {
		status = proc.finish(ctx, session.finished)
	}
	session.close()

	cause := context.Cause(ctx)
	if r.failure == nil && !r.over {
		unsent, _ := io.ReadAll(io.NewSectionReader(spool, 0, spoolSize))
		r.salvage(unsent)
	}
	var gap *gapError
	switch {
	case errors.As(cause, &gap):
		r.gap(gap.cause, gap.detail)
	case r.over:
	case parent.Err() != nil:
		r.gap("interrupted", "the run was interrupted")
	case cause != nil:
		return false, cause
	case r.progress.Test == "":
		return false, debuggerError(status, proc)
	default:
		r.gap("crashed", fmt.Sprintf("the traced process ended abruptly (%s): see whether the test also does so under plain pytest",
			describeExit(status)))
	}
	return reusable, nil
}

// newSpool makes the file in which records wait for their batch. It is written out in full, since a
// full disk under a mapped file would crash the traced process.
func newSpool(dir string) (*os.File, error) {
	spool, err := os.CreateTemp(dir, "spool")
	if err == nil {
		_, err = spool.Write(make([]byte, spoolSize))
		if err = errors.Join(err, os.Remove(spool.Name())); err != nil {
			_ = spool.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write a temporary file (free some space, or set TMPDIR): %w", err)
	}
	return spool, nil
}
