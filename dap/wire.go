package dap

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/tidwall/gjson"
)

// MaxMessage is the size in bytes of the largest message that a client accepts.
const MaxMessage = 64 << 20

// readMessage returns the content of the next message, or io.EOF between two messages.
// go-dap's own reader stops at 4 MiB, and buffers a header of any length.
func readMessage(r *bufio.Reader) ([]byte, error) {
	header, err := r.ReadSlice('\n')
	if errors.Is(err, io.EOF) && len(header) == 0 {
		return nil, io.EOF
	}
	if err != nil {
		return nil, fmt.Errorf("reading a message header: %w", unexpected(err))
	}
	digits, named := bytes.CutPrefix(header, []byte("Content-Length: "))
	size, err := strconv.ParseUint(string(bytes.TrimSuffix(digits, []byte("\r\n"))), 10, 64)
	if !named || err != nil {
		return nil, fmt.Errorf("bad message header %.60q", header)
	}
	if size > MaxMessage {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", size, MaxMessage)
	}
	rest := make([]byte, len("\r\n")+int(size))
	if _, err := io.ReadFull(r, rest); err != nil {
		return nil, fmt.Errorf("reading a message: %w", unexpected(err))
	}
	content, separated := bytes.CutPrefix(rest, []byte("\r\n"))
	if !separated {
		return nil, errors.New("no blank line after a message header")
	}
	return content, nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// envelope is what routes a message.
type envelope struct {
	kind       string // "event", "response" or "request"
	name       string // the event or the command
	seq        int
	requestSeq int
	body       json.RawMessage
}

// openEnvelope skims a message once. The body is checked by whoever decodes it.
func openEnvelope(content []byte) envelope {
	var e envelope
	gjson.ParseBytes(content).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "type":
			e.kind = value.Str
		case "event", "command":
			e.name = value.Str
		case "seq":
			e.seq = int(value.Int())
		case "request_seq":
			e.requestSeq = int(value.Int())
		case "body":
			e.body = json.RawMessage(value.Raw)
		}
		return true
	})
	return e
}
