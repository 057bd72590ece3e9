package sim

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// The mirror has a file at every URL, and its content is that URL. So a program tells its version.

var (
	curlURL       = regexp.MustCompile(`(?m)^url = "(.*)"$`)
	versionNumber = regexp.MustCompile(`v1\.\d+\.\d+`)
)

func mirrorCommands() map[string]command {
	return map[string]command{
		"mirrors":        reads(answerMirrors),
		"curl --config":  reads(checksums),
		"curl --fail":    reads(stableVersion),
		"checksum":       reads(func(c *call) error { return c.print("%s  -\n", digest(c.read(c.args[1]))) }),
		"download-state": reads(downloadState),
		"versions":       reads(func(c *call) error { return c.print("%s\n%s\n", c.versionOf(c.args[0]), c.versionOf(c.args[1])) }),
		"download":       changes(download),
	}
}

// Block makes a site unreachable for the preflight's questions.
func (w *World) Block(site string) {
	defer w.lock()()
	w.blocked = site
}

// checksums is the file beside a download. runc has one for all architectures.
func checksums(c *call) error {
	file := strings.TrimSuffix(strings.TrimSuffix(urlIn(c.stdin), "sum"), ".sha256")
	if path.Base(file) == "runc" {
		return c.print("%s  runc.arm64\n%s  runc.amd64\n", digest(file+".arm64"), digest(file+".amd64"))
	}
	return c.print("%s\n", digest(file))
}

// stableVersion answers for stable-1.N.txt. The patch is fixed, so that no test follows the catalog's newest.
func stableVersion(c *call) error {
	minor, found := strings.CutPrefix(path.Base(urlIn(c.stdin)), "stable-")
	if !found {
		return c.fault("the simulator does not know the file %s", urlIn(c.stdin))
	}
	return c.print("v%s.4\n", strings.TrimSuffix(minor, ".txt"))
}

func urlIn(config string) string { return curlURL.FindStringSubmatch(config)[1] }

func (h *host) versionOf(program string) string { return versionNumber.FindString(h.read(program)) }

func answerMirrors(c *call) error {
	for i, question := range strings.Split(c.stdin, "\n") {
		if kind, value, _ := strings.Cut(question, " "); kind == "file" || kind == "registry" {
			_ = c.printIf(c.blocked == "" || !strings.Contains(value, c.blocked), fmt.Sprint(i, " 200"))
		}
	}
	return nil
}

func (f file) sizeAndTime() string { return fmt.Sprint(len(f.content), " ", f.written) }

func downloadState(c *call) error {
	f, found := c.files[c.args[0]]
	if !found {
		return nil
	}
	return c.print("%s\n%s\n%s", f.sizeAndTime(), f.access(), c.read(c.args[1]))
}

func download(c *call) error {
	target, stamp, source, sum, owner, mode, unpack, origin := c.args[0], c.args[1], c.args[2], c.args[4], c.args[5], c.args[6], c.args[7], c.args[9]
	content := c.read(target)
	switch {
	case digest(content) == sum, origin == "present":
	case origin == "staged":
		content = c.read(c.args[10])
	default:
		if err := c.spend(c.times.Download); err != nil {
			return err
		}
		content = urlIn(c.env["CURL_CONFIG"])
	}
	if digest(content) != sum {
		return exit(1, "wrong checksum: its sha256 is %s, and should be %s", digest(content), sum)
	}
	_ = c.put(target, content, mode, owner)
	if err := c.spend(0); err != nil {
		return err
	}
	if path.Base(target) == "containerd.tar.gz" {
		c.write(unpack+"/bin/containerd", content)
	} else if unpack != "" { // an archive holds the program that it is named after
		c.write(path.Join(unpack, strings.TrimSuffix(path.Base(target), ".tar.gz")), content)
	}
	c.write(stamp, fmt.Sprintf("%s\nsha256:%s\n%s\n%s\n", source, sum, c.files[target].sizeAndTime(), unpack))
	return nil
}
