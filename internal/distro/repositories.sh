# shellcheck shell=sh
# Prints the repository files other than ours whose names have the further ending $1.
# subscription-manager writes redhat.repo anew whenever dnf runs, so that one cannot be set aside.
for file in /etc/apt/sources.list"$1" /etc/apt/sources.list.d/*.list"$1" /etc/apt/sources.list.d/*.sources"$1" \
	/etc/yum.repos.d/*.repo"$1"; do
	case ${file##*/} in installer.list | installer.sources | installer.repo | redhat.repo) continue ;; esac
	[ ! -e "$file" ] || printf '%s\n' "$file"
done
