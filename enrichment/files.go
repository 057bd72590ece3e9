package enrichment

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/secret"
	"installer/schema"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const stdinName = "<stdin>"

// Read reads the files of an inventory. The error is a refusal, and comes with the files before the failed one.
func Read(paths []string, stdin io.Reader) ([]inventory.Source, error) {
	var sources []inventory.Source
	for i, path := range paths {
		var data []byte
		var err error
		source := inventory.Source{Name: path, Piped: isPiped(path)}
		switch {
		case path != Stdin:
			data, err = read(path)
		case slices.Contains(paths[:i], Stdin):
			return sources, diag.Refuse("standard input can be read only once, so give -c - once")
		default:
			source.Name = stdinName
			data, err = readLimited(stdin)
		}
		if err != nil {
			return sources, diag.Refuse("cannot read the inventory: %w", err)
		}
		source.Text = secret.Value(data)
		sources = append(sources, source)
	}
	return sources, nil
}

// Home returns the cluster's own file: the last that sets cluster_name, or else the first. Pipes do not count.
// Without a file, it is a name in the working directory.
func Home(files []inventory.Source) string {
	files = slices.DeleteFunc(slices.Clone(files), func(file inventory.Source) bool { return file.Piped })
	if len(files) == 0 {
		return stdinName
	}
	for _, file := range slices.Backward(files[1:]) {
		if root, _ := doc.Parse([]byte(file.Text)); namesCluster(root) {
			return file.Name
		}
	}
	return files[0].Name
}

func namesCluster(root *doc.Node) bool { return root.Get("cluster_name").String() != "" }

// isPiped is true of standard input, and of what a shell's <(command) gives.
func isPiped(path string) bool {
	info, err := os.Stat(path)
	return path == Stdin || err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readLimited(file)
}

// readLimited stops just past the size limit, which the parser then reports.
func readLimited(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, doc.MaxBytes+1)) }

// origins is what is known of the files that an inventory is merged from.
type origins struct {
	files []inventory.Source
	// folders holds where each file's relative paths start.
	folders map[string]string
	// versionFile is the last that has the version or the cluster's name, so that an upgrade writes to no shared base
	// and no later file overrides it. It is empty for a pipe.
	versionFile string
}

// merge parses the files into e.root, which stays nil if one of them leaves nothing to work with.
func (e *enricher) merge(files []inventory.Source) {
	e.files, e.folders = files, map[string]string{}
	var roots []*doc.Node
	for _, file := range files {
		writable := file.Name
		if file.Piped {
			writable = ""
		}
		e.folders[file.Name], _ = filepath.Abs(filepath.Dir(writable))
		root := e.parse(file)
		if namesCluster(root) || root.Get("services", "kubeadm", "kubernetesVersion") != nil {
			e.versionFile = writable
		}
		roots = append(roots, root)
	}
	if !slices.Contains(roots, nil) {
		e.root = roots[0]
		for _, later := range roots[1:] {
			alignForms(e.root, later, schema.Root())
			e.root.Absorb(later)
		}
		unmarkPasted(e.root)
	}
}

func (e *enricher) parse(file inventory.Source) *doc.Node {
	root, problems := doc.Parse([]byte(file.Text))
	for _, problem := range problems {
		problem.File = file.Name
		e.problems = append(e.problems, problem)
	}
	root.Walk(func(n *doc.Node) { n.At.File, n.KeyAt.File = file.Name, file.Name })
	e.readFlagLists(root)
	dropPastedUnset(root)
	if root != nil && !root.Is(doc.Map) {
		e.refuse(root,
			"this is not an inventory: expected keys such as cluster_name and nodes; `installer init` writes an example")
		return nil
	}
	return root
}

// folderOf returns where a value's relative path starts: in the folder of the file that has the value.
func (e *enricher) folderOf(n *doc.Node) string { return e.folders[cmp.Or(n.At.File, e.files[0].Name)] }
