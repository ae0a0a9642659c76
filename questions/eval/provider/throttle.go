package provider

import (
	"net/http"
	"strconv"
	"sync"
	"time"
)

// longestPause bounds what a Retry-After header can hold other requests back by.
const longestPause = 2 * time.Minute

// throttle holds back all requests while the server has asked one of them to wait. The SDKs retry, but
// each request on its own.
type throttle struct {
	mu    sync.Mutex
	until time.Time
}

func (t *throttle) RoundTrip(request *http.Request) (*http.Response, error) {
	t.mu.Lock()
	pause := time.Until(t.until)
	t.mu.Unlock()
	select {
	case <-time.After(pause):
	case <-request.Context().Done(): // the transport reports it
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		seconds, _ := strconv.ParseFloat(response.Header.Get("Retry-After"), 64)
		until := time.Now().Add(time.Duration(min(seconds, longestPause.Seconds()) * float64(time.Second)))
		t.mu.Lock()
		defer t.mu.Unlock()
		if until.After(t.until) {
			t.until = until
		}
	}
	return response, err
}
