package score

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// A value is what encoding/json decodes into an any, with numbers kept as their text.
type (
	object = map[string]any
	list   = []any
)

// decodePrefix reads the JSON value that text starts with, and says how long it was.
func decodePrefix(text string) (value any, length int, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err = decoder.Decode(&value); errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	return value, int(decoder.InputOffset()), err
}

func decode(text string) (any, error) {
	value, length, err := decodePrefix(text)
	if err == nil && strings.TrimSpace(text[length:]) != "" {
		return nil, errors.New("text follows the JSON value")
	}
	return value, err
}

func encode(value any) string {
	data, err := suite.Marshal(value)
	if err != nil {
		return "a value that JSON cannot hold"
	}
	return string(data)
}

// brief is a value as a message shows it.
func brief(value any) string {
	const most = 100
	text := []rune(encode(value))
	if len(text) > most {
		return string(text[:most]) + "..."
	}
	return string(text)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// The exponent is short so that no answer can make exact arithmetic slow.
var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// asNumber reads a number, or a number written as a string.
func asNumber(value any) (json.Number, bool) {
	switch value := value.(type) {
	case json.Number:
		return value, decimal.MatchString(string(value))
	case string:
		return asNumber(json.Number(strings.TrimSpace(value)))
	}
	return "", false
}

// asBool reads a boolean, or a boolean written as a string.
func asBool(value any) (truth, ok bool) {
	if text, isText := value.(string); isText {
		word := strings.ToLower(strings.TrimSpace(text))
		return word == "true", word == "true" || word == "false"
	}
	truth, ok = value.(bool)
	return truth, ok
}

// float is the nearest float64, an infinity if the number is too large for one.
func float(number json.Number) float64 {
	value, _ := strconv.ParseFloat(string(number), 64)
	return value
}

// sameNumber has no tolerance. An integer is compared exactly, whatever its size; a gold float
// equals any spelling of the same float.
func sameNumber(gold, got json.Number) bool {
	if gold == got {
		return true
	}
	if strings.ContainsAny(string(gold), ".eE") {
		return float(gold) == float(got)
	}
	if float(gold) != float(got) {
		return false
	}
	want, _ := new(big.Rat).SetString(string(gold))
	have, ok := new(big.Rat).SetString(string(got))
	return ok && want.Cmp(have) == 0
}
