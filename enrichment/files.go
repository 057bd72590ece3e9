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
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const stdinName = "<stdin>"

// Read reads the files of an inventory. The error is a refusal.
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
			return nil, diag.Refuse("standard input can be read only once, so give -c - once")
		default:
			source.Name = stdinName
			data, err = readLimited(stdin)
		}
		if err != nil {
			return nil, diag.Refuse("cannot read the inventory: %w", err)
		}
		source.Text = secret.Value(data)
		sources = append(sources, source)
	}
	return sources, nil
}

// Home returns the first of the paths that is not a pipe. Without one, it is a name in the working directory.
func Home(paths []string) string {
	if i := slices.IndexFunc(paths, func(path string) bool { return !isPiped(path) }); i >= 0 {
		return paths[i]
	}
	return stdinName
}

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
	// firstFile is the first that is not piped, and versionFile the one that an upgrade writes to. Either may be empty.
	firstFile, versionFile string
}

// merge parses the files into e.root, which stays nil if one of them leaves nothing to work with.
func (e *enricher) merge(files []inventory.Source) {
	e.files, e.folders = files, map[string]string{}
	var roots []*doc.Node
	versioned := false
	for _, file := range files {
		writable := file.Name
		if file.Piped {
			writable = ""
		}
		e.folders[file.Name], _ = filepath.Abs(filepath.Dir(writable))
		e.firstFile = cmp.Or(e.firstFile, writable)
		root := e.parse(file)
		if root.Get("services", "kubeadm", "kubernetesVersion") != nil {
			versioned, e.versionFile = true, writable
		}
		roots = append(roots, root)
	}
	if !versioned {
		e.versionFile = e.firstFile
	}
	if !slices.Contains(roots, nil) {
		e.root = roots[0]
		for _, later := range roots[1:] {
			e.root.Absorb(later)
		}
	}
}

func (e *enricher) parse(file inventory.Source) *doc.Node {
	root, problems := doc.Parse([]byte(file.Text))
	for _, problem := range problems {
		problem.File = file.Name
		e.problems = append(e.problems, problem)
	}
	root.Walk(func(n *doc.Node) { n.At.File, n.KeyAt.File = file.Name, file.Name })
	if root != nil && !root.Is(doc.Map) {
		e.refuse(root,
			"this is not an inventory: expected keys such as cluster_name and nodes; `installer init` writes an example")
		return nil
	}
	return root
}

// folderOf returns where a value's relative path starts: in the folder of the file that has the value.
func (e *enricher) folderOf(n *doc.Node) string { return e.folders[cmp.Or(n.At.File, e.files[0].Name)] }
