// Command dist builds fluxtrace's release files: an archive and a wheel for each platform, and their
// checksums. Run it from the root of the checkout, as `make dist` does.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
)

const program = "./cmd/fluxtrace"

// wheelPlatforms gives the wheel tags of each platform. A static binary needs nothing of the C library,
// and Go 1.26 needs macOS 12.
var wheelPlatforms = map[string][]string{
	"linux/amd64":  {"manylinux2014_x86_64", "manylinux_2_17_x86_64", "musllinux_1_1_x86_64"},
	"linux/arm64":  {"manylinux2014_aarch64", "manylinux_2_17_aarch64", "musllinux_1_1_aarch64"},
	"darwin/amd64": {"macosx_12_0_x86_64"},
	"darwin/arm64": {"macosx_12_0_arm64"},
}

// release is what is packed for one platform.
type release struct {
	version, platform       string
	binary, readme, notices []byte
}

func main() {
	version := flag.String("version", collector.Version(), "such as 1.2.3 or 1.2.3-rc1")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64", "those to build for")
	dir := flag.String("o", "dist", "the folder to write to")
	flag.Parse()
	if err := run(strings.TrimPrefix(*version, "v"), strings.Split(*platforms, ","), *dir); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(version string, platforms []string, dir string) error {
	if _, err := pythonVersion(version); err != nil {
		return err
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return fmt.Errorf("%w: run this from the root of the checkout", err)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		r := release{version: version, platform: platform, readme: readme}
		if err := r.build(); err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		for _, pack := range []func() (string, []byte, error){r.archive, r.wheel} {
			name, data, err := pack()
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, name), data, 0o644)
			}
			if err != nil {
				return err
			}
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
			fmt.Println(filepath.Join(dir, name))
		}
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums, 0o644)
}

// pythonVersion spells a version as a wheel's name must.
func pythonVersion(version string) (string, error) {
	parts := regexp.MustCompile(`^(\d+\.\d+\.\d+)(?:-(dev|a|b|rc)\.?(\d*))?$`).FindStringSubmatch(version)
	if parts == nil {
		return "", fmt.Errorf("the version %q is not of the form 1.2.3 or 1.2.3-rc1", version)
	}
	number, stage, serial := parts[1], parts[2], parts[3]
	if stage != "" && serial == "" {
		serial = "0"
	}
	return number + strings.Replace(stage, "dev", ".dev", 1) + serial, nil
}

func (r *release) build() error {
	if wheelPlatforms[r.platform] == nil {
		return errors.New("the platforms are linux and darwin, each with /amd64 or /arm64")
	}
	scratch, err := os.MkdirTemp("", "dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "fluxtrace")
	link := "-s -w -X github.com/fluxtrace/fluxtrace/collector.release=" + r.version
	if _, err := r.goTool("build", "-trimpath", "-ldflags", link, "-o", binary, program); err != nil {
		return err
	}
	if r.binary, err = os.ReadFile(binary); err != nil {
		return err
	}
	return r.gatherNotices()
}

// gatherNotices joins the licences of the modules in the binary, which ask to be passed on with it.
func (r *release) gatherNotices() error {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{else}}Go {{.Root}}{{end}}`
	listed, err := r.goTool("list", "-deps", "-f", format, program)
	if err != nil {
		return err
	}
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(listed))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			name := strings.ToUpper(strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name())))
			if entry.IsDir() || !slices.Contains([]string{"LICENSE", "LICENCE", "COPYING", "NOTICE"}, name) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return err
			}
			r.notices = fmt.Appendf(r.notices, "==== %s: %s\n\n%s\n", module, entry.Name(), text)
		}
	}
	return nil
}

func (r *release) goTool(args ...string) (string, error) {
	system, processor, _ := strings.Cut(r.platform, "/")
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor), os.Stderr
	printed, err := cmd.Output()
	return string(printed), err
}
