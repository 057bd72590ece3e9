# shellcheck shell=sh
# Makes the certificate and key on standard input the kubelet's, in the layout that its own rotation keeps.
folder=/var/lib/kubelet/pki
current=$folder/kubelet-client-current.pem
new=$folder/kubelet-client-$(date -u +%Y-%m-%d-%H-%M-%S).pem
conf=/etc/kubernetes/kubelet.conf
umask 077
mkdir -p "$folder"
cat >"$new"
sed -E "s#^( *client-(certificate|key))(-data)?:.*#\\1: $current#" "$conf" >"$conf.new"
sync "$new" "$conf.new"
ln -sf "$new" "$current.new"
mv "$current.new" "$current"
mv "$conf.new" "$conf"
systemctl restart kubelet.service
