// Package eval puts a benchmark's questions to a model or a command-line agent, and keeps the answers,
// settings and transcripts in a folder from which an interrupted run goes on.
package eval

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
)

// Model is a language model behind some API. Package provider has those of OpenAI and Anthropic.
type Model interface {
	// Reply sends one request, with retries. It is called from several goroutines.
	Reply(ctx context.Context, request Request) (Message, error)
}

// A Model wraps these in its errors where they apply.
var (
	// ErrOverflow means that the request does not fit the model's context.
	ErrOverflow = errors.New("the request does not fit the model's context")
	// ErrUnusable means that no other request would fare better: a bad key, model name or address.
	ErrUnusable = errors.New("the model cannot be used")
)

// Request is a conversation that awaits the model's next message.
type Request struct {
	Sampling
	Messages []Message
	Tools    []workspace.Tool
	// MustAnswer forbids further calls of Tools.
	MustAnswer bool
}

// Sampling holds the options that go to the model. One left at zero is not sent.
type Sampling struct {
	Model           string   `json:"model,omitempty"`
	MaxTokens       int64    `json:"max_tokens,omitempty"`
	Temperature     *float64 `json:"temperature,omitempty"`
	ReasoningEffort string   `json:"reasoning_effort,omitempty"`
}

// The roles of a Message.
const (
	User      = "user"
	Assistant = "assistant"
)

// Message is one turn of a conversation. A user's Results come before its Text.
type Message struct {
	Role    string   `json:"role"`
	Results []Result `json:"results,omitempty"`
	Text    string   `json:"text,omitempty"`
	Calls   []Call   `json:"calls,omitempty"`
	CutOff  bool     `json:"cut_off,omitempty"` // the reply reached a limit of tokens
	Usage   Usage    `json:"usage,omitzero"`
	// Native is a reply with calls as its API gave it, reasoning included, to be sent back unchanged.
	Native json.RawMessage `json:"native,omitempty"`
}

// Call is a model's use of a tool.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Result answers the Call of the same ID.
type Result struct {
	ID      string `json:"id"`
	Text    string `json:"text"`
	IsError bool   `json:"is_error,omitempty"`
	Dropped bool   `json:"dropped,omitempty"` // later requests left Text out, to fit the context
}

// Content is what the model is sent.
func (r Result) Content() string {
	switch {
	case r.Dropped:
		return "[left out to fit the context]"
	case r.IsError:
		return "error: " + r.Text
	}
	return r.Text
}
