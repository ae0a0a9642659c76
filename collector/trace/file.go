package trace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxLinks is how many symbolic links in a row CreateFile follows, as many as Linux does.
const maxLinks = 40

// File is an output file that takes its name only on Commit, so that an earlier file of that name
// survives a run that fails. A device or a pipe is written to directly, and is never replaced.
//
//	file, err := trace.CreateFile(path)
//	if err != nil { ... }
//	defer file.Discard()
//	... write ...
//	return file.Commit()
type File struct {
	file   *os.File
	path   string // as the user gave it
	target string // what the temporary file is renamed to; empty if there is none, or no longer
}

// CreateFile starts the file at path. If path is a symbolic link, the file that it leads to is replaced.
func CreateFile(path string) (*File, error) {
	f := &File{path: path}
	earlier, err := os.Stat(path)
	switch {
	case err == nil && !earlier.Mode().IsRegular():
		f.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	case err == nil || errors.Is(err, fs.ErrNotExist):
		err = f.createBeside(followLinks(path), earlier)
	}
	if err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

// createBeside makes the temporary file, with the permissions of the earlier file if there is one.
func (f *File) createBeside(target string, earlier fs.FileInfo) (err error) {
	mode := fs.FileMode(0o666)
	if earlier != nil {
		mode = earlier.Mode().Perm()
	}
	folder, _ := filepath.Split(target)
	f.target = target
	f.file, err = os.OpenFile(folder+".fluxtrace-"+rand.Text()[:10]+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return err
}

// followLinks is filepath.EvalSymlinks for a last link that may lead to a file not yet made.
func followLinks(path string) string {
	for range maxLinks {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			folder, _ := filepath.Split(path)
			next = folder + next
		}
		path = next
	}
	return path
}

func (f *File) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	return n, f.explain(err)
}

// Commit closes the file and gives it its name.
func (f *File) Commit() error {
	err := f.file.Close()
	if err == nil && f.target != "" {
		if err = os.Rename(f.file.Name(), f.target); err == nil {
			f.target = ""
		}
	}
	return f.explain(err)
}

// Discard drops what was written. After a Commit that succeeded it does nothing.
func (f *File) Discard() {
	_ = f.file.Close()
	if f.target != "" {
		_ = os.Remove(f.file.Name())
		f.target = ""
	}
}

// explain names the user's path in place of the temporary one, and says what to do.
func (f *File) explain(err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err
	}
	remedy := "choose another path"
	switch {
	case errors.Is(errno, syscall.ENOENT):
		remedy = fmt.Sprintf("create the folder %s first", filepath.Dir(followLinks(f.path)))
	case errors.Is(errno, syscall.ENOSPC) || errors.Is(errno, syscall.EDQUOT):
		remedy = "the disk is full: free some space or choose another path"
	case errors.Is(errno, syscall.EISDIR):
		remedy = "name a file"
	}
	return fmt.Errorf("cannot write %s: %w; %s", f.path, errno, remedy)
}

// Stat describes the file that is being written.
func (f *File) Stat() (fs.FileInfo, error) { return f.file.Stat() }
