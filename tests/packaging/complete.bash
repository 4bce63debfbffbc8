# shellcheck shell=bash
# complete.bash FOLDER LINE: prints what the completion in FOLDER offers at the end of LINE.
# shellcheck source=/dev/null
source "$1/sbx.bash"
read -ra COMP_WORDS <<<"${2//=/ = }"
if [[ $2 == *' ' ]]; then COMP_WORDS+=(''); fi
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
read -r _ _ function _ < <(complete -p sbx)
"$function"
printf '%s\n' "${COMPREPLY[@]}"
