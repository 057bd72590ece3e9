package diag

import (
	"fmt"
	"strings"
)

// Closest returns the candidate that word is most likely a slip for, or "".
func Closest(word string, candidates []string) string {
	fold := strings.NewReplacer("-", "", "_", "", " ", "")
	typed := fold.Replace(strings.ToLower(word))
	best, limit := "", min(len(typed)/4+1, 4)
	for _, candidate := range candidates {
		known := fold.Replace(strings.ToLower(candidate))
		if len(typed) > len(known)+limit {
			continue
		}
		if d := distance(typed, known); d <= limit && d < len(known) {
			best, limit = candidate, d-1
		}
	}
	return best
}

// Suggest returns `; did you mean "x"?` for the closest candidate, or "".
func Suggest(word string, candidates []string) string {
	if closest := Closest(word, candidates); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
