package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"
)

const noticesFile = "THIRD-PARTY-NOTICES.txt"

// epoch dates every packed file, so that one commit always gives the same bytes. Zip has no earlier date.
var epoch = time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

func (r release) archive() (name string, data []byte, err error) {
	folder := fmt.Sprintf("fluxtrace-%s-%s", r.version, strings.Replace(r.platform, "/", "-", 1))
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, f := range []file{{"fluxtrace", 0o755, r.binary}, {"README.md", 0o644, r.readme}, {noticesFile, 0o644, r.notices}} {
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: epoch}); err != nil {
			return "", nil, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return "", nil, err
		}
	}
	err = errors.Join(archive.Close(), zipped.Close())
	return folder + ".tar.gz", packed.Bytes(), err
}

// wheel holds the binary as a script, which installers copy to the environment's bin, and no Python.
func (r release) wheel() (name string, data []byte, err error) {
	version, err := pythonVersion(r.version)
	if err != nil {
		return "", nil, err
	}
	base, tags := "fluxtrace-"+version, wheelPlatforms[r.platform]
	info := base + ".dist-info/"
	files := []file{
		{base + ".data/scripts/fluxtrace", 0o755, r.binary},
		{info + "METADATA", 0o644, fmt.Appendf(nil, "Metadata-Version: 2.1\nName: fluxtrace\nVersion: %s\n"+
			"Summary: Trace a Python repository's tests, and ask what the code really did\n"+
			"Description-Content-Type: text/markdown\n\n%s", version, r.readme)},
		{info + "WHEEL", 0o644, []byte("Wheel-Version: 1.0\nGenerator: fluxtrace\nRoot-Is-Purelib: false\nTag: py3-none-" +
			strings.Join(tags, "\nTag: py3-none-") + "\n")},
		{info + noticesFile, 0o644, r.notices},
	}
	var record []byte
	for _, f := range files {
		sum := sha256.Sum256(f.data)
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", f.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(f.data))
	}
	files = append(files, file{info + "RECORD", 0o644, append(record, info+"RECORD,,\n"...)})

	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: epoch}
		header.SetMode(f.mode)
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(f.data)
		}
		if err != nil {
			return "", nil, err
		}
	}
	err = archive.Close()
	return fmt.Sprintf("%s-py3-none-%s.whl", base, strings.Join(tags, ".")), packed.Bytes(), err
}
