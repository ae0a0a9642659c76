package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
	"github.com/fluxtrace/fluxtrace/questions/score"
)

const answerNow = "You cannot use the tools any more. Give your answer now."

// conversation asks a model one question. Its next step follows from the transcript alone, which is
// saved after each reply, so a run that resumes pays for no reply again.
type conversation struct {
	*runner
	*transcript
	record questions.Record
	files  *workspace.Workspace
}

func (c conversation) hold(ctx context.Context) error {
	if len(c.Messages) == 0 {
		prompt := c.files.ToolPrompt()
		if c.Inline > 0 {
			prompt = c.files.InlinePrompt(c.Inline)
		}
		c.Messages = []Message{{Role: User, Text: prompt}}
		c.ToolsClosed = c.Inline > 0 || c.MaxTurns == 1
	}
	for !c.Done {
		if last := c.Messages[len(c.Messages)-1]; last.Role == Assistant {
			c.respond(last)
		} else if err := c.request(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c conversation) request(ctx context.Context) error {
	if err := c.stopped(ctx); err != nil {
		return err
	}
	request := Request{Sampling: c.Sampling, Messages: c.Messages, MustAnswer: c.ToolsClosed}
	if c.Inline == 0 {
		request.Tools = workspace.Tools()
	}
	settle, err := c.budget.reserve(request)
	if err != nil {
		return err
	}
	reply, err := c.Client.Reply(ctx, request)
	settle(reply.Usage)
	if errors.Is(err, ErrOverflow) && c.shrink() {
		return nil
	} else if err != nil {
		return requestError{err}
	}
	if reply.CutOff || len(reply.Calls) == 0 {
		reply.Calls, reply.Native = nil, nil // half a call can be neither run nor sent back
	}
	c.Messages = append(c.Messages, reply)
	return c.folder.save(c.transcript)
}

// respond runs the model's calls, or takes its answer, or says what is wrong with the answer's shape.
func (c conversation) respond(reply Message) {
	next := Message{Role: User}
	for _, call := range reply.Calls {
		next.Results = append(next.Results, c.call(call))
	}
	if len(reply.Calls) > 0 && !c.ToolsClosed {
		if turns := len(c.Messages) / 2; turns+1 >= c.MaxTurns {
			next.Text, c.ToolsClosed = answerNow, true
		}
		c.Messages = append(c.Messages, next)
		return
	}
	answer, err := score.Extract(c.record.Template, reply.Text)
	if err == nil {
		c.Answer.Answer, c.Done = answer, true
		return
	}
	if c.Repaired >= c.Repairs {
		c.Answer.Answer, c.Done = asJSON(reply.Text), true
		return
	}
	if reply.CutOff {
		err = errors.New("it was cut off at the limit of tokens")
	}
	next.Text = fmt.Sprintf("Your reply could not be read as an answer: %v. Reply with only one JSON object of this shape.\n%s",
		err, c.record.Template)
	c.Messages, c.ToolsClosed = append(c.Messages, next), true
	c.Repaired++
}

func (c conversation) call(call Call) Result {
	if c.ToolsClosed {
		return Result{ID: call.ID, Text: answerNow, IsError: true}
	}
	text, err := c.files.Call(call.Name, call.Arguments)
	if err != nil {
		return Result{ID: call.ID, Text: err.Error(), IsError: true}
	}
	return Result{ID: call.ID, Text: text}
}

// shrink drops the older half of what the tools have returned, and asks for the answer. It says whether
// there was anything to drop.
func (c conversation) shrink() bool {
	size := 0
	for _, message := range c.Messages {
		size += message.resultBytes()
	}
	if size == 0 {
		return false
	}
	left := size
	for _, message := range c.Messages {
		for i, result := range message.Results {
			if !result.Dropped && left > size/2 {
				message.Results[i].Dropped = true
				left -= len(result.Text)
			}
		}
	}
	if !c.ToolsClosed {
		c.Messages[len(c.Messages)-1].Text, c.ToolsClosed = answerNow, true
	}
	return true
}

func asJSON(text string) json.RawMessage {
	encoded, _ := json.Marshal(strings.TrimSpace(text)) // every string has an encoding
	return encoded
}
