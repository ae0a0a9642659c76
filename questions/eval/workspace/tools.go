package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits of one tool result.
const (
	maxResultBytes = 40_000
	maxReadLines   = 400
	maxMatches     = 100
	maxMatchWidth  = 300
)

// Tool describes a read-only tool to a model. Properties and Required are those of a JSON schema.
type Tool struct {
	Name, Description string
	Properties        map[string]any
	Required          []string

	run func(*Workspace, arguments) (string, error)
}

type arguments struct {
	Path      string      `json:"path"`
	Pattern   string      `json:"pattern"`
	StartLine json.Number `json:"start_line"`
	EndLine   json.Number `json:"end_line"`
}

// Tools lists what [Workspace.Call] can do.
func Tools() []Tool {
	property := func(kind, description string) any { return map[string]string{"type": kind, "description": description} }
	scope := property("string", "A file or folder, relative to the repository's root. Default: the root.")
	return []Tool{{
		Name: "get_repo_map", run: (*Workspace).outline,
		Description: "Outline the Python files under a path: their classes and functions, with line numbers.",
		Properties:  map[string]any{"path": scope},
	}, {
		Name: "list_dir", run: (*Workspace).list,
		Description: "List a folder. The names of folders end in a slash.",
		Properties:  map[string]any{"path": scope},
	}, {
		Name: "read_file", run: (*Workspace).read, Required: []string{"path"},
		Description: fmt.Sprintf("Read up to %d numbered lines of a file.", maxReadLines),
		Properties: map[string]any{
			"path":       property("string", "The file, relative to the repository's root."),
			"start_line": property("integer", "The first line, from 1."),
			"end_line":   property("integer", "The last line."),
		},
	}, {
		Name: "search", run: (*Workspace).search, Required: []string{"pattern"},
		Description: fmt.Sprintf("Find up to %d lines that match a regular expression.", maxMatches),
		Properties:  map[string]any{"pattern": property("string", "In RE2 syntax."), "path": scope},
	}}
}

// Call runs a tool on arguments in JSON. Its error is for the model, and tells nothing of files that
// the model may not see.
func (w *Workspace) Call(name, argumentsJSON string) (string, error) {
	var args arguments
	if err := json.Unmarshal([]byte(cmp.Or(argumentsJSON, "{}")), &args); err != nil {
		return "", errors.New("the arguments must be a JSON object that fits the tool's schema")
	}
	args.Path = path.Clean(strings.TrimLeft(args.Path, "/"))
	var names []string
	for _, tool := range Tools() {
		if tool.Name == name {
			result, err := tool.run(w, args)
			return clip(result, maxResultBytes, "\n[cut here; ask for a smaller part]"), err
		}
		names = append(names, tool.Name)
	}
	return "", fmt.Errorf("no such tool; there are %s", strings.Join(names, ", "))
}

func clip(text string, most int, note string) string {
	if len(text) <= most {
		return text
	}
	for !utf8.RuneStart(text[most]) {
		most--
	}
	return text[:most] + note
}

func (w *Workspace) list(args arguments) (string, error) {
	var entries []string
	for _, name := range w.under(args.Path) {
		entry, _, isFolder := strings.Cut(strings.TrimPrefix(name, args.Path+"/"), "/")
		if name == args.Path {
			entry = name
		} else if isFolder {
			entry += "/"
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return "", errNoFile
	}
	return strings.Join(slices.Compact(entries), "\n"), nil
}

func (w *Workspace) outline(args arguments) (string, error) {
	names := slices.DeleteFunc(w.under(args.Path), func(name string) bool { return !isPython(name) })
	if len(names) == 0 {
		return "", errors.New("no Python file is there")
	}
	var text strings.Builder
	for _, name := range names {
		text.WriteString(name + "\n")
		lines, _ := w.lines(name)
		for _, block := range blocks(lines) {
			if block.defines {
				text.WriteString(numbered(block.header, lines[block.header]))
			}
		}
		if text.Len() > maxResultBytes && len(names) > 1 {
			return "Too much to outline; ask for one of these files or their folders.\n" + strings.Join(names, "\n"), nil
		}
	}
	return text.String(), nil
}

func numbered(index int, line string) string { return fmt.Sprintf("%d| %s\n", index+1, line) }

func (w *Workspace) read(args arguments) (string, error) {
	lines, err := w.lines(args.Path)
	if err != nil {
		return "", err
	}
	start, _ := args.StartLine.Float64()
	end, _ := args.EndLine.Float64()
	if end <= 0 || end > float64(len(lines)) {
		end = float64(len(lines))
	}
	if start > end {
		return "", fmt.Errorf("no such lines; the file has %d", len(lines))
	}
	first := int(max(start, 1)) - 1
	last := min(int(end), first+maxReadLines)
	var text strings.Builder
	for i := first; i < last; i++ {
		text.WriteString(numbered(i, lines[i]))
	}
	if last < len(lines) {
		fmt.Fprintf(&text, "[the file goes on to line %d]\n", len(lines))
	}
	return text.String(), nil
}

func (w *Workspace) search(args arguments) (string, error) {
	if args.Pattern == "" {
		return "", errors.New("give a pattern")
	}
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", err
	}
	names := w.under(args.Path)
	if len(names) == 0 {
		return "", errNoFile
	}
	var matches []string
	for _, name := range names {
		lines, _ := w.lines(name)
		for i, line := range lines {
			if !pattern.MatchString(line) {
				continue
			}
			if len(matches) == maxMatches {
				return strings.Join(matches, "\n") + "\n[there are more; narrow the search]", nil
			}
			matches = append(matches, fmt.Sprintf("%s:%d| %s", name, i+1, clip(line, maxMatchWidth, "...")))
		}
	}
	return cmp.Or(strings.Join(matches, "\n"), "no line matches"), nil
}
