package kubeconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"installer/internal/secretfile"
)

// localFile is a file as it was found. info is nil if it does not exist.
type localFile struct {
	path    string
	info    fs.FileInfo
	content []byte
}

func readFile(path string) (*localFile, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &localFile{path: path}, nil
	} else if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	content, err := os.ReadFile(path)
	return &localFile{path, info, content}, err
}

func (f *localFile) private() bool {
	return f.info != nil && f.info.Mode().Perm()&0o077 == 0 && secretfile.Ignored(f.path)
}

func (f *localFile) replace(draft secretfile.Drafter, content []byte) error {
	target, err := destination(f.path)
	if err != nil {
		return err
	}
	temp, err := draft(target)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.Write(content)
	if err := errors.Join(err, f.keepOwner(temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), target)
}

// keepOwner keeps a run under sudo from taking the user's file away from them.
func (f *localFile) keepOwner(temp *os.File) error {
	if f.info == nil || os.Geteuid() != 0 {
		return nil
	}
	owner := f.info.Sys().(*syscall.Stat_t)
	return temp.Chown(int(owner.Uid), int(owner.Gid))
}

// destination follows symlinks, even to a file that does not exist yet, and makes its directory.
// readFile has already refused a loop of links.
func destination(path string) (string, error) {
	for {
		dir, base := filepath.Split(path)
		if err := os.MkdirAll(dir+".", 0o700); err != nil {
			return "", err
		}
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, base)
		link, err := os.Readlink(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EINVAL) {
			return path, nil
		} else if err != nil {
			return "", err
		}
		if path = link; !filepath.IsAbs(link) {
			path = dir + string(filepath.Separator) + link
		}
	}
}
