package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/fluxtrace/fluxtrace/questions/eval"
)

// anthropicMaxTokens is sent when no limit was given, since the API needs one.
const anthropicMaxTokens = 16_000

// messenger speaks Anthropic's Messages API.
type messenger struct {
	config  Config
	service anthropic.MessageService
}

func newAnthropic(config Config, client *http.Client) messenger {
	address := option.WithEnvironmentProduction()
	if config.BaseURL != "" {
		// The SDK adds the /v1 that other servers' addresses end in.
		address = option.WithBaseURL(strings.TrimSuffix(strings.TrimSuffix(config.BaseURL, "/"), "/v1"))
	}
	return messenger{config, anthropic.NewMessageService(
		address, option.WithHTTPClient(client), option.WithMaxRetries(config.Retries),
		option.WithRequestTimeout(config.Timeout), option.WithAPIKey(config.Key()), option.WithoutOpenTelemetry(),
	)}
}

func (m messenger) Reply(ctx context.Context, request eval.Request) (eval.Message, error) {
	var raw *http.Response
	message, err := m.service.New(ctx, messageParams(request), option.WithResponseInto(&raw))
	if err != nil {
		return eval.Message{}, explain(err, raw, m.config)
	} else if message == nil || !message.JSON.Content.Valid() {
		return eval.Message{}, errNoMessage
	}
	usage, stop := message.Usage, message.StopReason
	reply := eval.Message{
		Role: eval.Assistant, Native: json.RawMessage(message.JSON.Content.Raw()),
		CutOff: stop == anthropic.StopReasonMaxTokens || stop == anthropic.StopReasonModelContextWindowExceeded,
		Usage: eval.Usage{
			Requests: 1, Input: usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens,
			Cached: usage.CacheReadInputTokens, CacheWrite: usage.CacheCreationInputTokens,
			Output: usage.OutputTokens, Reasoning: usage.OutputTokensDetails.ThinkingTokens,
		},
	}
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			reply.Text += block.Text
		case "tool_use":
			reply.Calls = append(reply.Calls, eval.Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		}
	}
	return reply, nil
}

func messageParams(request eval.Request) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{
		Model: request.Model, MaxTokens: cmp.Or(request.MaxTokens, anthropicMaxTokens),
		OutputConfig: anthropic.OutputConfigParam{Effort: anthropic.OutputConfigEffort(request.ReasoningEffort)},
	}
	if request.Temperature != nil {
		// The SDK has no field for it, as the newest models take none.
		params.SetExtraFields(map[string]any{"temperature": *request.Temperature})
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: tool.Properties, Required: tool.Required},
		}})
	}
	if len(request.Tools) > 0 && request.MustAnswer {
		params.ToolChoice.OfNone = new(anthropic.NewToolChoiceNoneParam())
	} else if len(request.Tools) > 0 {
		params.CacheControl = anthropic.NewCacheControlEphemeralParam() // each turn sends all earlier ones again
	}
	for _, message := range request.Messages {
		params.Messages = append(params.Messages, messageParam(message))
	}
	return params
}

func messageParam(message eval.Message) anthropic.MessageParam {
	if message.Native != nil {
		native := param.Override[anthropic.AssistantMessageParam](map[string]any{"role": message.Role, "content": message.Native})
		return anthropic.MessageParam{OfAssistant: &native}
	}
	if message.Role == eval.Assistant {
		return anthropic.NewAssistantMessage(anthropic.NewTextBlock(said(message)))
	}
	var blocks []anthropic.ContentBlockParamUnion
	for _, result := range message.Results {
		blocks = append(blocks, anthropic.NewToolResultBlock(result.ID, result.Content(), result.IsError))
	}
	if message.Text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(message.Text))
	}
	return anthropic.NewUserMessage(blocks...)
}
