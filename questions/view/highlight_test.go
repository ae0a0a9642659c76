package view

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestHighlight(t *testing.T) {
	assert.Equal(t, [][]span{
		{{"definition", "@a.b"}},
		{{"keyword", "def"}, {"", " "}, {"definition", "é"}, {"", "(iffy="}, {"constant", "1e-3"}, {"", "): "}, {"comment", `# "`}},
		{{"", "  x.len, match = a @b, "}, {"string", `rb'\'#'`}, {"", ", "}, {"string", `"""a "`}},
		{},
		{{"string", `if"""`}, {"", " "}, {"keyword", "if"}, {"", " "}, {"builtin", "len"}},
		{{"", "  "}, {"keyword", "match"}, {"", " x:"}},
	}, highlight("@a.b\ndef é(iffy=1e-3): # \"\n  x.len, match = a @b, rb'\\'#', \"\"\"a \"\n\nif\"\"\" if len\n  match x:\n"))
}

func TestHighlightingKeepsEveryLine(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"'", `"`, `"""`, `\`, "\n", "\f", "\r", " ", "#", "def", "f", "1", ".", "@", "😀", "\u2028"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "") + "\n"
		var again strings.Builder
		for _, line := range highlight(text) {
			for _, span := range line {
				again.WriteString(span[1])
			}
			again.WriteString("\n")
		}
		assert.Equal(t, text, again.String())
	})
}
