// Command refresh-catalog rewrites the catalog's flags, feature gates and image tags from Kubernetes' own
// programs, and compares kubeadm's gates and phases with catalog.yaml. From the repository's root:
//
//	go run ./scripts/refresh-catalog FOLDER...
//
// Below the folders, each release has a folder of its own with kubeadm, kubelet, kube-apiserver,
// kube-controller-manager and kube-scheduler, and each series of etcd one with etcd.
// They are only asked for their help, version and images.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

const catalogDir = "internal/catalog/"

func main() {
	if err := refresh(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "refresh-catalog:", err)
		os.Exit(1)
	}
}

func refresh(folders []string) error {
	if len(folders) == 0 {
		return errors.New("usage: go run ./scripts/refresh-catalog FOLDER [FOLDER...]")
	}
	all, err := findReleases(folders, "kubeadm", kubernetesVersion)
	if err != nil {
		return err
	} else if len(all) == 0 {
		return fmt.Errorf("there is no kubeadm below %s", strings.Join(folders, ", "))
	}
	etcds, err := findReleases(folders, "etcd", etcdVersion)
	if err != nil {
		return err
	}
	newest, err := newestOfEachMinor(all)
	if err != nil {
		return err
	}
	if err := errors.Join(refreshTags(all), refreshFlags(newest, etcds), refreshGates(newest)); err != nil {
		return err
	}
	var disagreements []error
	for _, r := range newest {
		disagreements = append(disagreements, compareKubeadm(r))
	}
	return errors.Join(disagreements...)
}
