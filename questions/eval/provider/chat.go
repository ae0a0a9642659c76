package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"os"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"

	"github.com/fluxtrace/fluxtrace/questions/eval"
	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
)

// chat speaks OpenAI's Chat Completions API, which most other servers also do.
type chat struct {
	config  Config
	service openai.ChatCompletionService
}

func newChat(config Config, client *http.Client) chat {
	return chat{config, openai.NewChatCompletionService(openAIOptions(config, client)...)}
}

func openAIOptions(config Config, client *http.Client) []option.RequestOption {
	options := []option.RequestOption{
		option.WithHTTPClient(client), option.WithMaxRetries(config.Retries),
		option.WithRequestTimeout(config.Timeout), option.WithAPIKey(config.Key()),
	}
	if config.BaseURL != "" {
		return append(options, option.WithBaseURL(config.BaseURL))
	}
	if organization := os.Getenv("OPENAI_ORG_ID"); organization != "" {
		options = append(options, option.WithOrganization(organization))
	}
	if project := os.Getenv("OPENAI_PROJECT_ID"); project != "" {
		options = append(options, option.WithProject(project))
	}
	return append(options, option.WithEnvironmentProduction())
}

func schema(tool workspace.Tool) map[string]any {
	return map[string]any{"type": "object", "properties": tool.Properties, "required": append([]string{}, tool.Required...)}
}

func (c chat) Reply(ctx context.Context, request eval.Request) (eval.Message, error) {
	var raw *http.Response
	completion, err := c.service.New(ctx, c.params(request), option.WithResponseInto(&raw))
	if err != nil {
		return eval.Message{}, explain(err, raw, c.config)
	}
	// Gateways report a fault of the model behind them with status 200.
	if completion != nil && len(completion.Choices) == 0 && completion.JSON.ExtraFields["error"].Raw() != "" {
		return eval.Message{}, refusal(http.StatusOK, completion.RawJSON(), c.config)
	}
	if completion == nil || len(completion.Choices) == 0 || completion.Choices[0].FinishReason == "error" {
		return eval.Message{}, errNoMessage
	}
	choice, usage := completion.Choices[0], completion.Usage
	reply := eval.Message{
		Role: eval.Assistant, Text: cmp.Or(choice.Message.Content, choice.Message.Refusal),
		CutOff: choice.FinishReason == "length", Native: json.RawMessage(choice.Message.RawJSON()),
		Usage: eval.Usage{
			Requests: 1, Input: usage.PromptTokens, Cached: usage.PromptTokensDetails.CachedTokens,
			CacheWrite: usage.PromptTokensDetails.CacheWriteTokens,
			Output:     usage.CompletionTokens, Reasoning: usage.CompletionTokensDetails.ReasoningTokens,
		},
	}
	for _, call := range choice.Message.ToolCalls {
		reply.Calls = append(reply.Calls, eval.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return reply, nil
}

func (c chat) params(request eval.Request) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: request.Model, ReasoningEffort: shared.ReasoningEffort(request.ReasoningEffort)}
	if request.Temperature != nil {
		params.Temperature = openai.Float(*request.Temperature)
	}
	// OpenAI's reasoning models refuse the older name, and several other servers ignore the newer one.
	if request.MaxTokens > 0 && c.config.BaseURL == "" {
		params.MaxCompletionTokens = openai.Int(request.MaxTokens)
	} else if request.MaxTokens > 0 {
		params.MaxTokens = openai.Int(request.MaxTokens)
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: schema(tool),
		}))
	}
	if request.MustAnswer && len(request.Tools) > 0 {
		params.ToolChoice.OfAuto = openai.String("none")
	}
	for _, message := range request.Messages {
		for _, result := range message.Results {
			params.Messages = append(params.Messages, openai.ToolMessage(result.Content(), result.ID))
		}
		switch {
		case message.Native != nil:
			native := param.Override[openai.ChatCompletionAssistantMessageParam](message.Native)
			params.Messages = append(params.Messages, openai.ChatCompletionMessageParamUnion{OfAssistant: &native})
		case message.Role == eval.Assistant:
			params.Messages = append(params.Messages, openai.AssistantMessage(said(message)))
		case message.Text != "":
			params.Messages = append(params.Messages, openai.UserMessage(message.Text))
		}
	}
	return params
}
