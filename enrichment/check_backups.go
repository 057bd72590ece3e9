package enrichment

import (
	"net/url"
	"strings"

	"filippo.io/age"

	"installer/internal/doc"
)

// checkBackups also leaves the settings in the one form that their users expect.
func (c checker) checkBackups() {
	backups, section := &c.cluster.Backups, c.root.Get("backups")
	backups.Schedule = strings.TrimSpace(backups.Schedule)
	if on, isFlag := doc.ParseBool(backups.Schedule); isFlag && on {
		c.refuse(section.Get("schedule"), "expected a time such as daily; leave the key out for the default")
	} else if isFlag {
		backups.Schedule = ""
	}
	for _, n := range section.Get("encrypt_to").List() {
		c.checkRecipient(n)
	}
	if backups.S3 == nil {
		return
	}
	if len(backups.EncryptTo) == 0 && !c.invalid[section.Get("encrypt_to")] {
		c.refuseUnlessRescue(section.Get("s3"), "needs backups.encrypt_to, since a backup holds the cluster's keys; "+
			"`age-keygen` makes a key")
	}
	s3 := backups.S3
	s3.Endpoint, s3.Prefix = strings.TrimRight(s3.Endpoint, "/"), strings.Trim(s3.Prefix, "/")
	if at, err := url.Parse(s3.Endpoint); err != nil || at.Hostname() == "" || s3.Endpoint != at.Scheme+"://"+at.Host {
		c.refuse(section.Get("s3", "endpoint"), "expected only a scheme, a host and perhaps a port, "+
			"such as https://s3.example.com; the bucket, the prefix and the login have keys of their own")
	}
}

// checkRecipient quotes nothing, since what is no public key may be a private one.
func (c checker) checkRecipient(n *doc.Node) {
	if strings.Contains(strings.ToUpper(n.Text), "AGE-SECRET-KEY-") {
		n.Secret = true
		c.refuse(n, "this is a private key, which must stay out of the inventory; `age-keygen -y FILE` prints its public key")
	} else if strings.HasPrefix(n.Text, "age1pq1") {
		c.refuse(n, "this is a post-quantum key, which the age of most systems cannot encrypt to; "+
			"`age-keygen -pq=false` makes a classic one")
	} else if _, err := age.ParseX25519Recipient(n.Text); err != nil {
		c.refuse(n, "expected a public key as `age-keygen -y FILE` prints it: age1 and 58 more letters and digits")
	}
}
