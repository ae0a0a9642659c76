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

// asList reads a list in any notation, or written as a string.
func asList(value any) (list, bool) {
	switch value := value.(type) {
	case list:
		return value, true
	case tuple:
		return value, true
	case set:
		return value, true
	case string:
		if inner, ok := parse(value); ok {
			return asList(inner)
		}
	}
	return nil, false
}

// asObject reads an object, or an object written as a string.
func asObject(value any) (object, bool) {
	if text, ok := value.(string); ok {
		value, _ = parse(text)
	}
	fields, ok := value.(object)
	return fields, ok
}

// asText reads a string, or the repr of a number or boolean that was written without its quotes.
func asText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return string(value), true
	case bool:
		if value {
			return "True", true
		}
		return "False", true
	}
	return "", false
}

// notANumber stands in for a bare NaN, which Python's JSON has and Go's has not.
const notANumber = "\x00NaN"

// decodeAsPython reads JSON as Python's json module does.
func decodeAsPython(text string) (any, error) {
	if value, err := decode(text); err == nil {
		return value, nil
	}
	return decode(finite(text))
}

var nonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|Infinity`)

// finite rewrites Python's NaN and Infinity as JSON.
func finite(text string) string {
	return nonFinite.ReplaceAllStringFunc(text, func(token string) string {
		switch token {
		case "NaN":
			return encode(notANumber)
		case "Infinity":
			return "1e999"
		}
		return token
	})
}
