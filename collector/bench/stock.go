package bench

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"time"

	godap "github.com/google/go-dap"

	"github.com/fluxtrace/fluxtrace/dap"
)

const (
	stockSample = 10 // stops
	stockLimit  = 5 * time.Minute
)

// stock samples what a debugger's front end does on each line, against debugpy with no tuning.
func (b *Bench) stock(ref *reference) side {
	return func(ctx context.Context, warming bool) (measurement, error) {
		if warming { // Its clock starts at the first stop.
			return measurement{sampled: true}, nil
		}
		pydevd, err := b.Project.Python.Debugpy(ctx, b.Project.Config.Debugpy)
		if err != nil {
			return measurement{}, err
		}
		cmd, err := b.rivalCommand(ref, map[string]any{"side": Stock, "pydevd": pydevd})
		if err != nil {
			return measurement{}, err
		}
		conn, theirs, err := loopback()
		if err != nil {
			return measurement{}, err
		}
		stops := make(chan int, 64)
		client := dap.NewClient(conn, func(event dap.Event) {
			var stopped godap.StoppedEventBody
			if event.Name == "stopped" && json.Unmarshal(event.Body, &stopped) == nil && len(stops) < cap(stops) {
				stops <- stopped.ThreadId
			}
		})
		defer client.Close()
		cmd.ExtraFiles = []*os.File{theirs}
		if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
			return measurement{}, err
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		ctx, cancel := context.WithTimeout(ctx, stockLimit)
		defer cancel()
		b.configureStock(ctx, client, ref)
		return sampleStops(ctx, client, stops, min(stockSample, ref.lineCount))
	}
}

func (b *Bench) configureStock(ctx context.Context, client *dap.Client, ref *reference) {
	client.Send(ctx, &godap.InitializeRequest{Arguments: godap.InitializeRequestArguments{AdapterID: "debugpy"}})
	client.Send(ctx, &godap.AttachRequest{Arguments: json.RawMessage(`{"justMyCode":false}`)})
	points := map[string][]godap.SourceBreakpoint{}
	for _, fn := range ref.funcs[:min(len(ref.funcs), fewFuncs)] { // Each line costs it a compilation of the file.
		for _, line := range fn.Lines {
			points[b.pathOf(fn)] = append(points[b.pathOf(fn)], godap.SourceBreakpoint{Line: line})
		}
	}
	for path, lines := range points {
		client.Send(ctx, &godap.SetBreakpointsRequest{Arguments: godap.SetBreakpointsArguments{Source: godap.Source{Path: path}, Breakpoints: lines}})
	}
	client.Send(ctx, &godap.ConfigurationDoneRequest{})
}

func sampleStops(ctx context.Context, client *dap.Client, stops <-chan int, count int) (measurement, error) {
	var spent time.Duration
	taken := 0
	for ended := false; taken < count && !ended; {
		select {
		case thread := <-stops:
			start := time.Now()
			if err := inspect(ctx, client, thread); err != nil {
				return measurement{}, err
			}
			spent += time.Since(start)
			taken++
		case <-ctx.Done():
			return measurement{}, ctx.Err()
		case <-client.Done():
			ended = true
		}
	}
	if taken == 0 {
		return measurement{}, errors.New("stock debugpy never stopped: leave it out with --sides")
	}
	return measurement{sampled: true, rate: float64(taken) / spent.Seconds()}, nil
}

func inspect(ctx context.Context, client *dap.Client, thread int) error {
	response, err := client.Do(ctx, &godap.StackTraceRequest{Arguments: godap.StackTraceArguments{ThreadId: thread, Levels: 1}})
	if stack, ok := response.(*godap.StackTraceResponse); ok && len(stack.Body.StackFrames) > 0 {
		response, err = client.Do(ctx, &godap.ScopesRequest{Arguments: godap.ScopesArguments{FrameId: stack.Body.StackFrames[0].Id}})
	}
	if scopes, ok := response.(*godap.ScopesResponse); ok && len(scopes.Body.Scopes) > 0 {
		locals := scopes.Body.Scopes[0].VariablesReference
		_, err = client.Do(ctx, &godap.VariablesRequest{Arguments: godap.VariablesArguments{VariablesReference: locals}})
	}
	if err == nil {
		_, err = client.Do(ctx, &godap.ContinueRequest{Arguments: godap.ContinueArguments{ThreadId: thread}})
	}
	return err
}

// loopback returns the two ends of a TCP connection, as stock debugpy uses, with Nagle's algorithm
// on at debugpy's end. The port is closed again at once, and takes nobody but ourselves.
func loopback() (net.Conn, *os.File, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	theirs, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	ours, err := listener.Accept()
	if err != nil {
		return nil, nil, err
	}
	if ours.RemoteAddr().String() != theirs.LocalAddr().String() {
		return nil, nil, errors.Join(errors.New("another program connected to the benchmark's port: run it again"), ours.Close())
	}
	_ = theirs.SetNoDelay(false) // Go turns it on, and Python does not.
	file, err := theirs.File()
	return ours, file, err
}
