package enrichment

import (
	"fmt"
	"strings"

	"installer/internal/doc"
	"installer/internal/jinja"
)

// fileText is the origin of a value that a template has read from a file. It is the text itself, and always a secret.
type fileText string

// unreadable is why a template got no text from a file.
type unreadable struct{ error }

// fileFunction returns file(PATH) for one template.
func (e *enricher) fileFunction(template *doc.Node) jinja.Function {
	return func(name string) any {
		path, err := e.localPath(name, template)
		text, known := e.fileTexts[path]
		if err == nil && !known {
			text, err = readSecret(path)
		}
		if err != nil {
			return jinja.Watched{Value: unreadable{err}}
		}
		e.fileTexts[path] = text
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
