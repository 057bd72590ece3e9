package enrichment

import (
	"fmt"
	"strings"
	"sync"

	"installer/internal/doc"
	"installer/internal/jinja"
)

// fileText is the origin of a value that a template has read from a file. It is the text itself, and always a secret.
type fileText string

// unreadable is why a template got no text from a file.
type unreadable struct{ error }

// SecretFiles remembers what file() has read: a pipe has nothing the second time, and a secret that is rotated must not
// reach a run that has begun. The zero value is ready, and safe for concurrent use.
type SecretFiles struct{ readers sync.Map }

func (f *SecretFiles) read(path string) (string, error) {
	reader, _ := f.readers.LoadOrStore(path, sync.OnceValues(func() (string, error) { return readSecret(path) }))
	return reader.(func() (string, error))()
}

// fileFunction returns file(PATH) for one template.
func (e *enricher) fileFunction(template *doc.Node) jinja.Function {
	return func(name string) any {
		path, err := e.localPath(name, template)
		var text string
		if err == nil {
			text, err = e.options.SecretFiles.read(path)
		}
		if err != nil {
			return jinja.Watched{Value: unreadable{err}}
		}
		return jinja.Watched{Value: text, Origin: fileText(text)}
	}
}

// readSecret drops the line end that editors and echo add.
func readSecret(path string) (string, error) {
	data, err := read(path)
	if len(data) > doc.MaxBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, doc.MaxBytes>>20)
	}
	text, ended := strings.CutSuffix(string(data), "\n")
	if ended {
		text = strings.TrimSuffix(text, "\r")
	}
	return text, err
}
