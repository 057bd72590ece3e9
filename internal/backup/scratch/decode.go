package scratch

import (
	"bytes"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"installer/internal/backup"
)

func isProtobuf(value []byte) bool { return bytes.HasPrefix(value, []byte("k8s\x00")) }

func isJSON(value []byte) bool { return bytes.HasPrefix(value, []byte("{")) && json.Valid(value) }

// decode returns the object, in the version in which it is stored.
func (s stored) decode(keys []backup.EncryptionKey) (*unstructured.Unstructured, error) {
	value, err := s.plain(keys)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	if isJSON(value) {
		if object.UnmarshalJSON(value) != nil { // its error would quote the value
			return nil, errors.New("it is JSON, but no object of the API")
		}
		return object, nil
	} else if !isProtobuf(value) {
		return nil, errors.New("it is neither protobuf nor JSON")
	}
	typed, kind, err := scheme.Codecs.UniversalDeserializer().Decode(value, nil, nil)
	if err != nil {
		return nil, err
	}
	if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(*kind)
	return object, nil
}
