package replica

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// ConfigFile holds a replica's pytest options. It also keeps pytest from looking for options and
// conftest files in the folders above.
const ConfigFile = "pytest.ini"

// configFiles are where pytest looks for its options, in its order, with the section that holds them.
var configFiles = []struct{ name, section string }{
	{"pytest.toml", "pytest"}, {".pytest.toml", "pytest"}, {"pytest.ini", "pytest"}, {".pytest.ini", "pytest"},
	{"pyproject.toml", "tool.pytest.ini_options"}, {"pyproject.toml", "tool.pytest"}, {"tox.ini", "pytest"}, {"setup.cfg", "tool:pytest"},
}

var importMode = regexp.MustCompile(`'?--import-mode'?[= \n]\s*'?\w+'?`)

// Config returns the text of the replica's ConfigFile.
func (r *Replica) Config() string { return r.config }

// readConfig takes over the options that hold for the tests in a folder.
func (r *Replica) readConfig(folder string) error {
	options, at, err := r.findOptions(folder)
	if err != nil {
		return err
	}
	for _, entry := range strings.Fields(options["pythonpath"]) {
		r.addImportPath(path.Join(at, entry))
	}
	r.config = "[pytest]\n"
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if name != "pythonpath" && name != "testpaths" { // They name folders of the repository.
			value := strings.TrimSpace(importMode.ReplaceAllString(options[name], ""))
			r.config += name + " = " + strings.ReplaceAll(value, "\n", "\n    ") + "\n"
		}
	}
	return nil
}

func (r *Replica) findOptions(folder string) (options map[string]string, at string, err error) {
	for _, at := range ancestors(path.Join(folder, "_")) {
		for _, file := range configFiles {
			data, err := os.ReadFile(filepath.Join(r.Home, at, file.name))
			if err != nil {
				continue
			}
			text := strings.TrimPrefix(string(data), "\ufeff")
			if path.Ext(file.name) != ".toml" {
				options = iniSection(text, file.section)
			} else if options, err = tomlSection(text, file.section); err != nil {
				return nil, "", fmt.Errorf("%s: %w", path.Join(at, file.name), err)
			}
			if options != nil || strings.Contains(file.name, "pytest.") {
				return options, at, nil
			}
		}
	}
	return nil, ".", nil
}

// iniSection reads a section as pytest does: an indented line goes on with the value above it.
func iniSection(text, section string) (options map[string]string) {
	inside, name := false, ""
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case line[0] == '[':
			if inside = strings.HasPrefix(line, "["+section+"]"); inside {
				options = map[string]string{}
			}
		case !inside:
		case line[0] == ' ' || line[0] == '\t':
			options[name] += "\n" + trimmed
		case strings.ContainsAny(trimmed, "=:"):
			at := strings.IndexAny(trimmed, "=:")
			name = strings.TrimSpace(trimmed[:at])
			options[name] = strings.TrimSpace(trimmed[at+1:])
		}
	}
	return options
}

// tomlSection returns a table's values as an ini file has them.
func tomlSection(text, section string) (map[string]string, error) {
	var table map[string]any
	if err := toml.Unmarshal([]byte(text), &table); err != nil {
		return nil, err
	}
	for key := range strings.SplitSeq(section, ".") {
		if table, _ = table[key].(map[string]any); table == nil {
			return nil, nil
		}
	}
	options := map[string]string{}
	for name, value := range table {
		items, isList := value.([]any)
		if !isList {
			options[name] = fmt.Sprint(value)
		}
		for _, item := range items {
			word := fmt.Sprint(item)
			if name == "addopts" { // An ini file's are split as by a shell.
				word = "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
			}
			options[name] += word + "\n"
		}
	}
	return options, nil
}
