package inventory

import "installer/internal/secret"

// Backups says when the control planes back the cluster up, and where to.
type Backups struct {
	// Schedule is in systemd's calendar form. Enrichment leaves it empty for a schedule that is off.
	Schedule string `json:"schedule"`
	Keep     int    `json:"keep"`
	// EncryptTo are age's public keys.
	EncryptTo []string `json:"encrypt_to"`
	S3        *S3      `json:"s3"`
}

// S3 is a bucket that gets a copy of each backup. It is addressed by path, as ENDPOINT/BUCKET/KEY.
type S3 struct {
	Endpoint  string       `json:"endpoint"`
	Region    string       `json:"region"`
	Bucket    string       `json:"bucket"`
	Prefix    string       `json:"prefix"`
	AccessKey secret.Value `json:"access_key"`
	SecretKey secret.Value `json:"secret_key"`
}
