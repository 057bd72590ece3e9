package scratch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// sweeper removes a folder once its standard input closes, which happens however this process ends.
const sweeper = `trap '' HUP INT TERM; read -r _; exec rm -rf -- "$1"`

// privateFolder returns a temporary folder that no kill can leave behind. etcd cannot work on files without names.
func privateFolder() (folder string, remove func() error, err error) {
	if folder, err = os.MkdirTemp("", "installer-scratch-*"); err != nil {
		return "", nil, err
	}
	cmd := exec.Command("/bin/sh", "-c", sweeper, "sweeper", folder)
	cmd.Env, cmd.SysProcAttr = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, &syscall.SysProcAttr{Setpgid: true}
	pipe, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(folder))
	}
	return folder, func() error {
		if err := errors.Join(pipe.Close(), cmd.Wait()); err != nil {
			return fmt.Errorf("removing %s, which holds the cluster's data: %w", folder, err)
		}
		return nil
	}, nil
}
