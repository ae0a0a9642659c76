package score

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Python's containers that JSON lacks. Neither equals a list under SWE-Flux's rules.
type (
	tuple []any
	set   []any
)

const maxLiteralDepth = 64

var (
	literalWord   = regexp.MustCompile(`^(True|False|None)\b`)
	literalNumber = regexp.MustCompile(`^[+-]?(0[xXoObB][0-9a-fA-F_]+|(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][+-]?\d+)?)`)
	literalWords  = map[string]any{"True": true, "False": false, "None": nil}
)

// literal reads the answers that models write in Python's notation rather than in JSON's.
type literal struct{ rest string }

// literalPrefix reads the Python literal that text starts with, and says how long it was.
func literalPrefix(text string) (value any, length int, ok bool) {
	parser := literal{text}
	value, ok = parser.value(0)
	return value, len(text) - len(parser.rest), ok
}

func parseLiteral(text string) (any, bool) {
	value, length, ok := literalPrefix(text)
	return value, ok && strings.TrimSpace(text[length:]) == ""
}

func (p *literal) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " \t\r\n"), token)
	return found
}

func (p *literal) value(depth int) (any, bool) {
	switch {
	case depth > maxLiteralDepth:
		return nil, false
	case p.take("["):
		items, _, ok := p.items(list{}, "]", depth)
		return items, ok
	case p.take("("):
		items, comma, ok := p.items(list{}, ")", depth)
		if len(items) == 1 && !comma {
			return items[0], ok
		}
		return tuple(items), ok
	case p.take("{"):
		return p.braces(depth)
	case p.take(`"`):
		return p.text('"')
	case p.take("'"):
		return p.text('\'')
	}
	if word := literalWord.FindString(p.rest); word != "" {
		p.take(word)
		return literalWords[word], true
	}
	return p.number()
}

// items reads values up to end, and says whether a comma came last.
func (p *literal) items(items list, end string, depth int) (_ list, comma, ok bool) {
	for !p.take(end) {
		if len(items) > 0 && !comma {
			if comma = p.take(","); comma {
				continue
			}
			return nil, false, false
		}
		item, ok := p.value(depth + 1)
		if !ok {
			return nil, false, false
		}
		items, comma = append(items, item), false
	}
	return items, comma, true
}

func (p *literal) braces(depth int) (any, bool) {
	fields := object{}
	for !p.take("}") {
		key, ok := p.value(depth + 1)
		if !ok {
			return nil, false
		}
		if !p.take(":") {
			items, _, ok := p.items(list{key}, "}", depth)
			return set(items), ok && len(fields) == 0
		}
		name, isText := key.(string)
		if !isText {
			name = "\x00" + encode(key) // the key 1 is not the key "1"
		}
		if fields[name], ok = p.value(depth + 1); !ok {
			return nil, false
		}
		if !p.take(",") {
			return fields, p.take("}")
		}
	}
	return fields, true
}

func (p *literal) text(quote byte) (any, bool) {
	var text strings.Builder
	for p.rest != "" && p.rest[0] != '\n' {
		if p.rest[0] == quote {
			p.rest = p.rest[1:]
			return text.String(), true
		}
		char, size := utf8.DecodeRuneInString(p.rest)
		tail := p.rest[size:]
		if char == '\\' && tail != "" {
			// An escape that Python does not know keeps its backslash.
			if escaped, _, after, err := strconv.UnquoteChar(p.rest, tail[0]); err == nil {
				char, tail = escaped, after
			}
		}
		text.WriteRune(char)
		p.rest = tail
	}
	return nil, false
}

func (p *literal) number() (any, bool) {
	digits := literalNumber.FindString(p.rest)
	p.take(digits)
	if whole, ok := new(big.Int).SetString(digits, 0); ok {
		unsigned := strings.TrimLeft(digits, "+-")
		octal := whole.Sign() != 0 && unsigned[0] == '0' && !strings.ContainsAny(unsigned, "xXoObB")
		return json.Number(whole.String()), !octal
	}
	fraction, err := strconv.ParseFloat(strings.ReplaceAll(digits, "_", ""), 64)
	text := strconv.FormatFloat(fraction, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text), err == nil && strings.ContainsAny(digits, ".eE")
}
