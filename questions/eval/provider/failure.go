package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions/eval"
)

// explain says why an SDK's request failed. It goes by the server's reply, if there is one: the SDKs lose
// the status and text of an error that is not shaped as their own provider's.
func explain(err error, reply *http.Response, config Config) error {
	switch {
	case reply == nil:
	case reply.StatusCode >= http.StatusBadRequest:
		body, _ := io.ReadAll(reply.Body)
		return refusal(reply.StatusCode, string(body), config)
	case !strings.Contains(reply.Header.Get("Content-Type"), "json"):
		return fmt.Errorf("the server replied with %q, not with JSON; check --base-url", reply.Header.Get("Content-Type"))
	}
	return breakdown(err)
}

// How OpenAI, Anthropic, llama.cpp, vLLM and their like word an overflow.
var overflow = regexp.MustCompile(`(?i)context[ _](length|size|window|limit)|prompt is too long|maximum model length`)

// shortestKey keeps a stand-in such as "x" from being taken out of every word.
const shortestKey = 4

// refusal explains a reply with an error status.
func refusal(status int, body string, config Config) error {
	// The key goes before the message is cut, or its first part would stay.
	message := messageIn(body)
	if key := config.Key(); len(key) >= shortestKey {
		message = strings.ReplaceAll(message, key, "[secret]")
	}
	err := fmt.Errorf("HTTP %d: %.500s", status, cmp.Or(message, http.StatusText(status)))
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%w: %w; check %s", eval.ErrUnusable, err, config.keyEnv())
	case status == http.StatusNotFound:
		return fmt.Errorf("%w: %w; check --model and --base-url", eval.ErrUnusable, err)
	case status == http.StatusPaymentRequired || strings.Contains(body, "insufficient_quota"):
		return fmt.Errorf("%w: %w", eval.ErrUnusable, err)
	case status == http.StatusRequestEntityTooLarge || status != http.StatusTooManyRequests && overflow.MatchString(body):
		return fmt.Errorf("%w: %w", eval.ErrOverflow, err)
	case status != http.StatusTooManyRequests && strings.Contains(strings.ToLower(message), "tool"):
		return fmt.Errorf("%w; if the model cannot call tools, pass --no-tools", err)
	}
	return err
}

// messageIn finds an error's text where servers put it. A proxy's page is shown as it is.
func messageIn(body string) string {
	var nested struct {
		Message string
		Error   struct{ Message string }
	}
	var flat struct{ Error string }
	_, _ = json.Unmarshal([]byte(body), &nested), json.Unmarshal([]byte(body), &flat)
	return strings.TrimSpace(cmp.Or(nested.Error.Message, flat.Error, nested.Message, body))
}

// breakdown explains a request that got no reply that could be read.
func breakdown(err error) error {
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return fmt.Errorf("%w: %w; check that the server is up, and --base-url", eval.ErrUnusable, dial)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no reply within --timeout")
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // the address may hold a secret
	}
	return err
}

var errNoMessage = errors.New("the server's reply holds no message")
