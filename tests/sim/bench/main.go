// Command bench measures the installer's binary against simulated hosts, over SSH on loopback.
// It prints figures beside their targets, and fails only if the installer does.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"
)

const roundTrip = 50 * time.Millisecond

// bench is one run of this program.
type bench struct {
	installer, folder string
	hosts             int
	wanted            map[string]bool
}

func main() {
	log.SetFlags(0)
	installer := flag.String("installer", "bin/installer", "the binary")
	hosts := flag.Int("hosts", 500, "how many hosts the large cluster has; offline commands also get ten times as many")
	names := flag.String("cases", "commands", "what to measure, with commas: a command such as 'bundle list', "+
		"commands for all of them, install-path, upgrade-path, minors, or all")
	keep := flag.Bool("keep", false, "keep the inventories, logs and traces")
	flag.Parse()
	if *hosts < fewHosts {
		log.Fatalf("-hosts takes at least %d", fewHosts)
	}
	wanted, err := choose(*names)
	if err != nil {
		log.Fatal(err)
	}
	b := bench{hosts: *hosts, wanted: wanted}
	if b.installer, err = filepath.Abs(*installer); err == nil {
		b.folder, err = os.MkdirTemp("", "installer-bench")
	}
	if err == nil {
		err = b.measure()
	}
	if err != nil {
		log.Fatalf("%v\nThe logs are in %s", err, b.folder)
	}
	if *keep {
		fmt.Println("The logs are in", b.folder)
	} else if err := os.RemoveAll(b.folder); err != nil {
		log.Fatal(err)
	}
}

func (b bench) measure() error {
	fmt.Printf("Simulated hosts, with a round trip of %s.\n", roundTrip)
	for _, part := range []func() error{b.offlineCommands, b.clusterCommands, b.paths, b.minors} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}
