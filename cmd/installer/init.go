package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/schema"
)

//go:embed starter.yaml
var starter []byte

func initInventory(c *cli.Context) error {
	paths := c.StringSlice("config")
	if len(paths) > 1 || paths[0] == enrichment.Stdin {
		return diag.Refuse("init writes one file; name it with a single -c FILE")
	}
	path := paths[0]
	schemaPath := filepath.Join(filepath.Dir(path), schema.FileName)
	schemaText, err := schema.JSON()
	if err != nil {
		return err
	}
	err = createFile(path, bytes.ReplaceAll(starter, []byte("@VERSION@"), []byte(catalog.Default().String())))
	if errors.Is(err, fs.ErrExist) {
		return diag.Refuse("%s already exists, and init overwrites nothing; name another file with -c FILE", path)
	} else if err != nil {
		return diag.Refuse("cannot write the inventory: %w", err)
	}
	written := []string{path}
	switch err := createFile(schemaPath, schemaText); {
	case err == nil:
		written = append(written, schemaPath)
	case !errors.Is(err, fs.ErrExist):
		return err
	default:
		if present, _ := os.ReadFile(schemaPath); !bytes.Equal(present, schemaText) {
			fmt.Fprintf(c.App.ErrWriter, "warning: kept %s, which is not this version's schema; "+
				"`installer schema` prints that\n", schemaPath)
		}
	}
	if wantsJSON(c) {
		return printJSON(c, map[string]any{"written": written})
	}
	for _, file := range written {
		fmt.Fprintln(c.App.Writer, "Wrote", file)
	}
	_, err = fmt.Fprintf(c.App.Writer,
		"Put your hosts in %s, then run `installer validate` and `installer install`.\n", path)
	return err
}

// createFile writes a new file whole, or not at all.
func createFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
