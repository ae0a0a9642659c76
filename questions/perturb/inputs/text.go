package inputs

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

var (
	// piece matches one of the adjacent literals that make up a string, or a comment between them.
	piece = regexp.MustCompile(`(?s)#[^\n]*|"""((?:\\.|[^\\])*?)"""|'''((?:\\.|[^\\])*?)'''|"((?:\\.|[^\\"])*)"|'((?:\\.|[^\\'])*)'`)
	// token matches a URL, an escape, a placeholder, a word, a number, a run of spaces or any other character.
	token = regexp.MustCompile(`(?s)[a-z]+://[^\s"'()<>\[\]\\]*|\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^}]*\}|[0-7]{1,3}|.)|%[a-zA-Z]\b|\pL+|[0-9]+| +|.`)
	// harmless matches text that can go between any kind of quotes.
	harmless = regexp.MustCompile(`^[ !#-&(-\[\]-~]{1,40}$`)
)

// text edits a string where it is written, so that it keeps its quotes, its escapes and its layout.
func (e *editor) text(site *Site) string {
	literal := site.Module.Source(site.Node)
	var bodies [][2]int
	for _, found := range piece.FindAllStringSubmatchIndex(literal, -1) {
		for at := 2; at < len(found); at += 2 {
			if found[at] >= 0 {
				bodies = append(bodies, [2]int{found[at], found[at+1]})
			}
		}
	}
	body := pick(e.rng, bodies)
	quote := literal[body[1] : body[1]+1]
	text := e.rewrite(literal[body[0]:body[1]], e.donorTexts(site, literal[:body[0]]), func(text string) bool {
		// A quote that comes to stand at an end, or beside its like, could close the literal.
		closes := strings.HasSuffix(text, quote) && !strings.HasSuffix(text, `\`+quote) || strings.Contains(text, quote+quote+quote)
		return !closes && !e.guard.looksOutward(text)
	})
	if text == "" {
		return ""
	}
	return literal[:body[0]] + text + literal[body[1]:]
}

// document edits a data file as a string is edited.
func (e *editor) document(site *Site) string {
	return e.rewrite(site.Module.Text, nil, func(string) bool { return true })
}

// rewrite returns another text of the same form that fits, or "".
func (e *editor) rewrite(old string, donors []string, fits func(string) bool) string {
	longer := []func([]string) []string{e.repeatPart, e.repeatPart, e.repeatPart, e.repeatWhole, e.addHint, e.changeNumber}
	others := []func([]string) []string{e.changeNumber, e.changeNumber, e.changeWord, e.changeWord, e.swapParts, e.dropPart, e.useHint}
	if len(donors) > 0 {
		splice := func(tokens []string) []string { return e.splice(tokens, token.FindAllString(pick(e.rng, donors), -1)) }
		longer = append(longer, splice, splice, splice, splice)
	}
	changes := map[Lean][]func([]string) []string{
		Any:    slices.Concat(longer, others),
		Grow:   slices.Concat(longer, longer, others),
		Shrink: append(others, e.dropPart, e.dropPart, e.keepPart, e.keepPart, e.keepPart, e.keepPart),
	}[e.lean]
	tokens := token.FindAllString(old, -1)
	for range 8 {
		if text := strings.Join(pick(e.rng, changes)(slices.Clone(tokens)), ""); text != "" && text != old && fits(text) && keepsPlaces(old, text) {
			return text
		}
	}
	return ""
}

// keepsPlaces reports whether each URL and path in an edited text is one of the original's.
func keepsPlaces(original, edited string) bool {
	if route.MatchString(original) && route.MatchString(edited) {
		return true
	}
	places := embedded.FindAllString(original, -1)
	return !slices.ContainsFunc(embedded.FindAllString(edited, -1), func(place string) bool { return !slices.Contains(places, place) })
}

// donorTexts returns other tests' strings as they would be written after a literal's opening.
func (e *editor) donorTexts(site *Site, opening string) (texts []string) {
	quote, triple := opening[len(opening)-1:], strings.HasSuffix(opening, `"""`) || strings.HasSuffix(opening, "'''")
	prefix := strings.TrimRight(opening, quote)
	raw := strings.ContainsAny(prefix[max(len(prefix)-2, 0):], "rR")
	escapes := []string{`\\`, `\\`, `\'`, `\'`}
	if triple {
		escapes = append(escapes, `\n`, "\n")
	} else {
		escapes = append(escapes, quote, `\`+quote)
	}
	requote := strings.NewReplacer(escapes...)
	for _, donor := range e.donors.of(site.Module, site.Node) {
		if donor.Attr("kind") != site.Node.Attr("kind") {
			continue
		}
		if text := requote.Replace(replica.StringOf(donor)); text != "" && (!raw || !strings.Contains(text, `\`)) {
			texts = append(texts, text)
		}
	}
	return texts
}

// splice joins the text with another, or with a part of that.
func (e *editor) splice(tokens, other []string) []string {
	parts, separator := e.parts(tokens)
	switch roll := e.rng.IntN(4); {
	case roll == 0:
		return slices.Concat(other, []string{pick(e.rng, []string{" ", separator, separator + separator})}, tokens)
	case roll == 1 || parts == nil:
		return slices.Concat(tokens, []string{pick(e.rng, []string{" ", separator, separator + separator})}, other)
	}
	from, at := cut(other, separator), e.rng.IntN(len(parts))
	return joined(slices.Insert(parts, at+e.rng.IntN(2), pick(e.rng, from)), separator)
}

func isDigits(token string) bool { return token[0] >= '0' && token[0] <= '9' }
func isWord(token string) bool   { return unicode.IsLetter([]rune(token)[0]) }

// choose returns the position of one of the tokens that match, or -1.
func (e *editor) choose(tokens []string, match func(string) bool) int {
	var found []int
	for i, token := range tokens {
		if match(token) {
			found = append(found, i)
		}
	}
	if found == nil {
		return -1
	}
	return pick(e.rng, found)
}

// changeNumber keeps the width of a number that has leading zeros or is long.
func (e *editor) changeNumber(tokens []string) []string {
	at := e.choose(tokens, isDigits)
	if at < 0 {
		return nil
	}
	digits := []byte(tokens[at])
	if old, _ := strconv.Atoi(tokens[at]); len(digits) < 4 && (digits[0] != '0' || old == 0 && len(digits) == 1) {
		tokens[at] = strconv.Itoa(max(0, int(e.nextTo(float64(old), 1))))
		return tokens
	}
	digits[len(digits)-1-e.rng.IntN(len(digits)-1)] = byte('0' + e.rng.IntN(10))
	tokens[at] = string(digits)
	return tokens
}

// changeWord changes one letter, the length or the case of a word, or takes another word of the text.
func (e *editor) changeWord(tokens []string) []string {
	at := e.choose(tokens, isWord)
	if at < 0 {
		return nil
	}
	word := []rune(tokens[at])
	i, letter := e.rng.IntN(len(word)), rune('a'+e.rng.IntN(26))
	if strings.Trim(strings.ToLower(tokens[at]), "abcdef") == "" {
		letter = rune('a' + e.rng.IntN(6)) // It may be hexadecimal.
	}
	if unicode.IsUpper(word[i]) {
		letter = unicode.ToUpper(letter)
	}
	switch e.rng.IntN(6) {
	case 0:
		word[i] = letter
	case 1, 2:
		word = append(word, letter)
	case 3, 4:
		word = []rune(tokens[e.choose(tokens, isWord)])
	default:
		word = []rune(pick(e.rng, []func(string) string{strings.ToUpper, strings.ToLower})(tokens[at]))
	}
	tokens[at] = string(word)
	return tokens
}

// parts cuts the text at one of the separators in it.
func (e *editor) parts(tokens []string) (parts [][]string, separator string) {
	at := e.choose(tokens, func(token string) bool { return token == "\n" || token == `\n` })
	if at < 0 || e.rng.IntN(4) == 0 {
		at = e.choose(tokens, func(token string) bool { return strings.Contains(" ,;:|&+-*/._", token) })
	}
	if at < 0 {
		return nil, ""
	}
	parts, separator = cut(tokens, tokens[at]), tokens[at]
	if separator != "\n" {
		return parts, separator
	}
	// A line that is indented deeper than a chosen one belongs to the line above it.
	var blocks [][]string
	depth, open := indentOf(pick(e.rng, parts)), false
	for _, line := range parts {
		if open && indentOf(line) > depth {
			blocks[len(blocks)-1] = slices.Concat(blocks[len(blocks)-1], []string{separator}, line)
		} else {
			blocks, open = append(blocks, line), indentOf(line) == depth && len(line) > 0
		}
	}
	return blocks, separator
}

func indentOf(line []string) int {
	if len(line) == 0 || line[0][0] != ' ' {
		return 0
	}
	return len(line[0])
}

func cut(tokens []string, separator string) (parts [][]string) {
	for at := slices.Index(tokens, separator); at >= 0; at = slices.Index(tokens, separator) {
		parts, tokens = append(parts, tokens[:at]), tokens[at+1:]
	}
	return append(parts, tokens)
}

func joined(parts [][]string, separator string) (tokens []string) {
	for i, part := range parts {
		if i > 0 {
			tokens = append(tokens, separator)
		}
		tokens = append(tokens, part...)
	}
	return tokens
}

// repeatPart adds a line, an item or a word like one that is there.
func (e *editor) repeatPart(tokens []string) []string {
	parts, separator := e.parts(tokens)
	if parts == nil {
		return e.changeWord(tokens)
	}
	// The first and the last part often hold what opens and closes the whole.
	at := e.rng.IntN(len(parts))
	if len(parts) > 2 && e.rng.IntN(3) > 0 {
		at = 1 + e.rng.IntN(len(parts)-2)
	}
	if strings.TrimSpace(strings.Join(parts[at], "")) == "" {
		return nil
	}
	return joined(slices.Insert(parts, at+e.rng.IntN(2), e.similar(parts[at])), separator)
}

func (e *editor) similar(tokens []string) []string {
	// Of a block of lines, the first names it.
	head := cut(tokens, "\n")[0]
	if changed := pick(e.rng, []func([]string) []string{e.changeNumber, e.changeNumber, e.changeWord})(slices.Clone(head)); changed != nil {
		return slices.Concat(changed, tokens[len(head):])
	}
	return tokens
}

func (e *editor) repeatWhole(tokens []string) []string {
	_, separator := e.parts(tokens)
	return slices.Concat(e.similar(tokens), []string{pick(e.rng, []string{separator, " ", ""})}, tokens)
}

func (e *editor) swapParts(tokens []string) []string {
	parts, separator := e.parts(tokens)
	if parts != nil {
		a, b := e.rng.IntN(len(parts)), e.rng.IntN(len(parts))
		parts[a], parts[b] = parts[b], parts[a]
	}
	return joined(parts, separator)
}

func (e *editor) dropPart(tokens []string) []string {
	parts, separator := e.parts(tokens)
	if parts == nil {
		return nil
	}
	at := e.rng.IntN(len(parts))
	return joined(slices.Delete(parts, at, at+1), separator)
}

// keepPart leaves a stretch of the text: one word at the least.
func (e *editor) keepPart(tokens []string) []string {
	at := e.choose(tokens, isWord)
	if at < 0 {
		return tokens[:len(tokens)/2]
	}
	return pick(e.rng, [][]string{tokens[at : at+1], tokens[:at+1], tokens[at:]})
}

// hint returns a string that a traced branch compared with, or "".
func (e *editor) hint() string {
	if len(e.hints.Strings) > 0 {
		if hint := pick(e.rng, e.hints.Strings); harmless.MatchString(hint) {
			return hint
		}
	}
	return ""
}

func (e *editor) addHint(tokens []string) []string {
	return slices.Insert(tokens, e.rng.IntN(len(tokens)+1), e.hint())
}

// useHint puts such a string in the place of another that the text has, or of a word, or of a short text.
func (e *editor) useHint(tokens []string) []string {
	hint := e.hint()
	at := e.choose(tokens, func(token string) bool { return token != hint && slices.Contains(e.hints.Strings, token) })
	if at < 0 {
		at = e.choose(tokens, isWord)
	}
	if hint == "" || at < 0 || len(tokens) <= 3 && e.rng.IntN(2) == 0 {
		return []string{hint}
	}
	tokens[at] = hint
	return tokens
}
