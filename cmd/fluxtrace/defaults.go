package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// A pyproject.toml comes with a clone, so it may set only the flags listed here. None of them passes on the
// caller's variables, names a server or a file to write, spends money, or weakens a gold answer.
var (
	sharedDefaults = []string{"python", "no-tty", "mode", "timeout", "max-events", "max-value", "jobs"}
	ownDefaults    = map[string][]string{
		"trace":   {"func", "file", "watch"},
		"harvest": {"func", "file", "exclude", "since", "category", "difficulty", "questions", "seed", "name"},
		"perturb": {"seed", "variants"},
		"verify":  {"seed"},
		"show":    {"format", "by", "whole", "outcomes"},
		"score":   {"misses"},
		"export":  {"format"},
		"bench":   {"rounds"},
	}
	// The flags of a group say one thing together, so one on the command line sets aside the defaults of all.
	defaultGroups = [][]string{{"func", "file"}, {"format", "by", "outcomes"}}
)

// addDefaults makes every command take defaults from the repository's pyproject.toml.
func addDefaults(root *cobra.Command) {
	off := root.PersistentFlags().Bool("no-config", false, "ignore [tool.fluxtrace] in pyproject.toml")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if *off || cmd.RunE == nil || cmd.Parent() != root { // Help and completion work whatever the file says.
			return nil
		}
		path := filepath.Join(repoOf(cmd), "pyproject.toml")
		applied, err := applyDefaults(cmd, path)
		if err != nil {
			return fmt.Errorf("%s: %w; mend that, or pass --no-config", path, err)
		}
		body := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error { return withOrigin(body(cmd, args), applied, path) }
		return nil
	}
}

// withOrigin adds to an error that the settings which it mentions came from the file at path.
func withOrigin(err error, applied map[string]any, path string) error {
	if err == nil {
		return nil
	}
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(applied)) {
		if mentions(err.Error(), name, applied[name]) {
			value, _ := suite.Marshal(applied[name]) // A flag took it, so it is a plain value or a list of them.
			settings = append(settings, fmt.Sprintf("%s = %s", name, value))
		}
	}
	if len(settings) == 0 {
		return err
	}
	return fmt.Errorf("%w; %s sets %s: change that there, or pass --no-config", err, path, strings.Join(settings, ", "))
}

// mentions reports whether a message has a setting's flag, or one of its strings, as a word.
func mentions(message, name string, value any) bool {
	words := []string{"--" + name}
	if name == flagNamed("n") {
		words = append(words, "-n")
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if text, ok := item.(string); ok {
			words = append(words, cmp.Or(text, `""`), strconv.Quote(text))
		}
	}
	return slices.ContainsFunc(words, func(word string) bool {
		found, _ := regexp.MatchString(`(?i)(^|[^\w-])`+regexp.QuoteMeta(word)+`($|[^\w-])`, message)
		return found
	})
}

// repoOf returns the one repository that a command is about, or else the working directory.
func repoOf(cmd *cobra.Command) string {
	if repo, err := cmd.Flags().GetString("repo"); err == nil && repo != "" {
		return repo
	}
	return "."
}

// settable returns a command's flag if pyproject.toml may set it.
func settable(cmd *cobra.Command, name string) *pflag.Flag {
	flag := cmd.Flags().Lookup(name)
	switch {
	case flag == nil:
		return nil
	case slices.Contains(ownDefaults[cmd.Name()], name):
		return flag
	// The shared flags are about running tests. A benchmark remembers its own interpreters.
	case !slices.Contains(sharedDefaults, name), cmd.Flags().Lookup("no-tty") == nil, name == "python" && flag.Value.Type() != "string":
		return nil
	}
	return flag
}

