package eval

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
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

// errBudget stops a run whose spending cap cannot be kept.
var errBudget = errors.New("stopped by --max-cost")

// budget admits a request only if the cap has room for it, beside those under way. A nil one admits all.
type budget struct {
	price *Price
	limit float64

	mu       sync.Mutex
	settled  sync.Cond
	spent    float64
	dearest  float64 // of the requests so far
	reserved float64
	underWay int
	blind    bool // the server has left a request's tokens uncounted
}

func newBudget(price *Price, limit float64) *budget {
	b := &budget{price: price, limit: limit}
	b.settled.L = &b.mu
	return b
}

// reserve waits for room. The caller must then call settle, with what the request used.
func (b *budget) reserve(request Request) (settle func(Usage), err error) {
	if b == nil {
		return func(Usage) {}, nil
	}
	guess := b.price.Cost(Usage{Input: request.tokens(), Output: request.MaxTokens})
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; ; b.settled.Wait() {
		need := max(guess, b.dearest)
		fits := b.spent+b.reserved+need <= b.limit
		switch {
		case b.blind:
			return nil, fmt.Errorf("%w: the server reports no token counts, so no cap can be kept", errBudget)
		case !fits && b.underWay == 0:
			return nil, fmt.Errorf("%w: $%.4f of $%g is spent and the next request may cost $%.4f; raise the cap to go on",
				errBudget, b.spent, b.limit, need)
		case fits && (b.underWay == 0 || b.dearest > 0 || guess == 0): // the first goes alone, to learn its cost
			b.reserved += need
			b.underWay++
			return func(used Usage) { b.settle(need, used) }, nil
		}
	}
}

func (b *budget) settle(reserved float64, used Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reserved -= reserved
	b.underWay--
	b.blind = b.blind || used.Requests > 0 && used.Input+used.Output == 0
	b.charge(used)
	b.settled.Broadcast()
}

func (b *budget) charge(used Usage) {
	if b == nil {
		return
	}
	cost := b.price.Cost(used)
	b.spent += cost
	b.dearest = max(b.dearest, cost)
}

// tokens estimates a request's input: the server's last count, and a third of the bytes added since.
func (r Request) tokens() (count int64) {
	for _, message := range r.Messages {
		count += int64(len(message.Text)+message.resultBytes()) / 3
		if message.Usage.Input > 0 {
			count = message.Usage.Input + message.Usage.Output
		}
	}
	return count
}

func (m Message) resultBytes() (size int) {
	for _, result := range m.Results {
		if !result.Dropped {
			size += len(result.Text)
		}
	}
	return size
}
