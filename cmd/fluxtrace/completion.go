package main

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/bench"
	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/export"
	"github.com/fluxtrace/fluxtrace/questions/score"
)

// patience is how long a completion reads before it offers what it has.
const patience = time.Second

// offer lists the candidates for a word. It only reads files: pressing Tab must never run a repository's code.
type offer func(cmd *cobra.Command, args []string) []string

// addCompletions teaches the shells the values of flags and arguments. It costs nothing until Tab is pressed.
func addCompletions(root *cobra.Command) {
	offers := map[string]offer{ // by "flag", or by "command flag"
		"mode":          fixed(string(collector.Flow), string(collector.Step)),
		"by":            fixed("event", "invocation"),
		"at":            fixed(questions.AtEntry, questions.AtExit, questions.AtBefore, questions.AtAfter),
		"combine":       fixed(questions.Union, questions.Intersection),
		"unit":          fixed(questions.UnitLine, questions.UnitStatement),
		"difficulty":    fixed(questions.Levels...),
		"rules":         fixed(string(score.Strict), string(score.SWEFlux)),
		"sides":         fixed(bench.Sides...),
		"category":      func(*cobra.Command, []string) []string { return questions.Categories() },
		"env":           variableNames,
		"ask":           rowNames,
		"export format": exportFormats,
		"func":          functionNames, "funcs": functionNames, "within": functionNames,
		"show func": namesInTrace("func"), "view func": namesInTrace("func"), "test": namesInTrace("test"), "var": namesInTrace("var"),
	}
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			candidates := offers[cmd.Name()+" "+flag.Name]
			if candidates == nil {
				candidates = offers[flag.Name]
			}
			// Registering fails for a flag whose command has given it a completion, which then stands.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, flagCompletion(flag, candidates))
		})
		if strings.Contains(cmd.Use, "TEST...") {
			cmd.ValidArgsFunction = completeTests
		}
	}
}

func flagCompletion(flag *pflag.Flag, candidates offer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		placeholder, _ := pflag.UnquoteUsage(flag)
		switch {
		case candidates != nil:
			done := typed[:strings.LastIndex(typed, ",")+1] // the finished items of a list
			return startingWith(typed, done, candidates(cmd, args)), cobra.ShellCompDirectiveNoFileComp
		case flag.Name == "repo" || placeholder == "DIR":
			return nil, cobra.ShellCompDirectiveFilterDirs
		case slices.Contains([]string{"int", "duration", "N", "K", "LINE"}, placeholder) || strings.HasPrefix(placeholder, "EXPR"):
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return nil, cobra.ShellCompDirectiveDefault
	}
}

func startingWith(typed, prefix string, candidates []string) (chosen []string) {
	for _, candidate := range candidates {
		word, _, _ := strings.Cut(candidate, "\t")
		if strings.HasPrefix(prefix+word, typed) && render.Printable(word) == word {
			chosen = append(chosen, prefix+candidate)
		}
	}
	return chosen
}

func fixed(words ...string) offer { return func(*cobra.Command, []string) []string { return words } }

func variableNames(*cobra.Command, []string) (names []string) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	return names
}

func rowNames(*cobra.Command, []string) (names []string) {
	for _, row := range questions.Catalogue() {
		names = append(names, cobra.CompletionWithDesc(row.Name, row.Summary))
	}
	return names
}

func exportFormats(*cobra.Command, []string) (names []string) {
	for _, format := range export.Formats() {
		names = append(names, format.Name)
	}
	return names
}

// functionNames offers each function of the repository with and without its class, both being suffixes of its name.
func functionNames(cmd *cobra.Command, _ []string) []string {
	root, _ := filepath.Abs(repoOf(cmd))
	files, _ := source.NewIndex(root, "", "", "").List([]string{"."}, true)
	names, start := map[string]bool{}, time.Now()
	for _, file := range files {
		for _, path := range definitions(filepath.Join(root, file)) {
			names[strings.Join(path, ".")], names[path[len(path)-1]] = true, true
		}
		if time.Since(start) > patience {
			break
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// completeTests leaves files to the shell, and offers the tests of a file once that is typed.
func completeTests(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	file, _, _ := strings.Cut(typed, ":")
	var ids []string
	for _, place := range []string{filepath.Join(repoOf(cmd), file), file} {
		for _, path := range definitions(place) {
			if strings.HasPrefix(path[len(path)-1], "test") {
				ids = append(ids, file+"::"+strings.Join(path, "::"))
			}
		}
		if ids != nil {
			return startingWith(typed, "", ids), cobra.ShellCompDirectiveNoFileComp
		}
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// definitions guesses a file's functions and methods, each with its classes, from indentation alone.
func definitions(path string) (found [][]string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || filepath.Ext(path) != ".py" {
		return nil
	}
	text, _ := os.ReadFile(path)
	var indents []int
	var names []string
	inFunction := -1 // the indentation of the def that is open
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		match := definitionLine.FindStringSubmatch(line)
		if match == nil || inFunction >= 0 && len(match[1]) > inFunction {
			continue
		}
		depth, _ := slices.BinarySearch(indents, len(match[1]))
		indents, names, inFunction = append(indents[:depth], len(match[1])), append(names[:depth], match[3]), -1
		if match[2] == "def" {
			found, inFunction = append(found, slices.Clone(names)), len(match[1])
		}
	}
	return found
}

var definitionLine = regexp.MustCompile(`^([ \t]*)(?:async +)?(def|class) +([^\s(:\[]+)`)

func namesInTrace(kind string) offer {
	return func(_ *cobra.Command, args []string) []string {
		if len(args) == 0 {
			return nil
		}
		reader, err := trace.Open(args[0])
		if err != nil {
			return nil
		}
		defer reader.Close()
		names, start := map[string]map[string]bool{"func": {}, "test": {}, "var": {}}, time.Now()
		for record := range reader.Records() {
			switch record := record.(type) {
			case *trace.Func:
				names["func"][record.Name], names["func"][record.CodeName] = true, true
			case *trace.Test:
				names["test"][record.ID] = true
			case *trace.Event:
				for _, local := range record.Locals {
					names["var"][local.Name] = true
				}
			}
			if time.Since(start) > patience {
				break
			}
		}
		return slices.Sorted(maps.Keys(names[kind]))
	}
}
