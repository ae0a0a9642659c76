// Package dap is a concurrent client of the Debug Adapter Protocol. It knows no language.
package dap

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"

	"github.com/google/go-dap"
)

// ErrClosed is why a client ends after Close.
var ErrClosed = errors.New("the debugger's connection was closed")

// Event is an event of the peer, standard or custom. The handler may keep Body.
type Event struct {
	Name string
	Body json.RawMessage
}

// Client is one connection to a debug adapter. It is safe for concurrent use.
//
// It runs two goroutines, which end with the connection. The reader handles events and delivers
// responses in the order of their arrival, so a slow handler holds the peer back. The writer
// empties an unbounded queue, so sending never blocks.
type Client struct {
	conn      io.ReadWriteCloser
	closeConn func() error
	onEvent   func(Event)
	done      chan struct{}

	mu      sync.Mutex
	queued  *sync.Cond
	queue   []outgoing
	pending map[int]*Call
	seq     int
	err     error
}

type outgoing struct {
	seq     int
	content []byte
}

// NewClient takes over conn, whose Close must interrupt its reads and writes. onEvent is called for
// each event in turn; it may call Send and Close, but not Wait or Do.
func NewClient(conn io.ReadWriteCloser, onEvent func(Event)) *Client {
	c := &Client{
		conn:      conn,
		closeConn: sync.OnceValue(conn.Close),
		onEvent:   onEvent,
		done:      make(chan struct{}),
		pending:   map[int]*Call{},
	}
	c.queued = sync.NewCond(&c.mu)
	go c.read()
	go c.write()
	return c
}

// Send queues a request, unless ctx has ended, and returns at once. Requests are written in the
// order of the calls. It fills in seq and type, and an empty command from the request's Go type.
func (c *Client) Send(ctx context.Context, request dap.RequestMessage) *Call {
	header := request.GetRequest()
	header.Type = "request"
	if header.Command == "" {
		header.Command = commandOf(request)
	}
	call := &Call{command: header.Command, done: make(chan struct{})}

	c.mu.Lock()
	defer c.mu.Unlock()
	err := context.Cause(ctx)
	if err == nil {
		err = c.enqueue(&header.ProtocolMessage, request)
	}
	if err != nil {
		call.fail(err)
	} else {
		c.pending[header.Seq] = call
	}
	return call
}

// Do sends a request and waits for its response.
func (c *Client) Do(ctx context.Context, request dap.RequestMessage) (dap.ResponseMessage, error) {
	return c.Send(ctx, request).Wait(ctx)
}

// Done is closed when the connection has ended and the handler has returned for the last time.
func (c *Client) Done() <-chan struct{} { return c.done }

// Err is nil while the connection lives, then why it ended: io.EOF if the peer hung up between two
// messages, ErrClosed after Close.
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Close ends the connection and fails the calls that wait. It does not wait for a running handler.
func (c *Client) Close() error {
	c.end(ErrClosed)
	return c.closeConn()
}

// commandOf names the command of go-dap's request types: StepInRequest is "stepIn".
func commandOf(request dap.RequestMessage) string {
	name := strings.TrimSuffix(reflect.TypeOf(request).Elem().Name(), "Request")
	if name == "" {
		return ""
	}
	return strings.ToLower(name[:1]) + name[1:]
}

// enqueue numbers a message and hands it to the writer. The caller holds mu.
func (c *Client) enqueue(header *dap.ProtocolMessage, message dap.Message) error {
	if c.err != nil {
		return c.err
	}
	header.Seq = c.seq + 1
	content, err := json.Marshal(message)
	if err != nil {
		return err
	}
	c.seq++
	c.queue = append(c.queue, outgoing{c.seq, content})
	c.queued.Signal()
	return nil
}

func (c *Client) end(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	c.err = cause
	for _, call := range c.pending {
		call.fail(cause)
	}
	c.pending, c.queue = nil, nil
	c.queued.Signal()
}

// take returns the call that waits for request seq, if any, to the one goroutine that settles it.
func (c *Client) take(seq int) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.pending[seq]
	delete(c.pending, seq)
	return call
}

// write fails only the calls that it cannot write: a peer that has died may have left events,
// which the reader still has to handle.
func (c *Client) write() {
	w := bufio.NewWriter(c.conn)
	for batch := c.nextBatch(); batch != nil; batch = c.nextBatch() {
		for _, message := range batch {
			_ = dap.WriteBaseMessage(w, message.content) // Flush repeats the error
		}
		if err := w.Flush(); err != nil {
			for _, message := range batch {
				if call := c.take(message.seq); call != nil {
					call.fail(err)
				}
			}
		}
	}
}

// nextBatch waits for messages to write, and returns nil once the connection has ended.
func (c *Client) nextBatch() []outgoing {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.queue == nil && c.err == nil {
		c.queued.Wait()
	}
	batch := c.queue
	c.queue = nil
	return batch
}

func (c *Client) read() {
	defer close(c.done)
	r := bufio.NewReaderSize(c.conn, 64<<10)
	for c.Err() == nil {
		content, err := readMessage(r)
		if err == nil {
			err = c.dispatch(content)
		}
		if err != nil {
			c.end(err)
		}
	}
	_ = c.closeConn() // Close reports the error
}

func (c *Client) dispatch(content []byte) error {
	switch message := openEnvelope(content); message.kind {
	case "event":
		c.onEvent(Event{Name: message.name, Body: message.body})
	case "response":
		if call := c.take(message.requestSeq); call != nil {
			call.answer(content)
		}
	case "request":
		return c.refuse(message)
	default:
		return fmt.Errorf("not a DAP message: %.60q", content)
	}
	return nil
}

// refuse answers a request of the peer, so that it does not wait.
func (c *Client) refuse(request envelope) error {
	response := &dap.Response{RequestSeq: request.seq, Command: request.name, Message: "not supported"}
	response.Type = "response"
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.enqueue(&response.ProtocolMessage, response)
}
