package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"github.com/fluxtrace/fluxtrace/questions/eval"
)

// responder speaks OpenAI's Responses API, which keeps a model's reasoning between its calls of tools.
type responder struct {
	config  Config
	service responses.ResponseService
}

func newResponses(config Config, client *http.Client) responder {
	return responder{config, responses.NewResponseService(openAIOptions(config, client)...)}
}

func (r responder) Reply(ctx context.Context, request eval.Request) (eval.Message, error) {
	params, err := responseParams(request)
	if err != nil {
		return eval.Message{}, err
	}
	var raw *http.Response
	response, err := r.service.New(ctx, params, option.WithResponseInto(&raw))
	switch {
	case err != nil:
		return eval.Message{}, explain(err, raw, r.config)
	case response != nil && response.Error.Message != "":
		return eval.Message{}, refusal(http.StatusOK, response.Error.RawJSON(), r.config)
	case response == nil || !response.JSON.Output.Valid():
		return eval.Message{}, errNoMessage
	}
	usage := response.Usage
	reply := eval.Message{
		Role: eval.Assistant, Text: response.OutputText(), Native: json.RawMessage(response.JSON.Output.Raw()),
		CutOff: response.IncompleteDetails.Reason == "max_output_tokens",
		Usage: eval.Usage{
			Requests: 1, Input: usage.InputTokens, Cached: usage.InputTokensDetails.CachedTokens,
			CacheWrite: usage.InputTokensDetails.CacheWriteTokens,
			Output:     usage.OutputTokens, Reasoning: usage.OutputTokensDetails.ReasoningTokens,
		},
	}
	for _, item := range response.Output {
		if item.Type == "function_call" {
			call := item.AsFunctionCall()
			reply.Calls = append(reply.Calls, eval.Call{ID: call.CallID, Name: call.Name, Arguments: call.Arguments})
		}
	}
	return reply, nil
}

func responseParams(request eval.Request) (responses.ResponseNewParams, error) {
	params := responses.ResponseNewParams{
		Model: request.Model, Reasoning: shared.ReasoningParam{Effort: shared.ReasoningEffort(request.ReasoningEffort)},
	}
	if request.Temperature != nil {
		params.Temperature = openai.Float(*request.Temperature)
	}
	if request.MaxTokens > 0 {
		params.MaxOutputTokens = openai.Int(request.MaxTokens)
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: schema(tool), Strict: openai.Bool(false),
		}})
	}
	if request.MustAnswer && len(request.Tools) > 0 {
		params.ToolChoice.OfToolChoiceMode = openai.Opt(responses.ToolChoiceOptionsNone)
	}
	add := func(item responses.ResponseInputItemUnionParam) {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, item)
	}
	for _, message := range request.Messages {
		for _, result := range message.Results {
			add(responses.ResponseInputItemUnionParam{OfFunctionCallOutput: &responses.ResponseInputItemFunctionCallOutputParam{
				CallID: openai.String(result.ID),
				Output: responses.ResponseInputItemFunctionCallOutputOutputUnionParam{OfString: openai.String(result.Content())},
			}})
		}
		if message.Native != nil {
			var items []json.RawMessage
			if err := json.Unmarshal(message.Native, &items); err != nil {
				return params, fmt.Errorf("the transcript holds a reply of another API: %w", err)
			}
			for _, item := range items {
				add(param.Override[responses.ResponseInputItemUnionParam](item))
			}
		} else if message.Role == eval.Assistant || message.Text != "" {
			add(responses.ResponseInputItemParamOfMessage(said(message), responses.EasyInputMessageRole(message.Role)))
		}
	}
	return params, nil
}
