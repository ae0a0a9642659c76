package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns text on one line, with each character that could steer a terminal or reorder
// what it shows written as an escape.
func Printable(text string) string { return string(appendPrintable(nil, text)) }

func appendPrintable(out []byte, text string) []byte {
	return appendEscaped(out, text, 0, isUnsafe, appendPythonEscape)
}

func isUnsafe(char rune) bool {
	return unicode.In(char, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// appendJSON appends text as a JSON string that is safe on a terminal too. encoding/json lets C1
// controls through, and takes several times as long.
func appendJSON(out []byte, text string) []byte {
	out = appendEscaped(append(out, '"'), text, '"', isUnsafe, func(out []byte, char rune) []byte {
		if char == '\n' {
			return append(out, `\n`...)
		}
		return fmt.Appendf(out, `\u%04x`, char)
	})
	return append(out, '"')
}

// appendRepr appends Python's repr of a str.
func appendRepr(out []byte, text string) []byte {
	quote := byte('\'')
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	out = appendEscaped(append(out, quote), text, quote, func(char rune) bool { return !strconv.IsPrint(char) }, appendPythonEscape)
	return append(out, quote)
}

func appendPythonEscape(out []byte, char rune) []byte {
	switch at := strings.IndexRune("\t\n\r", char); {
	case at >= 0:
		return append(out, '\\', "tnr"[at])
	case char <= 0xff:
		return fmt.Appendf(out, `\x%02x`, char)
	case char <= 0xffff:
		return fmt.Appendf(out, `\u%04x`, char)
	}
	return fmt.Appendf(out, `\U%08x`, char)
}

// appendEscaped appends text with escape applied to the special characters, which no printable
// ASCII is, and to bytes that are not UTF-8. A quote other than 0, and then a backslash too, gets a
// backslash.
func appendEscaped(out []byte, text string, quote byte, special func(rune) bool, escape func([]byte, rune) []byte) []byte {
	start := 0
	for at := 0; at < len(text); {
		if next := text[at]; ' ' <= next && next <= '~' {
			if next == quote || next == '\\' && quote != 0 {
				out = append(append(out, text[start:at]...), '\\')
				start = at
			}
			at++
			continue
		}
		char, size := utf8.DecodeRuneInString(text[at:])
		if size == 1 || special(char) {
			out = escape(append(out, text[start:at]...), char)
			start = at + size
		}
		at += size
	}
	return append(out, text[start:]...)
}

// firstChars returns text's first count characters, and whether there are more.
func firstChars(text string, count int) (string, bool) {
	if len(text) > count {
		for at := range text {
			if count--; count < 0 {
				return text[:at], true
			}
		}
	}
	return text, false
}
