package eval

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Usage counts requests and tokens as the server reported them.
type Usage struct {
	Requests   int64 `json:"requests"`
	Input      int64 `json:"input_tokens"` // Cached and CacheWrite included
	Cached     int64 `json:"cached_input_tokens,omitempty"`
	CacheWrite int64 `json:"cache_write_tokens,omitempty"`
	Output     int64 `json:"output_tokens"` // Reasoning included
	Reasoning  int64 `json:"reasoning_tokens,omitempty"`
}

func (u Usage) plus(v Usage) Usage {
	return Usage{
		Requests: u.Requests + v.Requests, Input: u.Input + v.Input, Cached: u.Cached + v.Cached,
		CacheWrite: u.CacheWrite + v.CacheWrite, Output: u.Output + v.Output, Reasoning: u.Reasoning + v.Reasoning,
	}
}

// Price is in dollars a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	Cached     float64 `json:"cached_input"`
	CacheWrite float64 `json:"cache_write"`
}

// ParsePrice reads INPUT,OUTPUT[,CACHED[,CACHE_WRITE]]. What is left out errs on the dear side: a cached
// token costs as much as any input, and writing one to the cache a quarter more.
func ParsePrice(text string) (*Price, error) {
	const form = "give INPUT,OUTPUT[,CACHED[,CACHE_WRITE]] in dollars a million tokens, such as 1.25,10"
	var rates []float64
	for part := range strings.SplitSeq(text, ",") {
		rate, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(part), "$"), 64)
		if err != nil || rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0) {
			return nil, fmt.Errorf("%q is no price: %s", part, form)
		}
		rates = append(rates, rate)
	}
	if len(rates) < 2 || len(rates) > 4 {
		return nil, errors.New(form)
	}
	all := []float64{0, 0, rates[0], 1.25 * rates[0]}
	copy(all, rates)
	return &Price{Input: all[0], Output: all[1], Cached: all[2], CacheWrite: all[3]}, nil
}

// Cost is in dollars.
func (p *Price) Cost(u Usage) float64 {
	fresh := max(u.Input-u.Cached-u.CacheWrite, 0)
	return (float64(fresh)*p.Input + float64(u.Cached)*p.Cached + float64(u.CacheWrite)*p.CacheWrite +
		float64(u.Output)*p.Output) / 1e6
}
