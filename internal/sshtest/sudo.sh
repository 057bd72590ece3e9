# shellcheck shell=sh
# Stands in for sudo, in words and in how it takes passwords from standard input.
fail() {
	echo "$1" >&2
	exit 1
}
ask=true prompt=Password:
while [ "$1" != -- ]; do
	case $1 in
	-n) ask=false ;;
	-p) prompt=$2 && shift ;;
	esac
	shift
done
shift
if $TEST_SUDO_TTY && [ ! -t 0 ]; then fail "sudo: sorry, you must have a tty to run sudo"; fi
required="sudo: a password is required" wrong="Sorry, try again."
if $TEST_SUDO_RUST; then
	prompt="[sudo: $prompt] Password: " required="sudo-rs: interactive authentication is required"
	wrong="sudo-rs: Authentication failed, try again."
fi
while [ -n "$TEST_SUDO_PASSWORD" ]; do
	$ask || fail "$required"
	printf %s "$prompt" >&2
	IFS= read -r answer || fail "sudo: no password was provided"
	[ "$answer" != "$TEST_SUDO_PASSWORD" ] || break
	echo "$wrong" >&2
done
if $TEST_SUDO_DENIED; then fail "admin is not in the sudoers file."; fi
TEST_UID=0 exec "$@"
