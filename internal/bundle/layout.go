package bundle

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// Layout streams an image as the archive of an OCI layout, from which containerd imports it under a name.
func (a *Archive) Layout(name string, image Image) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(a.writeLayout(tar.NewWriter(writer), name, image)) }()
	return reader
}

func (a *Archive) writeLayout(entries *tar.Writer, name string, image Image) error {
	type object = map[string]any
	index, err := json.Marshal(object{"schemaVersion": 2, "manifests": []object{{
		"mediaType": image.MediaType, "digest": "sha256:" + image.Manifest.SHA256, "size": image.Manifest.Size,
		"annotations": object{"io.containerd.image.name": name},
	}}})
	err = errors.Join(err, writeBytes(entries, "oci-layout", []byte(`{"imageLayoutVersion":"1.0.0"}`)),
		writeBytes(entries, "index.json", index))
	blobs := append([]Blob{image.Manifest}, image.Parts...)
	for i, blob := range blobs {
		if err == nil && slices.Index(blobs, blob) == i {
			err = writeEntry(entries, blobFolder+blob.SHA256, blob.Size, a.Read(blob))
		}
	}
	if err != nil {
		return err
	}
	return entries.Close()
}
