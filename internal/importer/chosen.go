package importer

import (
	_ "embed"
	"slices"
	"sync"

	"installer/internal/catalog"
	"installer/internal/overlay"
)

//go:embed defaults.yaml
var defaultsText string

var parsedDefaults = sync.OnceValue(func() overlay.Document {
	document, _ := overlay.Parse(defaultsText) // every test of an import would show it
	return document
})

// defaultsOf returns a program's own defaults, and more.
func defaultsOf(program string, more ...overlay.Document) (defaults []overlay.Document) {
	more = append(more, overlay.Get[overlay.Document](parsedDefaults(), program), catalog.ComponentDefaults(program))
	for _, document := range more {
		defaults = append(defaults, overlay.Copy(document))
	}
	return defaults
}

// chosen returns the settings that have a value, and one that is in none of the defaults.
func chosen(settings overlay.Document, defaults ...overlay.Document) overlay.Document {
	kept := overlay.Document{}
	for key, value := range settings {
		if section, isMap := value.(overlay.Document); isMap {
			var inner []overlay.Document
			for _, document := range defaults {
				inner = append(inner, overlay.Get[overlay.Document](document, key))
			}
			if section = chosen(section, inner...); len(section) > 0 {
				kept[key] = section
			}
			continue
		}
		isDefault := func(document overlay.Document) bool {
			return overlay.Equal(overlay.Document{key: value}, overlay.Document{key: document[key]})
		}
		if !isDefault(nil) && !slices.ContainsFunc(defaults, isDefault) {
			kept[key] = value
		}
	}
	return kept
}

// withoutKind returns a component's configuration without what says which it is.
func withoutKind(config overlay.Document) overlay.Document {
	delete(config, "apiVersion")
	delete(config, "kind")
	return config
}
