# shellcheck shell=sh disable=SC2016
# Sends its input to the DNS server $1 as one datagram, and prints the answer in hexadecimal, or nothing if none comes.
timeout 2 bash -c 'exec 3<>"/dev/udp/$1/53" && dd bs=512 count=1 iflag=fullblock status=none >&3 &&
	dd bs=4096 count=1 status=none <&3' \
	lookup "$1" 2>/dev/null | od -An -v -tx1
