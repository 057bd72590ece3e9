package remote

import "sync"

// joined holds the results of WithFunctions. Scripts are constant, so there are few.
var joined sync.Map

// WithFunctions returns a script after the shell functions that it calls. All hosts' commands share one copy.
func WithFunctions(functions, script string) string {
	key := [2]string{functions, script}
	text, found := joined.Load(key)
	if !found {
		text, _ = joined.LoadOrStore(key, functions+script)
	}
	return text.(string)
}
