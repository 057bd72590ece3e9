package enrichment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/schema"
)

// ErrEditByHand is wrapped by an error that says which change the user must make to the file.
var ErrEditByHand = errors.New("edit the inventory by hand")

// SetVersion writes a version into an inventory file, changing no other byte.
// The file is replaced atomically, and keeps its mode, its owner and any link to it.
func SetVersion(path string, version catalog.Version) error {
	data, err := read(path)
	if err != nil {
		return err
	}
	const byHand = "%w: set services.kubeadm.kubernetesVersion to %s in %s"
	keys := []string{"services", "kubeadm", "kubernetesVersion"}
	root, _ := doc.Parse(data)
	present := root.Get(keys...)
	if schema.IsTemplate(present.String()) {
		return fmt.Errorf("%w: %s:%d: kubernetesVersion is the template %s; change what it reads so that it gives %s",
			ErrEditByHand, path, present.At.Line, present, version)
	}
	if present.String() == version.String() {
		return nil
	}
	edited, err := doc.SetScalar(data, keys, version.String())
	if err != nil {
		return fmt.Errorf(byHand+"; the installer cannot, because %w", ErrEditByHand, version, path, err)
	}
	if err := replaceFile(path, edited); err != nil {
		return fmt.Errorf(byHand+", which could not be written: %w", ErrEditByHand, version, path, err)
	}
	return nil
}

func replaceFile(path string, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // only root can give a file away
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(info.Mode().Perm()), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
