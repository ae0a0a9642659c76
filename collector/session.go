package collector

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	godap "github.com/google/go-dap"

	"github.com/fluxtrace/fluxtrace/dap"
)

// session is the conversation with one traced process. Events are handled, in order, on the
// client's reader goroutine, which is the only one that touches the recorder until close returns.
// While it works the process waits on a full socket: that is the back-pressure.
type session struct {
	ctx      context.Context
	client   *dap.Client
	ready    chan struct{} // closed once client is set
	run      *recorder
	checks   sync.WaitGroup
	batch    []byte
	stop     *stop
	finished chan struct{} // closed after the last test
}

// stop is a thread that waits, in step mode, for its snapshot and its next step.
type stop struct {
	thread int
	stack  *dap.Call
}

// handshake gives a process's debugger its settings, once for all the runs that are forked from it.
func handshake(ctx context.Context, conn net.Conn) error {
	client := dap.NewClient(conn, func(dap.Event) {})
	defer client.Close()
	var calls []*dap.Call
	for _, request := range []godap.RequestMessage{
		&godap.InitializeRequest{Arguments: godap.InitializeRequestArguments{
			AdapterID: "debugpy", ClientID: "fluxtrace", LinesStartAt1: true, ColumnsStartAt1: true, PathFormat: "path"}},
		&godap.AttachRequest{Arguments: json.RawMessage(
			`{"justMyCode":false,"showReturnValue":false,"steppingResumesAllThreads":false,"stopAllThreadsOnSuspend":false}`)},
		&godap.SetExceptionBreakpointsRequest{Arguments: godap.SetExceptionBreakpointsArguments{Filters: []string{"raised"}}},
		&godap.ConfigurationDoneRequest{},
	} {
		calls = append(calls, client.Send(ctx, request))
	}
	for _, call := range calls {
		if _, err := call.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func newSession(ctx context.Context, conn net.Conn, run *recorder) *session {
	s := &session{ctx: ctx, run: run, ready: make(chan struct{}), finished: make(chan struct{})}
	s.client = dap.NewClient(conn, s.handle)
	close(s.ready)
	return s
}

// close handles what the ended process had sent.
func (s *session) close() {
	for batches := -1; batches != s.run.handled(); { // A process that it left behind may hold the socket open.
		batches = s.run.handled()
		select {
		case <-s.client.Done():
		case <-time.After(time.Second):
		}
	}
	_ = s.client.Close()
	<-s.client.Done()
	s.checks.Wait()
}

// send pipelines requests, and ends the run if the debugger refuses one.
func (s *session) send(requests ...godap.RequestMessage) {
	calls := make([]*dap.Call, len(requests))
	for i, request := range requests {
		calls[i] = s.client.Send(s.ctx, request)
	}
	s.checks.Go(func() {
		for _, call := range calls {
			s.check(call.Wait(s.ctx))
		}
	})
}

func (s *session) check(response godap.ResponseMessage, err error) {
	var refusal *dap.ResponseError
	if errors.As(err, &refusal) {
		s.run.abort(&gapError{"debugger", refusal.Error()})
	}
	if set, ok := response.(*godap.SetBreakpointsResponse); ok {
		for _, point := range set.Body.Breakpoints {
			if !point.Verified {
				s.run.abort(&gapError{"debugger", fmt.Sprintf("debugpy refused a breakpoint on line %d: %s", point.Line, point.Message)})
			}
		}
	}
}

func (s *session) handle(event dap.Event) {
	<-s.ready
	var err error
	switch event.Name {
	case "batch":
		err = s.onBatch(event.Body)
	case "function":
		err = s.onFunction(event.Body)
	case "stopped":
		err = s.onStop(event.Body)
	}
	if err != nil {
		s.run.abort(err)
	}
}

func (s *session) onBatch(body json.RawMessage) (err error) {
	if len(body) < 2 {
		return errGarbled
	}
	if s.batch, err = base64.StdEncoding.AppendDecode(s.batch[:0], body[1:len(body)-1]); err != nil {
		return errGarbled
	}
	wasOver := s.run.over
	if err := s.run.consume(string(s.batch)); err != nil {
		return err
	}
	if s.run.over && !wasOver {
		close(s.finished)
	}
	if s.stop != nil && s.run.stepped != nil {
		s.step()
	}
	return nil
}

// onFunction sets the breakpoints of a function that is about to run for the first time.
func (s *session) onFunction(body json.RawMessage) error {
	var code liveCode
	if err := json.Unmarshal(body, &code); err != nil {
		return errGarbled
	}
	var requests []godap.RequestMessage
	fn, err := s.run.scope.resolve(s.ctx, code)
	if gap := new(gapError); errors.As(err, &gap) {
		s.run.gap(gap.cause, gap.detail)
	} else if fn != nil {
		requests = breakpoints(code, s.run.declare(fn, code.Rewritten), fn, s.run.request.Mode)
	}
	s.send(append(requests, &godap.ConfigurationDoneRequest{})...)
	return nil
}

// onStop asks for the stopped frame and its snapshot, which comes as a batch of its own.
func (s *session) onStop(body json.RawMessage) error {
	var stopped godap.StoppedEventBody
	if err := json.Unmarshal(body, &stopped); err != nil {
		return errGarbled
	}
	s.run.stepped = nil
	s.stop = &stop{stopped.ThreadId, s.client.Send(s.ctx,
		&godap.StackTraceRequest{Arguments: godap.StackTraceArguments{ThreadId: stopped.ThreadId, Levels: 1}})}
	s.send(&godap.EvaluateRequest{Arguments: godap.EvaluateArguments{Expression: "snapshot()", Context: "watch"}})
	return nil
}

// step moves the stopped thread on: by a line in a frame whose lines are wanted, out of one whose
// lines are not, and freely where no frame is in scope.
func (s *session) step() {
	stop, at := s.stop, *s.run.stepped
	s.stop = nil
	switch top := at.thread.top(); {
	case top == nil:
		s.send(&godap.ContinueRequest{Arguments: godap.ContinueArguments{ThreadId: stop.thread, SingleThread: true}})
	case top.fn.Capture.Lines || top.fn.Resumable: // A generator's lines tell the agent a yield from an unwinding.
		s.send(&godap.StepInRequest{Arguments: godap.StepInArguments{ThreadId: stop.thread}})
	default:
		s.send(&godap.StepOutRequest{Arguments: godap.StepOutArguments{ThreadId: stop.thread}})
	}
	s.checks.Go(func() {
		response, err := stop.stack.Wait(s.ctx)
		s.check(response, err)
		if stack, ok := response.(*godap.StackTraceResponse); ok && at.line > 0 {
			if frames := stack.Body.StackFrames; len(frames) == 0 || frames[0].Line != at.line {
				s.run.abort(&gapError{"debugger", fmt.Sprintf("debugpy's stack and the snapshot disagree about a stop on line %d", at.line)})
			}
		}
	})
}
