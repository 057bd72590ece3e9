# shellcheck shell=sh disable=SC2016
# Tries each line of the input, "KIND ADDRESS PORT", and prints its number and what came of it. $1 is the host's name.
name=$1

# Some networks look into the tunnels' ports, so the text follows a VXLAN and an Ethernet header.
datagrams='for _ in 1 2 3; do
	printf "\10\0\0\0\0\0\1\0\2\0\0\0\0\1\2\0\0\0\0\2\210\265%s\n" "$3" >"/dev/udp/$1/$2"
	sleep 0.1
done'
connection='exec 3<>"/dev/tcp/$1/$2" && echo connected'
# 64 KiB are several full segments at any MTU, and they travel both ways.
transfer=$connection' && { head -c 65536 /dev/zero >&3 & } && [ "$(head -c 65536 <&3 | wc -c)" = 65536 ] && echo whole'

knock() {
	seconds=4
	case $1 in
	udp) program=$datagrams ;;
	tcp) program=$connection ;;
	glance) program=$connection seconds=1.2 ;;
	bulk) program=$transfer ;;
	esac
	status=0
	said=$(timeout $seconds bash -c "$program" knock "$2" "$3" "$name" 2>&1 </dev/null) || status=$?
	case $1:$status:$said in
	*:12[5-7]:*) echo "$said" >&2 ;;
	udp:* | *:0:*) echo open ;;
	*:connected*) echo stalled ;;
	*:124:*) echo silent ;;
	*"Connection refused"*) echo refused ;;
	*) echo unreachable ;;
	esac
}

n=0
while read -r kind address port; do
	echo "$n $(knock "$kind" "$address" "$port")" &
	[ $(((n += 1) % 64)) != 0 ] || wait
done
wait
