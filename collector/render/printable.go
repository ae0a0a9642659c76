package render

import (
	"strconv"
	"unicode"
	"unicode/utf8"
)

// Printable returns text on one line, with each character that could steer a terminal or reorder
// what it shows written as a Python escape.
func Printable(text string) string { return string(appendPrintable(nil, text)) }

func appendPrintable(out []byte, text string) []byte {
	start := 0
	for at := 0; at < len(text); {
		if ' ' <= text[at] && text[at] <= '~' {
			at++
			continue
		}
		char, size := utf8.DecodeRuneInString(text[at:])
		if size == 1 || unicode.In(char, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			quoted := strconv.QuoteToASCII(text[at : at+size])
			out = append(append(out, text[start:at]...), quoted[1:len(quoted)-1]...)
			start = at + size
		}
		at += size
	}
	return append(out, text[start:]...)
}
