package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "write docs/commands.md again")

const refreshReference = "go test ./cmd/fluxtrace -run Reference -update"

func TestReferenceMatchesTheCode(t *testing.T) {
	const path = "../../docs/commands.md"
	want := reference(newRoot())
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, want, string(got), "run: %s", refreshReference)
}

func reference(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, `# Commands

<!-- Generated from the commands' help by: %s -->

The exit status is 0 when done, 1 when failed or refused, and 2 for wrong usage. Progress and messages go to stderr.
[Defaults and completion](configuration.md) has `+"`[tool.fluxtrace]`, `--no-config` and `fluxtrace completion`"+`.

| Command | Does |
|---|---|
`, refreshReference)
	for _, cmd := range root.Commands() {
		fmt.Fprintf(&page, "| [`%[1]s`](#%[1]s) | %s |\n", cmd.Name(), cmd.Short)
	}
	for _, cmd := range root.Commands() {
		fmt.Fprintf(&page, "\n## %s\n\n```text\nfluxtrace %s\n\n%s\n```\n\n| Flag | Meaning |\n|---|---|\n", cmd.Name(), cmd.Use, cmp.Or(cmd.Long, cmd.Short))
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { page.WriteString(flagRow(flag)) })
		fmt.Fprintf(&page, "\n```sh\n%s\n```\n", strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"))
	}
	return page.String()
}

func flagRow(flag *pflag.Flag) string {
	placeholder, meaning := pflag.UnquoteUsage(flag)
	name := strings.TrimSpace("--" + flag.Name + " " + placeholder)
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	meaning = strings.NewReplacer("<", `\<`, "*", `\*`, "\n", " ").Replace(meaning)
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		meaning += " (default: `" + flag.DefValue + "`)"
	}
	escape := strings.NewReplacer("|", `\|`).Replace
	return "| `" + escape(name) + "` | " + escape(meaning) + " |\n"
}

func TestEveryCommandHasAnExampleAndEveryFlagHasHelp(t *testing.T) {
	root, longFlag := newRoot(), regexp.MustCompile(` --([a-z][a-z-]*)`)
	notOurs := regexp.MustCompile(`'[^']*'|"[^"]*"| (--|&&|\|) .*`)
	for _, cmd := range root.Commands() {
		assert.NotEmpty(t, cmd.Short, cmd.Name())
		assert.Contains(t, cmd.Example, cmd.CommandPath())
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { assert.NotEmpty(t, flag.Usage, "%s --%s", cmd.Name(), flag.Name) })
		for line := range strings.Lines(cmd.Example) {
			_, args, _ := strings.Cut(line, cmd.CommandPath())
			args = notOurs.ReplaceAllString(args, "")
			for _, match := range longFlag.FindAllStringSubmatch(args, -1) {
				assert.NotNil(t, cmd.Flag(match[1]), "an example of %s has the unknown flag --%s", cmd.Name(), match[1])
			}
		}
	}
}

func TestEveryDefaultIsAFlag(t *testing.T) {
	root := newRoot()
	for _, name := range sharedDefaults {
		assert.NoError(t, checkKey(root.Commands(), name))
	}
	for command, names := range ownDefaults {
		cmd, _, err := root.Find([]string{command})
		require.NoError(t, err)
		for _, name := range names {
			assert.NotNil(t, cmd.Flag(name), "%s --%s", command, name)
		}
	}
}
