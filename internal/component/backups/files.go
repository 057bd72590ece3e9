// Package backups has the control planes back the cluster up by themselves, with a script and a systemd timer.
package backups

import (
	_ "embed"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/resource"
)

// Unit is the name of the service and of its timer.
const Unit = "installer-backup"

// InventoryPath holds the copy of the inventory that goes into each archive.
const InventoryPath = configFolder + "/cluster.yaml"

// The script knows these paths too.
const (
	scriptPath   = "/usr/local/sbin/" + Unit
	configFolder = "/etc/" + Unit
	settingsPath = configFolder + "/settings"
	bucketPath   = configFolder + "/bucket"
	servicePath  = "/etc/systemd/system/" + Unit + ".service"
	timerPath    = "/etc/systemd/system/" + Unit + ".timer"
	outcomePath  = layout.State + "/last-backup"
	// duePath is there from a change of the settings until a backup has succeeded with them.
	duePath = layout.State + "/backup-due"
)

var (
	//go:embed cluster.sh
	clusterScript string
	//go:embed archive.sh
	archiveScript string
	//go:embed bucket.sh
	bucketScript string
	//go:embed main.sh
	mainScript string
	//go:embed installer-backup.service
	serviceUnit string
	//go:embed installer-backup.timer
	timerUnit string
)

// programFiles are what a backup on this host needs, but for the copy of the inventory.
func programFiles(node inventory.Node, inv *inventory.Cluster) []resource.File {
	script := "#!/bin/sh\n# Written by installer. Backs the cluster up into " + layout.Backups + ".\n" +
		host.WithTreeFunctions(clusterScript+archiveScript+bucketScript+mainScript)
	loopback := "127.0.0.1"
	if node.InternalAddress.Is6() {
		loopback = "[::1]"
	}
	settings := fmt.Sprintf("cluster %s\nnode %s\nkeep %d\netcd https://%s:2379\napi https://%s\n",
		inv.Name, node.Name, inv.Backups.Keep, loopback, netip.AddrPortFrom(node.InternalAddress, kubeadmconfig.APIPort))
	return []resource.File{
		{Path: scriptPath, Mode: 0o700, Content: script, Secret: true}, // a release's diff would bury a plan
		{Path: settingsPath, Mode: 0o600, Content: settings},
	}
}

func inventoryFile(inv *inventory.Cluster) resource.File {
	return resource.File{Path: InventoryPath, Mode: 0o600, Content: inv.WithoutLogins(), Secret: true}
}

// bucketFiles is empty without a bucket. Only a restore takes an inventory with a bucket and no recipient.
func bucketFiles(inv *inventory.Cluster) []resource.File {
	s3 := inv.Backups.S3
	if s3 == nil || len(inv.Backups.EncryptTo) == 0 {
		return nil
	}
	text := fmt.Sprintf("endpoint %s\nregion %s\nbucket %s\nfolder %s\naccess_key %s\nsecret_key %s\n",
		s3.Endpoint, s3.Region, s3.Bucket, path.Join(s3.Prefix, inv.Name), s3.AccessKey.Reveal(), s3.SecretKey.Reveal())
	for _, recipient := range inv.Backups.EncryptTo {
		text += "recipient " + recipient + "\n"
	}
	// The nodes are not listed in no_proxy, or each new one would change this file.
	endpoint, err := url.Parse(s3.Endpoint)
	if inv.Proxy.HTTPS != "" && (err != nil || !slices.Contains(inv.NoProxyWithNodes(), endpoint.Hostname())) {
		text += fmt.Sprintf("http_proxy %s\nhttps_proxy %s\nno_proxy %s\n",
			inv.Proxy.HTTP.Reveal(), inv.Proxy.HTTPS.Reveal(), strings.Join(inv.NoProxy(), ","))
	}
	return []resource.File{{Path: bucketPath, Mode: 0o600, Content: text, Secret: true}}
}

// unitFiles relies on the schema, which lets no line end, backslash or percent sign into a schedule.
func unitFiles(schedule string) []resource.File {
	return []resource.File{
		{Path: servicePath, Content: serviceUnit},
		{Path: timerPath, Content: strings.Replace(timerUnit, "OnCalendar=", "OnCalendar="+schedule, 1)},
	}
}
