package plugins

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"installer/internal/inventory"
	"installer/internal/kube/object"
	"installer/internal/overlay"
)

// manifest is objects that are being fitted to the inventory. It gathers errors, so that no edit needs a check.
type manifest struct {
	*plugin
	objects []object.Object
	err     error
}

func (m *manifest) fail(format string, args ...any) {
	m.err = errors.Join(m.err, fmt.Errorf(format, args...))
}

func (m *manifest) read(path string) string {
	content, err := os.ReadFile(path)
	m.err = errors.Join(m.err, err)
	return string(content)
}

func (m *manifest) index(kind, name string) int {
	return slices.IndexFunc(m.objects, func(o object.Object) bool { return o.Kind() == kind && o.Name() == name })
}

// find returns a stand-in for an object that the manifest lacks.
func (m *manifest) find(kind, name string) object.Object {
	if i := m.index(kind, name); i >= 0 {
		return m.objects[i]
	}
	m.fail("the source has no %s %s, so it is not the manifest of %s", kind, name, m.Name)
	return object.Object{}
}

// add takes the place of an object with the same kind and name.
func (m *manifest) add(o object.Object) {
	m.drop(o.Kind(), o.Name())
	m.objects = append(m.objects, o)
}

func (m *manifest) addSpec(apiVersion, kind, namespace, name string, spec fields) object.Object {
	o := object.New(apiVersion, kind, namespace, name, fields{"spec": spec})
	m.add(o)
	return o
}

func (m *manifest) drop(kind, name string) {
	if i := m.index(kind, name); i >= 0 {
		m.objects = slices.Delete(m.objects, i, i+1)
	}
}

// override applies the user's settings to a workload, and returns its first container.
func (m *manifest) override(workload object.Object, settings inventory.Workload) fields {
	pod := podSpec(workload)
	all := object.Items(pod, "containers")
	if len(all) == 0 {
		m.err = cmp.Or(m.err, fmt.Errorf("the source's %s has no container", workload.Name()))
		return fields{}
	}
	main := all[0]
	if settings.Image != "" {
		replaceImage(pod, overlay.Get[string](main, "image"), settings.Image)
	}
	if settings.Resources != nil {
		main["resources"] = settings.Resources
	}
	for label, value := range settings.NodeSelector {
		overlay.Set(pod, value, "nodeSelector", label)
	}
	extend(pod, "tolerations", settings.Tolerations...)
	return main
}

// replaceImage also reaches the init containers that share an image.
func replaceImage(pod fields, old, image string) {
	for _, container := range containers(pod) {
		if container["image"] == old {
			container["image"] = image
		}
	}
}

// editDocument changes JSON or YAML that a ConfigMap holds as text, and writes it back as JSON.
func (m *manifest) editDocument(configMap object.Object, key string, edit func(fields)) {
	document, err := overlay.Parse(configMap.Text("data", key))
	if err != nil {
		m.fail("%s in the source's ConfigMap %s: %w", key, configMap.Name(), err)
		return
	}
	edit(document)
	text, _ := json.MarshalIndent(document, "", "  ") // it holds only what YAML gave us
	configMap.Set(string(text), "data", key)
}

// setEnv sets variables in the order of their names. A map is a valueFrom.
func setEnv(container, variables fields) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		key := "value"
		if _, isMap := variables[name].(fields); isMap {
			key = "valueFrom"
		}
		put(container, "env", fields{"name": name, key: variables[name]})
	}
}

// setFlags adds flags to a container, in place of those with the same name.
func setFlags(container fields, flags ...string) {
	for _, flag := range flags {
		dropFlag(container, flag)
		extend(container, "args", flag)
	}
}

func dropFlag(container fields, flag string) {
	name, _, _ := strings.Cut(flag, "=")
	container["args"] = slices.DeleteFunc(overlay.Get[[]any](container, "args"), func(arg any) bool {
		return strings.HasPrefix(fmt.Sprint(arg)+"=", name+"=")
	})
}

func tlsSecret(namespace, name string, pair inventory.KeyPair) object.Object {
	data := fields{"tls.crt": toBase64(pair.Cert), "tls.key": toBase64(pair.Key)}
	return object.New("v1", "Secret", namespace, name, fields{"type": "kubernetes.io/tls", "data": data})
}

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// restartWith makes a workload's pods start anew when a ConfigMap changes that they read only once.
func restartWith(workload, configMap object.Object) {
	workload.AnnotatePods("installer/configuration", digestOf(configMap["data"])[:16])
}
