package collector

import (
	"regexp"
	"strings"
	"sync"
)

// colour is in pytest's usage errors on a terminal, whatever --color says.
var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, data...); len(t.data) > 2*keptOutput {
		t.data = t.data[:copy(t.data, t.data[len(t.data)-keptOutput:])]
	}
	return len(data), nil
}

// take returns what was kept, and forgets it.
func (t *tail) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := colour.ReplaceAllString(strings.ReplaceAll(string(t.data), "\r\n", "\n"), "")
	t.data = nil
	return text
}
