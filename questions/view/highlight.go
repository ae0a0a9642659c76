package view

import (
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
)

// pythonLexer has rules of its own because chroma's lexers package parses every language's header
// when a program starts, which would slow down each command.
var pythonLexer = sync.OnceValue(func() chroma.Lexer {
	words := func(list string) string { return chroma.Words(`(?<!\.)\b`, `\b`, strings.Fields(list)...) }
	const prefix = `(?:[rR][bBfFtT]?|[bBfFtT][rR]?|[uU])?`
	rules := []chroma.Rule{
		{Pattern: `\s+`, Type: chroma.Text},
		{Pattern: `#[^\n]*`, Type: chroma.Comment},
		{Pattern: prefix + `("""|''')(?>[^\\"']+|\\[\s\S]|(?!\1)["'])*\1?`, Type: chroma.String},
		{Pattern: prefix + `(["'])(?>[^\\"'\n]+|\\[\s\S]|(?!\1)["'])*\1?`, Type: chroma.String},
		{Pattern: `(def|class)([ \t]+)(\w+)`, Type: chroma.ByGroups(chroma.Keyword, chroma.Text, chroma.NameFunction)},
		{Pattern: `@(?<=^[ \t]*@)[\w.]+`, Type: chroma.NameFunction},
		{Pattern: words(`and as assert async await break continue del elif else except finally for from global if import
			in is lambda nonlocal not or pass raise return try while with yield`), Type: chroma.Keyword},
		{Pattern: `(?:match|case)(?<=^[ \t]*\w+)(?= [^=\n][^\n]*:[ \t]*$)`, Type: chroma.Keyword},
		{Pattern: words(`True False None`), Type: chroma.Number},
		{Pattern: words(`self cls super abs all any bool bytes callable dict divmod enumerate filter float frozenset getattr
			hasattr int isinstance issubclass iter len list map max min next object open print range repr reversed round
			set setattr sorted str sum tuple type zip`), Type: chroma.NameBuiltin},
		{Pattern: `\.?\d(?:[eE][-+]|[\w.])*`, Type: chroma.Number},
		{Pattern: `\w+|[\s\S]`, Type: chroma.Text},
	}
	return chroma.MustNewLexer(&chroma.Config{Name: "Python"}, func() chroma.Rules { return chroma.Rules{"root": rules} })
})

var tokenClasses = map[chroma.TokenType]string{
	chroma.Comment: "comment", chroma.String: "string", chroma.Keyword: "keyword",
	chroma.Number: "constant", chroma.NameFunction: "definition", chroma.NameBuiltin: "builtin",
}

// span is a CSS class, or "", and its text.
type span [2]string

// highlight returns the spans of each line of Python source, without the line ends.
func highlight(text string) [][]span {
	tokens, err := pythonLexer().Tokenise(&chroma.TokeniseOptions{State: "root"}, strings.TrimSuffix(text, "\n"))
	if err != nil {
		panic(err) // only a rule that does not compile gives one
	}
	lines := [][]span{{}}
	for token := tokens(); token != chroma.EOF; token = tokens() {
		class := tokenClasses[token.Type]
		for i, part := range strings.Split(token.Value, "\n") {
			if i > 0 {
				lines = append(lines, []span{})
			}
			line := &lines[len(lines)-1]
			if last := len(*line) - 1; last >= 0 && (*line)[last][0] == class && len((*line)[last][1]) < 1<<10 {
				(*line)[last][1] += part
			} else if part != "" {
				*line = append(*line, span{class, part})
			}
		}
	}
	return lines
}
