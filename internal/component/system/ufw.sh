# shellcheck shell=sh
# Gives ufw each line of the input as its arguments.
set -f
while read -r rule; do
	# shellcheck disable=SC2086 # a rule is words
	ufw $rule </dev/null >/dev/null
done
