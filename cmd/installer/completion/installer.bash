# shellcheck shell=bash
# Load with: eval "$(installer completion bash)"
_installer() {
	local candidate
	COMPREPLY=()
	while IFS= read -r candidate; do
		COMPREPLY+=("$candidate")
	done <<<"$("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)"
	[[ -n ${COMPREPLY[0]} ]] || COMPREPLY=()
}
complete -o default -F _installer installer
