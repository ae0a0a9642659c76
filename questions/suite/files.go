package suite

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Decoded drops a byte order mark, and reads the UTF-16 that it may announce.
func Decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText reads a whole file through Decoded.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(Decoded(file))
}

// ReadJSON reads a file of one JSON value.
func ReadJSON(path string, into any) error {
	data, err := ReadText(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: line %d: %w; mend that, or make the file again", path, lineOf(err, data), inJSONTerms(err))
	}
	return nil
}

// ReadLines calls visit with each value of a JSON Lines file. Blank lines are skipped, and an error names its line.
func ReadLines[T any](path string, visit func(line int, value T) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := bufio.NewReader(Decoded(file))
	for line := 1; ; line++ {
		text, end := reader.ReadBytes('\n')
		if end != nil && !errors.Is(end, io.EOF) {
			return fmt.Errorf("%s: %w", path, end)
		}
		if text = bytes.TrimSpace(text); len(text) > 0 {
			var value T
			if err := json.Unmarshal(text, &value); err != nil {
				if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); !ok || wrong.Field == "" {
					return fmt.Errorf("%s:%d: expected one JSON object on each line: %w; mend or remove the line", path, line, inJSONTerms(err))
				}
				return fmt.Errorf("%s:%d: %w; mend or remove the line", path, line, inJSONTerms(err))
			}
			if err := visit(line, value); err != nil {
				return fmt.Errorf("%s:%d: %w", path, line, err)
			}
		}
		if end != nil {
			return nil
		}
	}
}

// WriteJSON replaces a file with one indented JSON value.
func WriteJSON(path string, value any) error {
	return WriteFile(path, func(w io.Writer) error { return Encode(w, value, "  ") })
}

// WriteLines replaces a file with one JSON value a line.
func WriteLines[T any](path string, values []T) error {
	return WriteFile(path, func(w io.Writer) error {
		for _, value := range values {
			if err := Encode(w, value, ""); err != nil {
				return err
			}
		}
		return nil
	})
}

// Encode writes a JSON value and a line end, and leaves <, > and & as they are. Without an indent it is one line.
func Encode(w io.Writer, value any, indent string) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}

// WriteFile replaces a file with what fill writes, whole or not at all, and makes its folder.
func WriteFile(path string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := trace.CreateFile(path)
	if err != nil {
		return err
	}
	defer file.Discard()
	buffer := bufio.NewWriter(file)
	if err := errors.Join(fill(buffer), buffer.Flush()); err != nil {
		return err
	}
	return file.Commit()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Marshal is json.Marshal that leaves <, > and & as they are.
func Marshal(value any) ([]byte, error) {
	var buffer bytes.Buffer
	err := Encode(&buffer, value, "")
	return bytes.TrimSpace(buffer.Bytes()), err
}
