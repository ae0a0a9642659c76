package collector

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func TestFlaws(t *testing.T) {
	v := values{places: []string{"/tmp", "/home/user/shop"}}
	for text, want := range map[string]trace.Flaw{
		"<object object at 0x7f3a5c0e1d30>":             trace.Address,
		"[<function f at 0x104b2c9a0>]":                 trace.Address,
		"<Node 0x55d0c8a1b2c0>":                         trace.Address,
		"<Mock name='db' id='140234567890128'>":         trace.Address,
		"<Thread(Thread-1, started daemon 6143078400)>": trace.Address,
		"<_io.TextIOWrapper name=16 mode='w'>":          trace.Address,
		"<socket.socket fd=5, family=2>":                trace.Address,
		"<_io.TextIOWrapper name='a.txt' mode='w'>":     "",
		"'0xdeadbeef'":                     "",
		"Order(id='17')":                   "",
		"PosixPath('/tmp/pytest-0/a.txt')": trace.Path,
		`'see\n/home/user/shop'`:           trace.Path,
		"'file:///tmp/a'":                  trace.Path,
		"'https://example.com/tmp/a'":      "",
		"'/tmpl/index.html'":               "",
		"'/usr/share/dict'":                "",
		"lone \xed\xa0\x80 surrogate":      trace.Failed,
	} {
		assert.Equal(t, want, v.flaw(&trace.Value{Repr: text}), text)
	}
}

func TestOnlyNativeChildrenAreKnownNotToRunPython(t *testing.T) {
	for _, c := range []struct {
		args   []string
		python bool
	}{
		{nil, true},
		{[]string{"/env/bin/python3.12", "-c", "pass"}, true},
		{[]string{"sh", "-c", "anything"}, true},
		{[]string{"env", "pytest"}, true},
		{[]string{"./gone-by-now"}, true},
		{[]string{"uname", "-p"}, false},
	} {
		assert.Equal(t, c.python, describeChild(c.args).Python, c.args)
	}
}
