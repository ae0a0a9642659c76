package collector

import (
	"regexp"
	"strings"
	"sync"
)

// colour is in pytest's usage errors on a terminal, whatever --color says.
var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// Tail keeps the end of what is written to it. It is safe for concurrent use.
type Tail struct {
	Limit int // bytes

	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, data...); len(t.data) > 2*t.Limit {
		t.data = t.data[:copy(t.data, t.data[len(t.data)-t.Limit:])]
	}
	return len(data), nil
}

// String returns the last Limit bytes.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data[max(len(t.data)-t.Limit, 0):])
}

// take returns what was kept, and forgets it.
func (t *Tail) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := colour.ReplaceAllString(strings.ReplaceAll(string(t.data), "\r\n", "\n"), "")
	t.data = nil
	return text
}
