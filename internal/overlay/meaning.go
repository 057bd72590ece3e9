package overlay

import "slices"

// Same reports whether two configurations mean the same to a program with these defaults.
func Same(defaults, a, b Document) bool {
	return equal(stated(defaults, Copy(a)), stated(defaults, Copy(b)))
}

// Equal reports whether two documents differ only in spelling: the order of keys, "5m" for "5m0s", or an empty value.
func Equal(a, b Document) bool { return Same(nil, a, b) }

// EqualValues is Equal for two values of any kind.
func EqualValues(a, b any) bool { return Equal(Document{"": a}, Document{"": b}) }

// HasItem reports whether a list has an item, however that is spelt.
func HasItem(list []any, item any) bool {
	return slices.ContainsFunc(list, func(other any) bool { return EqualValues([]any{item}, []any{other}) })
}

func equal(a, b Document) bool { return len(Lacking(a, b))+len(Lacking(b, a)) == 0 }

// meansZero names the fields whose empty text or zero is a choice. In any other, it stands for the default.
func meansZero(key string) bool {
	return slices.Contains([]string{"resolvConf", "tcpEstablishedTimeout", "tcpCloseWaitTimeout"}, key)
}

// stated leaves out what equals its default, and puts each other value in a list, so that no zero passes for a gap.
func stated(defaults, document Document) Document {
	rest := Document{}
	for key, value := range document {
		child, isMap := value.(Document)
		list, isList := value.([]any)
		unset := value == "" || value == "0s" || value == 0.0 && (key == "qps" || key == "burst")
		switch {
		case isMap:
			rest[key] = stated(Get[Document](defaults, key), child)
		case value == nil, isList && len(list) == 0 && defaults[key] == nil, unset && !meansZero(key):
		case defaults[key] == nil || !equivalent(value, defaults[key]):
			rest[key] = []any{value}
		}
	}
	return rest
}
