# shellcheck shell=sh
# Removes what an interrupted init wrote, which may predate a correction to the inventory.
# The CAs and etcd's data stay.
cd /etc/kubernetes || exit
rm -f admin.conf super-admin.conf controller-manager.conf scheduler.conf kubelet.conf \
	pki/apiserver.crt pki/apiserver.key
for file in *.conf manifests/* pki/*.crt pki/*.key pki/*.pub pki/etcd/*.crt pki/etcd/*.key; do
	[ ! -f "$file" ] || [ -s "$file" ] || rm -f -- "$file"
done