// applyDefaults sets the flags that the file gives values to, and returns those values.
func applyDefaults(cmd *cobra.Command, path string) (map[string]any, error) {
	table, err := readDefaults(path)
	if err != nil {
		return nil, err
	}
	values, own := map[string]any{}, map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		takers, settings, into, where := cmd.Root().Commands(), map[string]any{key: table[key]}, values, "tool.fluxtrace"
		if inner, isTable := table[key].(map[string]any); isTable {
			at := slices.IndexFunc(takers, func(other *cobra.Command) bool { return other.Name() == key })
			if at < 0 {
				return nil, fmt.Errorf("[tool.fluxtrace.%s] is named after no command", key)
			}
			takers, settings, into, where = takers[at:at+1], inner, own, where+"."+key
		}
		for _, given := range slices.Sorted(maps.Keys(settings)) {
			name := flagNamed(given)
			if err := checkKey(takers, name); err != nil {
				return nil, fmt.Errorf("%s.%s %w", where, given, err)
			}
			if slices.Contains(takers, cmd) {
				into[name] = settings[given]
			}
		}
	}
	maps.Copy(values, own)
	applied := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if flag := settable(cmd, name); flag != nil && !overridden(cmd, name) {
			if err := setDefault(flag, values[name], filepath.Dir(path)); err != nil {
				return nil, fmt.Errorf("%s = %v in [tool.fluxtrace]: %w", name, values[name], err)
			}
			applied[name] = values[name]
		}
	}
	return applied, nil
}

func readDefaults(path string) (map[string]any, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil // The command itself reports a repository that is not there.
	}
	text, err := suite.ReadText(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil || !bytes.Contains(bytes.ToLower(text), []byte("fluxtrace")) {
		return nil, err
	}
	var file struct {
		Tool struct{ Fluxtrace map[string]any }
	}
	err = toml.Unmarshal(text, &file)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return file.Tool.Fluxtrace, err
}

func flagNamed(key string) string {
	if key == "n" {
		return "questions"
	}
	return strings.ReplaceAll(strings.ToLower(key), "_", "-")
}

// checkKey says why a key is of no use to any of some commands.
func checkKey(commands []*cobra.Command, name string) error {
	var known []string
	isFlag := false
	for _, cmd := range commands {
		if settable(cmd, name) != nil {
			return nil
		}
		isFlag = isFlag || cmd.Flags().Lookup(name) != nil
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if settable(cmd, flag.Name) != nil {
				known = append(known, flag.Name)
			}
		})
	}
	switch {
	case isFlag:
		return fmt.Errorf("cannot be set by a repository: give --%s on the command line", name)
	case len(known) == 0:
		return errors.New("is unknown: the command takes no defaults")
	}
	slices.Sort(known)
	return fmt.Errorf("is unknown: the keys are %s", strings.Join(slices.Compact(known), ", "))
}

func overridden(cmd *cobra.Command, name string) bool {
	for _, group := range defaultGroups {
		if slices.Contains(group, name) {
			return slices.ContainsFunc(group, cmd.Flags().Changed)
		}
	}
	return cmd.Flags().Changed(name)
}

// setDefault leaves the flag marked as not given.
func setDefault(flag *pflag.Flag, value any, repo string) error {
	items, isList := value.([]any)
	if _, repeats := flag.Value.(pflag.SliceValue); isList && !repeats {
		return errors.New("it takes one value, not a list")
	} else if !isList {
		items = []any{value}
	}
	for _, item := range items {
		text := fmt.Sprint(item)
		switch item.(type) {
		case string, bool:
		case int64, float64:
			if flag.Value.Type() == "duration" {
				text += "s"
			}
		default:
			return errors.New("it takes a string, a number or a boolean")
		}
		if flag.Name == "python" && !filepath.IsAbs(text) {
			if _, err := os.Stat(filepath.Join(repo, text)); err == nil || strings.Contains(text, "/") {
				text = repo + "/" + text
			}
		}
		err := flag.Value.Set(text)
		if number, ok := errors.AsType[*strconv.NumError](err); ok {
			return fmt.Errorf("%q is not of type %s", number.Num, flag.Value.Type())
		} else if err != nil {
			return err
		}
	}
	return nil
}
