package provider

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// answer is one reply of a fake server.
type answer struct {
	status     int
	body       string
	retryAfter string
}

// dialect holds an API's replies as its documentation shows them. Each success uses 100 tokens in, 40 of
// them cached, and 20 out.
type dialect struct {
	api, path string
	text      func(text string, cutOff bool) answer
	// call reads src/shop/cart.py, with reasoning that must come back as "opaque".
	call, limited, down, overflow, badKey answer
	// sampling is what the request gains from all the options; toolsOff, from MustAnswer.
	sampling, toolsOff string
	bare               []string // a request's keys when no option is set
}

func ok(body string) answer { return answer{status: http.StatusOK, body: body} }

func pick(cutOff bool, cut, whole string) string {
	if cutOff {
		return cut
	}
	return whole
}

func chatReply(message, finish string) answer {
	return ok(`{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,"message":` + message +
		`,"finish_reason":"` + finish + `"}],"usage":{"prompt_tokens":100,"completion_tokens":20,"total_tokens":120,` +
		`"prompt_tokens_details":{"cached_tokens":40}}}`)
}

func responsesReply(output, status string) answer {
	return ok(`{"id":"resp_1","object":"response","created_at":1,"model":"m","error":null,` + status + `,"output":` + output +
		`,"usage":{"input_tokens":100,"output_tokens":20,"total_tokens":120,"input_tokens_details":{"cached_tokens":40}}}`)
}

func messagesReply(content, stop string) answer {
	return ok(`{"id":"msg_1","type":"message","role":"assistant","model":"m","content":` + content + `,"stop_reason":"` + stop +
		`","stop_sequence":null,"usage":{"input_tokens":60,"cache_read_input_tokens":40,"output_tokens":20}}`)
}

func openAIFault(status int, code, message string) answer {
	return answer{status, fmt.Sprintf(`{"error":{"message":%q,"type":"error","param":null,"code":%q}}`, message, code), "0"}
}

func anthropicFault(status int, kind, message string) answer {
	return answer{status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message), "0"}
}

const (
	key           = "sk-test-0123456789"
	cartArguments = `{"path":"src/shop/cart.py"}`
)

var dialects = []dialect{{
	api: OpenAIChat, path: "/v1/chat/completions",
	text: func(text string, cutOff bool) answer {
		return chatReply(`{"role":"assistant","content":`+pick(text == "", "null", strconv.Quote(text))+`}`, pick(cutOff, "length", "stop"))
	},
	call: chatReply(`{"role":"assistant","content":null,"reasoning_content":"opaque","tool_calls":[{"id":"call_1","type":"function",`+
		`"function":{"name":"read_file","arguments":`+strconv.Quote(cartArguments)+`}}]}`, "tool_calls"),
	limited:  openAIFault(429, "rate_limit_exceeded", "Rate limit reached"),
	down:     answer{502, "<html>Bad gateway</html>", "0"},
	overflow: openAIFault(400, "context_length_exceeded", "This model's maximum context length is 4096 tokens."),
	badKey:   openAIFault(401, "invalid_api_key", "Incorrect API key provided: "+key),
	sampling: `{"max_tokens":50,"temperature":0,"reasoning_effort":"low"}`, toolsOff: `"tool_choice":"none"`,
	bare: []string{"messages", "model"},
}, {
	api: OpenAIResponses, path: "/v1/responses",
	text: func(text string, cutOff bool) answer {
		message := `[{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":` + strconv.Quote(text) + `}]}]`
		return responsesReply(pick(text == "", "[]", message),
			pick(cutOff, `"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}`, `"status":"completed"`))
	},
	call: responsesReply(`[{"type":"reasoning","id":"opaque","summary":[]},{"type":"function_call","id":"fc_1","call_id":"call_1",`+
		`"name":"read_file","arguments":`+strconv.Quote(cartArguments)+`}]`, `"status":"completed"`),
	limited:  openAIFault(429, "rate_limit_exceeded", "Rate limit reached"),
	down:     openAIFault(500, "server_error", "The server had an error"),
	overflow: openAIFault(400, "context_length_exceeded", "Your input exceeds the context window of this model."),
	badKey:   openAIFault(401, "invalid_api_key", "Incorrect API key provided: "+key),
	sampling: `{"max_output_tokens":50,"temperature":0,"reasoning":{"effort":"low"}}`, toolsOff: `"tool_choice":"none"`,
	bare: []string{"input", "model"},
}, {
	api: Anthropic, path: "/v1/messages",
	text: func(text string, cutOff bool) answer {
		return messagesReply(pick(text == "", "[]", `[{"type":"text","text":`+strconv.Quote(text)+`}]`), pick(cutOff, "max_tokens", "end_turn"))
	},
	call: messagesReply(`[{"type":"thinking","thinking":"","signature":"opaque"},`+
		`{"type":"tool_use","id":"call_1","name":"read_file","input":`+cartArguments+`}]`, "tool_use"),
	limited:  anthropicFault(429, "rate_limit_error", "Rate limit reached"),
	down:     anthropicFault(529, "overloaded_error", "Overloaded"),
	overflow: anthropicFault(400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"),
	badKey:   anthropicFault(401, "authentication_error", "invalid x-api-key "+key),
	sampling: `{"max_tokens":50,"temperature":0,"output_config":{"effort":"low"}}`, toolsOff: `"tool_choice":{"type":"none"}`,
	bare: []string{"max_tokens", "messages", "model"},
}}

// fake gives its answers in turn, on the loopback interface.
type fake struct {
	config   Config
	mu       sync.Mutex
	requests []string
	times    []time.Time
}

func serve(t *testing.T, d dialect, answers ...answer) *fake {
	f := &fake{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, d.path, r.URL.Path)
		assert.Equal(t, "Bearer "+key, r.Header.Get("Authorization"))
		assert.True(t, json.Valid(body))
		f.requests, f.times = append(f.requests, string(body)), append(f.times, time.Now())
		if !assert.LessOrEqual(t, len(f.requests), len(answers), "one request too many") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next := answers[len(f.requests)-1]
		w.Header().Set("Content-Type", "application/json")
		if next.body == "<html>" {
			w.Header().Set("Content-Type", "text/html")
		}
		w.Header().Set("Retry-After", next.retryAfter)
		w.WriteHeader(next.status)
		_, _ = io.WriteString(w, next.body)
	}))
	t.Cleanup(func() {
		server.Close()
		assert.Len(t, f.requests, len(answers))
	})
	t.Setenv("FAKE_KEY", key)
	f.config = Config{API: d.api, BaseURL: server.URL + "/v1", KeyEnv: "FAKE_KEY", Retries: 2, Timeout: time.Minute}
	return f
}
