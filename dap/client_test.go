package dap

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-dap"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// peer is the adapter's end of a connection that has no buffer.
type peer struct {
	net.Conn
	t *testing.T
	r *bufio.Reader
}

func connect(t *testing.T, onEvent func(Event)) (*Client, *peer) {
	near, far := net.Pipe()
	require.NoError(t, far.SetDeadline(time.Now().Add(time.Minute)))
	client := NewClient(near, onEvent)
	t.Cleanup(func() {
		assert.NoError(t, client.Close())
		<-client.Done()
	})
	return client, &peer{far, t, bufio.NewReader(far)}
}

func (p *peer) receive() dap.Message {
	message, err := dap.ReadProtocolMessage(p.r)
	require.NoError(p.t, err)
	return message
}

func (p *peer) send(format string, args ...any) {
	require.NoError(p.t, dap.WriteBaseMessage(p, fmt.Appendf(nil, format, args...)))
}

func (p *peer) echo(request dap.Message) {
	p.send(`{"type":"response","request_seq":%d,"success":true,"command":"evaluate","body":{"result":%q}}`,
		request.GetSeq(), request.(*dap.EvaluateRequest).Arguments.Expression)
}

func evaluate(expression string) *dap.EvaluateRequest {
	return &dap.EvaluateRequest{Arguments: dap.EvaluateArguments{Expression: expression}}
}

func result(t *testing.T, call *Call) string {
	response, err := call.Wait(t.Context())
	if !assert.NoError(t, err) {
		return ""
	}
	return response.(*dap.EvaluateResponse).Body.Result
}

func TestPipelinedRequestsKeepTheirOrderAndFindTheirResponses(t *testing.T) {
	client, peer := connect(t, nil)
	first, second := client.Send(t.Context(), evaluate("a")), client.Send(t.Context(), evaluate("b"))
	a, b := peer.receive(), peer.receive()
	assert.Equal(t, []int{1, 2}, []int{a.GetSeq(), b.GetSeq()})
	peer.echo(b)
	peer.echo(a)
	assert.Equal(t, "a", result(t, first))
	assert.Equal(t, "b", result(t, second))
}

func TestConcurrentCallers(t *testing.T) {
	client, peer := connect(t, nil)
	var callers sync.WaitGroup
	for n := range 200 {
		callers.Go(func() {
			assert.Equal(t, fmt.Sprint(n), result(t, client.Send(t.Context(), evaluate(fmt.Sprint(n)))))
		})
	}
	for n := range 200 {
		request := peer.receive()
		assert.Equal(t, n+1, request.GetSeq())
		peer.echo(request)
	}
	callers.Wait()
}

func TestEventsComeBeforeALaterResponseAndMaySend(t *testing.T) {
	var client *Client
	var events []Event
	client, peer := connect(t, func(event Event) {
		events = append(events, event)
		client.Send(t.Context(), &dap.StepInRequest{})
	})
	call := client.Send(t.Context(), evaluate("a"))
	request := peer.receive()
	large := `{"type":"` + strings.Repeat(`x\"}`, 2<<20) + `"}`
	peer.send(`{"body": %s, "event": "custom", "type": "event"}`, large)
	peer.send(`{"type":"event","event":"initialized"}`)
	peer.echo(request)
	result(t, call)
	require.Len(t, events, 2)
	assert.Equal(t, "custom", events[0].Name)
	assert.True(t, bytes.Equal([]byte(large), events[0].Body))
	assert.Equal(t, Event{Name: "initialized"}, events[1])
	assert.IsType(t, &dap.StepInRequest{}, peer.receive())
}

func TestFailedCustomAndUnreadableResponses(t *testing.T) {
	client, peer := connect(t, nil)
	failed := client.Send(t.Context(), evaluate("a"))
	custom := client.Send(t.Context(), &dap.Request{Command: "special"})
	unreadable := client.Send(t.Context(), evaluate("b"))
	peer.send(`{"type":"response","request_seq":1,"success":false,"command":"evaluate","message":"no frame"}`)
	peer.send(`{"type":"response","request_seq":2,"success":true,"command":"special","body":[1]}`)
	peer.send(`{"type":"response","request_seq":3,"success":true,"command":"evaluate","body":7}`)

	_, err := failed.Wait(t.Context())
	assert.Equal(t, &ResponseError{Command: "evaluate", Message: "no frame"}, err)
	response, err := custom.Wait(t.Context())
	require.NoError(t, err)
	assert.JSONEq(t, "[1]", string(response.(*CustomResponse).Body))
	_, err = unreadable.Wait(t.Context())
	require.ErrorContains(t, err, "unreadable response")
	assert.NoError(t, client.Err())
}

