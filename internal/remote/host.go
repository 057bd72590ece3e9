package remote

import "errors"

// ErrHostKey is wrapped by errors that mean a host's key is unknown, changed or revoked. Trying again cannot help.
var ErrHostKey = errors.New("host key is not trusted")

// SessionEnv is set for every command but jobs. It names a private folder on the host,
// which disappears when the host sees the connection end.
const SessionEnv = "INSTALLER_SESSION"
