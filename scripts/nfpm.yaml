# The deb and rpm packages. scripts/dist sets the variables, and has scripts/install fill usr/ first.
name: installer
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: Installer maintainers <maintainers@users.noreply.installer.example>
description: |-
  Installs and upgrades Kubernetes on your own hosts, over SSH
  It turns a cluster.yaml and bare Linux hosts into a kubeadm cluster,
  and keeps that cluster as the file describes it.
contents:
  - {src: usr/bin/installer, dst: /usr/bin/installer}
  - {src: usr/share/bash-completion/completions/installer, dst: /usr/share/bash-completion/completions/installer}
  - {src: usr/share/fish/vendor_completions.d/installer.fish, dst: /usr/share/fish/vendor_completions.d/installer.fish}
  - {src: usr/share/zsh/site-functions/_installer, dst: /usr/share/zsh/vendor-completions/_installer, packager: deb}
  - {src: usr/share/zsh/site-functions/_installer, dst: /usr/share/zsh/site-functions/_installer, packager: rpm}
