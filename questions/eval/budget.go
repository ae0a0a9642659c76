package eval

import (
	"errors"
	"fmt"
	"sync"
)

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
