package sweflux

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/fluxtrace/fluxtrace/collector/python"
)

// The largest checkout that is copied.
const (
	maxCheckoutFiles = 200_000
	maxCheckoutBytes = 4 << 30
)

// stage is a scratch copy of a checkout. Instances add modules to the repository's packages, so they
// need a tree of their own; this way the checkout is only read. No write follows a link out of it.
type stage struct {
	checkout string
	scratch  string // holds dir, and what else the runs leave
	dir      string // stands for /testbed
	root     *os.Root
	entries  map[string]fs.FileInfo // what the checkout has
	names    []string               // the keys of entries, folders ahead of their content
	laid     int                    // instances so far
}

func newStage(checkout string) (*stage, error) {
	s := &stage{checkout: checkout, entries: map[string]fs.FileInfo{}}
	if err := s.survey(); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "fluxtrace-reproduce-")
	if err != nil {
		return nil, err
	}
	if s.scratch, err = filepath.EvalSymlinks(scratch); err == nil {
		s.dir = filepath.Join(s.scratch, "testbed")
		err = os.Mkdir(s.dir, 0o700)
	}
	if err == nil {
		s.root, err = os.OpenRoot(s.dir)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(scratch))
	}
	return s, nil
}

func (s *stage) close() error { return errors.Join(s.root.Close(), os.RemoveAll(s.scratch)) }

// survey lists the checkout, without its history, environments and bytecode.
func (s *stage) survey() error {
	var size int64
	return fs.WalkDir(os.DirFS(s.checkout), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("cannot copy %s: %w", s.checkout, err)
		}
		if name != "." && entry.IsDir() && isLeftOut(filepath.Join(s.checkout, name)) {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil || entry.Name() == ".git" || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return err
		}
		s.entries[name], s.names = info, append(s.names, name)
		if size += info.Size(); size > maxCheckoutBytes || len(s.names) > maxCheckoutFiles {
			return fmt.Errorf("%s is over the limit of %d files or %d GiB: give the instances' repository with --repo",
				s.checkout, maxCheckoutFiles, maxCheckoutBytes>>30)
		}
		return nil
	})
}

func isLeftOut(folder string) bool {
	name := filepath.Base(folder)
	return name == ".git" || name == "__pycache__" || python.IsEnvironment(folder)
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// reset makes the stage equal the checkout. It copies only what the last instance changed.
func (s *stage) reset(ctx context.Context) error {
	kept := map[string]bool{}
	err := fs.WalkDir(s.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		have, err := entry.Info()
		if want := s.entries[name]; err == nil && want != nil && have.Mode().Type() == want.Mode().Type() &&
			(have.IsDir() || have.Size() == want.Size() && have.ModTime().Equal(want.ModTime())) {
			kept[name] = true
			return nil
		}
		if err := s.root.RemoveAll(name); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	for _, name := range s.names {
		if err != nil || ctx.Err() != nil {
			break
		}
		switch info, from := s.entries[name], filepath.Join(s.checkout, name); {
		case kept[name]:
		case info.IsDir():
			err = s.root.Mkdir(name, 0o700)
		case info.Mode().IsRegular():
			err = s.copyFile(from, name, info.ModTime())
		default:
			err = s.copyLink(from, name)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot copy the checkout (TMPDIR says where to): %w", err)
	}
	return ctx.Err()
}

func (s *stage) copyFile(from, name string, modified time.Time) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), s.root.Chtimes(name, modified, modified))
}

// copyLink points a link into the checkout at the copy.
func (s *stage) copyLink(from, name string) error {
	target, err := filepath.EvalSymlinks(from)
	if err != nil {
		return nil //nolint:nilerr // a link that leads nowhere is as good as none
	}
	if inside, _ := filepath.Rel(s.checkout, target); filepath.IsLocal(inside) {
		target, _ = filepath.Rel(filepath.Dir(from), target)
	}
	return s.root.Symlink(target, name)
}

// lay puts an instance's files where its script expects them: over the root, and also in the folder
// by which the script names one, such as qa/ID/files.
func (s *stage) lay(inst *instance) error {
	s.laid++
	if err := s.layAt(inst, "."); err != nil {
		return err
	}
	done := map[string]bool{".": true}
	for _, given := range inst.needed() {
		name := s.name(given)
		folder := path.Dir(name)
		if before, _, ok := strings.Cut("/"+name, "/files/"); ok {
			folder = path.Join(".", before, "files")
		}
		if !done[folder] && exists(filepath.Join(inst.files, strings.TrimPrefix(name, folder))) {
			done[folder] = true
			if err := s.layAt(inst, folder); err != nil {
				return err
			}
		}
		if _, err := s.root.Stat(name); err != nil {
			return fmt.Errorf("eval.sh needs %s, which is neither in files/ nor in the checkout", given)
		}
	}
	return nil
}

func (s *stage) layAt(inst *instance, folder string) error {
	// Bytecode goes by a source's size and second, which two instances' testcase.py could share.
	modified := time.Unix(int64(s.laid), 0).AddDate(30, 0, 0)
	return fs.WalkDir(os.DirFS(inst.files), ".", func(name string, entry fs.DirEntry, err error) error {
		from, to := filepath.Join(inst.files, name), path.Join(folder, name)
		switch {
		case err != nil:
			return err
		case entry.Name() == "__pycache__":
			return fs.SkipDir
		case entry.IsDir():
			return s.root.MkdirAll(to, 0o700)
		case isTracer(from):
			return nil
		}
		return errors.Join(s.root.RemoveAll(to), s.copyFile(from, to, modified))
	})
}

// isTracer reports whether a file is SWE-Flux's own tracer, or the conftest.py that installs it.
func isTracer(name string) bool {
	if filepath.Base(name) != "conftest.py" {
		return filepath.Base(name) == "trace_plugin.py"
	}
	text, _ := os.ReadFile(name)
	return bytes.Contains(text, []byte("trace_plugin"))
}

// name returns the place in the stage of a path in a script. One outside /testbed is brought inside.
func (s *stage) name(given string) string {
	if !path.IsAbs(given) {
		given = path.Join(testbed, given)
	}
	if name, ok := strings.CutPrefix(path.Clean(given), testbed+"/"); ok {
		return name
	}
	return path.Join("logs", given)
}

// path is name as an absolute path.
func (s *stage) path(given string) string { return filepath.Join(s.dir, s.name(given)) }

// moved returns text with the stage in place of /testbed.
func (s *stage) moved(text string) string { return strings.ReplaceAll(text, testbed, s.dir) }

// openLog opens a file that a script names for appending, and makes its folder.
func (s *stage) openLog(given string) (*os.File, error) {
	if err := s.root.MkdirAll(path.Dir(s.name(given)), 0o700); err != nil {
		return nil, err
	}
	return s.root.OpenFile(s.name(given), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
