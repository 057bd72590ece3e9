# shellcheck shell=sh
# Removes the files after $2, and restarts the unit $2 if it runs.
# The record $1 goes last: while it is there, containerd may still run with the proxy.
record=$1 unit=$2
shift 2
rm -f -- "$@"
systemctl daemon-reload
! systemctl is-active --quiet "$unit" || systemctl restart "$unit"
rm -f -- "$record"
