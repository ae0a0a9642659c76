package dap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/go-dap"
)

// Call is a request that was sent.
type Call struct {
	command  string
	done     chan struct{} // closed once response or err is set
	response dap.ResponseMessage
	err      error
}

// Wait returns the response: go-dap's type for the command, or *CustomResponse. A response that
// reports failure is a *ResponseError. Wait must not be called from the event handler.
func (c *Call) Wait(ctx context.Context) (dap.ResponseMessage, error) {
	select {
	case <-c.done:
	case <-ctx.Done():
	}
	select {
	case <-c.done:
		return c.response, c.err
	default:
		return nil, fmt.Errorf("%s: %w", c.command, context.Cause(ctx))
	}
}

func (c *Call) fail(err error) {
	c.err = fmt.Errorf("%s: %w", c.command, err)
	close(c.done)
}

func (c *Call) answer(content []byte) {
	message, err := dap.DecodeProtocolMessage(content)
	if errors.As(err, new(*dap.DecodeProtocolMessageFieldError)) {
		message = new(CustomResponse)
		err = json.Unmarshal(content, message)
	}
	response, isResponse := message.(dap.ResponseMessage)
	if err != nil || !isResponse {
		c.fail(errors.Join(fmt.Errorf("unreadable response %.200q", content), err))
		return
	}
	if header := response.GetResponse(); header.Success {
		c.response = response
	} else {
		c.err = &ResponseError{Command: c.command, Message: header.Message}
	}
	close(c.done)
}

// CustomResponse answers a command that the protocol does not define.
type CustomResponse struct {
	dap.Response
	Body json.RawMessage `json:"body"`
}

// ResponseError is the peer's refusal of a request.
type ResponseError struct {
	Command string
	Message string
}

func (e *ResponseError) Error() string { return e.Command + " failed: " + e.Message }
