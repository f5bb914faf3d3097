package testbed

// Share makes a thing once for the whole test binary, for servers that other packages start. Main stops it.
func Share[Thing any](t T, name string, create func(T) Thing) Thing { return share(t, name, create) }
