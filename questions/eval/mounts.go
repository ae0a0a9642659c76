package eval

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
)

// systemPaths are what programs need to start and to reach a server.
var systemPaths = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives /etc/ld.so.cache
	/etc/ssl/certs /etc/ssl/openssl.cnf /etc/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs
	/etc/resolv.conf /etc/hosts /etc/nsswitch.conf /etc/passwd /etc/group /etc/localtime`)

// pythonName matches interpreters, their shared libraries and the folders of their standard library,
// without which a renamed or embedded one cannot start either.
var pythonName = regexp.MustCompile(`^(lib)?(python|pypy|graalpy|jython|micropython)([\d.]*\d[dmtw]?)?(-c)?(\.so[.\d]*|\.zip)?$`)

var fresh = []string{"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"}

// wholeSystem shows all files, read-only, but the hidden ones. Of /tmp it shows only the needed ones.
func wholeSystem(needed, hidden []string) []string {
	view := slices.Concat([]string{"--ro-bind", "/", "/"}, fresh)
	for _, path := range needed {
		if path, err := workspace.RealPath(path); err == nil && workspace.Within("/tmp", path) {
			view = append(view, "--ro-bind", path, path)
		}
	}
	return append(view, cover("/", hidden)...)
}

// bareSystem shows the system's programs and the given files, read-only, with no Python among them.
func bareSystem(programs, mounts, hidden []string) ([]string, error) {
	if at := slices.IndexFunc(programs, needsPython); at >= 0 {
		return nil, fmt.Errorf("the agent %s needs Python, with which it could run the tests: pass --allow-execution, which marks the run", programs[at])
	}
	view := slices.Clone(fresh)
	var shown []string
	for i, path := range slices.Concat(systemPaths, mounts, programs) {
		path, _ = filepath.Abs(path)
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil && i >= len(systemPaths) {
			return nil, fmt.Errorf("--agent-mount: %w", err)
		} else if err != nil {
			continue
		}
		// Each file is mounted at its real place alone, so that one cover hides it under all its names.
		if !within(shown, resolved) {
			view = slices.Concat(view, []string{"--ro-bind", resolved, resolved}, cover(resolved, slices.Concat(hidden, forbidden(resolved))))
			shown = append(shown, resolved)
		}
		if !within(shown, path) {
			view, shown = append(view, "--symlink", resolved, path), append(shown, path)
		}
	}
	return view, nil
}

func within(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return workspace.Within(folder, path) })
}

func needsPython(program string) bool {
	file, err := os.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine()
	return pythonName.MatchString(filepath.Base(program)) || strings.HasPrefix(string(line), "#!") && strings.Contains(string(line), "python")
}

// forbidden finds the Pythons and the files of answers under root.
func forbidden(root string) (paths []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		// What we cannot read, the agent cannot either.
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return nil
		}
		if name := entry.Name(); workspace.HoldsAnswers(name) || strings.Contains(name, "py") && pythonName.MatchString(name) {
			if paths = append(paths, path); entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return paths
}

// cover puts an empty file or folder over each of paths that lies under root.
func cover(root string, paths []string) (view []string) {
	var covered []string
	for _, path := range paths {
		path, err := workspace.RealPath(path)
		if err != nil || !workspace.Within(root, path) || within(covered, path) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			view = append(view, "--tmpfs", path)
		} else {
			view = append(view, "--ro-bind", os.DevNull, path)
		}
		covered = append(covered, path)
	}
	return view
}
