# shellcheck shell=sh
# Enables the unit $2, and has systemctl do $1 to it.
systemctl daemon-reload
systemctl is-enabled --quiet "$2" || systemctl enable --quiet --no-reload "$2"
systemctl reset-failed "$2" 2>/dev/null || true
systemctl "$1" "$2"
