package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"installer/internal/layout"
)

const cardFormat = 1

// ParseCard reads a card's file.
func ParseCard(text []byte) (card Card, err error) {
	err = json.Unmarshal(text, &card)
	switch {
	case card.Format > cardFormat:
		return Card{}, fmt.Errorf("its card has format %d, which a newer installer wrote; use that one", card.Format)
	case err != nil:
		return Card{}, fmt.Errorf("its card is damaged: %w", err)
	case card.Format < 1 || card.Cluster == "" || card.ID == "" || card.Time.IsZero():
		return Card{}, errors.New("its card lacks the format, the cluster or the time")
	}
	return card, nil
}

// card lacks what depends on where the backup is stored.
func (c Contents) card() Card {
	identity := c.Identity()
	return Card{
		Format: cardFormat, Cluster: c.Cluster, ID: identity.ID(), Time: c.Time, Version: c.Version.String(),
		Retired: identity.Retired,
	}
}

// Describe returns the card of a backup on this machine, without its name and size. It needs no key.
func Describe(path string) (Card, error) {
	card, _, err := describe(path)
	return card, err
}

func describe(path string) (Card, Lineage, error) {
	file, err := os.Open(path)
	if err != nil {
		return Card{}, nil, err
	}
	defer file.Close()
	if isEncrypted(file) {
		card, err := readLabel(file)
		return card, card.Lineage(), err
	}
	s, err := begin(file)
	if err != nil {
		return Card{}, nil, err
	}
	contents, err := s.readIdentity()
	return contents.card(), contents.Identity().Lineage(), err
}

// readIdentity reads on as far as the files that identify the cluster, which come before the snapshot.
func (s *stream) readIdentity() (Contents, error) {
	contents, passed := Contents{Info: s.Info}, 0
	for _, listed := range s.Entries {
		path := strings.TrimPrefix(listed.Name, filesFolder)
		if path != layout.CA && path != layout.Retired || listed.Size > memoryLimit {
			passed++
			continue
		}
		for ; passed > 0; passed-- {
			if _, err := s.entries.Next(); err != nil {
				return Contents{}, explain(err)
			}
		}
		var content strings.Builder
		if _, err := s.copyNext(&content, listed); err != nil {
			return Contents{}, err
		}
		contents.Files = append(contents.Files, File{Path: path, Content: content.String()})
	}
	return contents, nil
}
