// Package provider reaches models through the official SDKs of OpenAI and Anthropic. It stands apart from
// package eval because the SDKs are slow to compile.
package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/fluxtrace/fluxtrace/questions/eval"
)

// The APIs that a model can be reached by.
const (
	OpenAIChat      = "openai"
	OpenAIResponses = "openai-responses"
	Anthropic       = "anthropic"
)

// Config says where a model is and how long to try.
type Config struct {
	API     string
	BaseURL string // empty for the provider's own
	KeyEnv  string // the variable that holds the key, if not the provider's usual one
	Retries int
	Timeout time.Duration // of one try
}

// Complete fills in what was left to the environment and the model's name, and checks the rest.
func (c *Config) Complete(model string) error {
	if c.API == "" && strings.HasPrefix(model, "claude") {
		c.API = Anthropic
	}
	if c.BaseURL = cmp.Or(c.BaseURL, os.Getenv(c.prefix()+"_BASE_URL")); c.BaseURL == "" {
		c.API = cmp.Or(c.API, OpenAIResponses)
	} else if base, err := url.Parse(c.BaseURL); err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return errors.New("the base URL must look like http://localhost:8080/v1")
	}
	if c.API = cmp.Or(c.API, OpenAIChat); c.API != OpenAIChat && c.API != OpenAIResponses && c.API != Anthropic {
		return fmt.Errorf("--provider must be %s, %s or %s", OpenAIChat, OpenAIResponses, Anthropic)
	}
	return nil
}

func (c Config) prefix() string {
	if c.API == Anthropic {
		return "ANTHROPIC"
	}
	return "OPENAI"
}

func (c Config) keyEnv() string { return cmp.Or(c.KeyEnv, c.prefix()+"_API_KEY") }

// Key is the API key, from the environment.
func (c Config) Key() string { return strings.TrimSpace(os.Getenv(c.keyEnv())) }

// Address is the base URL without the parts that can hold a secret.
func (c Config) Address() string {
	base, err := url.Parse(c.BaseURL)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path}).String()
}

// New makes the client of a completed Config. It sends nothing.
func New(config Config) (eval.Model, error) {
	if config.Key() == "" && (config.BaseURL == "" || config.KeyEnv != "") {
		return nil, fmt.Errorf("%s is not set: export the key, or name a server that needs none with --base-url", config.keyEnv())
	}
	client := &http.Client{Transport: &throttle{}}
	switch config.API {
	case Anthropic:
		return newAnthropic(config, client), nil
	case OpenAIResponses:
		return newResponses(config, client), nil
	}
	return newChat(config, client), nil
}

// said is a past message's text as it is sent back: some servers refuse an empty one.
func said(message eval.Message) string {
	if strings.TrimSpace(message.Text) == "" {
		return "(no reply)"
	}
	return message.Text
}
