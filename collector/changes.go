package collector

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// OutputMarker is the file that marks a folder which fluxtrace is filling. Changes there are not the tests'.
const OutputMarker = "journal.jsonl"

const maxWatched = 200_000 // files; a repository's own are far fewer

// Watch finds the files of a repository that change. A nil one finds none.
type Watch struct {
	project *Project
	started time.Time
	before  func() fileStates
}

// Watch begins to look at the repository's files. That takes a while, which pytest's start can hide.
func (p *Project) Watch() *Watch {
	w := &Watch{p, time.Now(), sync.OnceValue(p.statFiles)}
	go w.before()
	return w
}

// Ready waits until every later change will be found.
func (w *Watch) Ready() {
	if w != nil {
		w.before()
	}
}

// Changed lists the files that have changed so far, but for output, if that is a file.
func (w *Watch) Changed(output io.Writer) []string {
	if w == nil {
		return nil
	}
	return w.before().changed(w.project.statFiles(), w.started, output)
}

// fileStates is what the files of a repository looked like, by relative path.
type fileStates map[string]fs.FileInfo

// statFiles leaves out version control and environments, which are large and not the tests' to
// change, and our own cache and temporary folders, which may lie in the repository.
func (p *Project) statFiles() fileStates {
	states, root := fileStates{}, p.Root
	temporary, _ := filepath.EvalSymlinks(os.TempDir())
	cache, _ := filepath.EvalSymlinks(p.cache)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return nil
		case len(states) >= maxWatched:
			return filepath.SkipAll
		case path == cache || entry.IsDir() && strings.HasPrefix(path, temporary+"/"+tempPrefix):
			return filepath.SkipDir
		case entry.IsDir():
			if slices.Contains([]string{".git", ".hg", "node_modules", "site-packages", "conda-meta"}, entry.Name()) {
				return filepath.SkipDir
			}
			if _, err := os.Lstat(filepath.Join(path, OutputMarker)); err == nil {
				return filepath.SkipDir
			}
		default:
			if info, err := entry.Info(); err == nil {
				states[filepath.ToSlash(path[len(root)+1:])] = info
			}
		}
		return nil
	})
	return states
}

// changed lists the files that differ in after, but for those that fluxtrace itself is writing.
func (before fileStates) changed(after fileStates, started time.Time, output io.Writer) []string {
	var own []fs.FileInfo
	for _, w := range []io.Writer{output, os.Stdout, os.Stderr} {
		if file, ok := w.(interface{ Stat() (fs.FileInfo, error) }); ok {
			info, _ := file.Stat()
			own = append(own, info)
		}
	}
	var names []string
	for name, now := range after {
		then, existed := before[name]
		differs := !existed || then.Size() != now.Size() || !then.ModTime().Equal(now.ModTime()) ||
			now.ModTime().After(started) && time.Since(now.ModTime()) > 0 // an import wrote it before we looked
		if differs && !slices.ContainsFunc(own, func(info fs.FileInfo) bool { return os.SameFile(info, now) }) {
			names = append(names, name)
		}
	}
	for name := range before {
		if after[name] == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