func TestDeadlineOnAPeerThatReadsNothing(t *testing.T) {
	client, _ := connect(t, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := client.Do(ctx, evaluate("a"))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestACancelledRequestIsNotSent(t *testing.T) {
	client, peer := connect(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := client.Send(ctx, evaluate("a")).Wait(t.Context())
	require.ErrorIs(t, err, context.Canceled)
	client.Send(t.Context(), &dap.ThreadsRequest{})
	assert.IsType(t, &dap.ThreadsRequest{}, peer.receive())
}

func TestTheEndOfAConnectionFailsEveryCall(t *testing.T) {
	for lastWords, want := range map[string]string{
		"":                                 "EOF",
		"Content-Length: 9\r\n\r\n{":       "unexpected EOF",
		"Content-Length: 67108865\r\n\r\n": "over the limit",
		"Content-Length: -1\r\n\r\n":       "bad message header",
		"Content-Length: 2\r\nxx{}":        "no blank line",
		"Content-Length: 2\r\n\r\n{}":      "not a DAP message",
		strings.Repeat("x", 1<<20):         "buffer full",
	} {
		t.Run(want, func(t *testing.T) {
			client, peer := connect(t, nil)
			call := client.Send(t.Context(), evaluate("a"))
			peer.receive()
			_, _ = io.WriteString(peer, lastWords)
			require.NoError(t, peer.Close())
			_, err := call.Wait(t.Context())
			require.ErrorContains(t, err, want)
			<-client.Done()
			_, err = client.Do(t.Context(), evaluate("b"))
			assert.ErrorIs(t, err, client.Err())
		})
	}
}

func TestAFailedWriteLosesNoEvent(t *testing.T) {
	release, handled := make(chan struct{}), 0
	client, peer := connect(t, func(Event) {
		<-release
		handled++
	})
	_, err := io.WriteString(peer, strings.Repeat("Content-Length: 16\r\n\r\n"+`{"type":"event"}`, 3))
	require.NoError(t, err)
	require.NoError(t, peer.Close())
	_, err = client.Do(t.Context(), evaluate("a"))
	close(release)
	require.ErrorIs(t, err, io.ErrClosedPipe)
	<-client.Done()
	assert.Equal(t, 3, handled)
	assert.Equal(t, io.EOF, client.Err())
}

func TestCloseFromTheHandler(t *testing.T) {
	var client *Client
	client, peer := connect(t, func(Event) { assert.NoError(t, client.Close()) })
	call := client.Send(t.Context(), evaluate("a"))
	peer.send(`{"type":"event","event":"terminated"}`)
	_, err := call.Wait(t.Context())
	assert.ErrorIs(t, err, ErrClosed)
}

func TestThePeersRequestIsRefused(t *testing.T) {
	_, peer := connect(t, nil)
	peer.send(`{"type":"request","seq":7,"command":"runInTerminal"}`)
	assert.Equal(t, 7, peer.receive().(*dap.ErrorResponse).RequestSeq)
}

// FuzzFraming holds the reader to go-dap's on any bytes, and the envelope to encoding/json.
func FuzzFraming(f *testing.F) {
	for _, content := range []string{
		`{"type":"event","event":"e","body":{"a":["}\\",1]}}`, `{"type":"response","request_seq":1}`, `{"body":"`, "",
	} {
		f.Add(fmt.Appendf(nil, "Content-Length: %d\r\n\r\n%s", len(content), content))
	}
	f.Add([]byte("Content-Length: 99999999999999999999\r\n\r\n"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		content, err := readMessage(bufio.NewReaderSize(bytes.NewReader(stream), len(stream)+1))
		want, wantErr := dap.ReadBaseMessage(bufio.NewReader(bytes.NewReader(stream)))
		require.Equal(t, wantErr == nil, err == nil)
		require.Equal(t, string(want), string(content))

		(&Call{done: make(chan struct{})}).answer(content)
		body := openEnvelope(content).body
		var fields map[string]json.RawMessage
		if json.Unmarshal(content, &fields) == nil {
			require.Equal(t, string(fields["body"]), string(body))
		}
	})
}
