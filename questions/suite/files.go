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

// ReadJSON reads a file of one JSON value.
func ReadJSON(path string, into any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(Decoded(file))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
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
				return fmt.Errorf("%s:%d: expected one JSON object on each line: %w", path, line, err)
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
	return WriteFile(path, func(w io.Writer) error {
		encoder := newEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}

// WriteLines replaces a file with one JSON value a line.
func WriteLines[T any](path string, values []T) error {
	return WriteFile(path, func(w io.Writer) error {
		encoder := newEncoder(w)
		for _, value := range values {
			if err := encoder.Encode(value); err != nil {
				return err
			}
		}
		return nil
	})
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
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
	err := newEncoder(&buffer).Encode(value)
	return bytes.TrimSpace(buffer.Bytes()), err
}
