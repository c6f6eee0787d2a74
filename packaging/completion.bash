# Completes hindcast's commands, options and values. It knows none of them: it reads the help.
# shellcheck shell=bash

_hindcast_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# The first words of the indented lines above the options: commands, actions, presets or formats.
# An only action is in the usage line.
_hindcast_choices() {
	sed -nE '/^(Options|Events|Examples):$/q; s/^(  |Usage: hindcast [a-z]+ )([a-z][a-z.]*) .*/\2/p' <<<"$1"
}

# A line for each option, like "-o --output FILE".
_hindcast_options() {
	sed -nE '/^Examples:$/q; s/^ {2,6}-/-/p' <<<"$1" |
		sed -E 's/  .*//; s/^(-.),/\1/; s/\[=.*//; /^-- /d'
}

_hindcast_keys() {
	local keys before=${cur%"${cur##*,}"}
	keys=$("$1" help report 2>/dev/null | tr '\n' ' ' |
		sed -E 's/.*The keys are ([^.]*)\..*/\1/; s/,| and|[A-Z]+/ /g')
	mapfile -t COMPREPLY < <(compgen -P "$before" -W "$keys" -- "${cur##*,}")
	[[ ${COMPREPLY[*]} != *: ]] || compopt -o nospace
}

_hindcast_cgroups() {
	local root
	root=$(findmnt -n -f -o TARGET -t cgroup2) || return
	mapfile -t COMPREPLY < <(compgen -d -S / -- "$root${cur:-/}")
	COMPREPLY=("${COMPREPLY[@]#"$root"}")
	COMPREPLY=("${COMPREPLY[@]//\\/\\\\}")
	compopt -o nospace
}

# _hindcast_value PROGRAM HELP OPTION, with a line of _hindcast_options.
_hindcast_value() {
	case $3 in
	*'--cgroup PATH') _hindcast_cgroups ;;
	*' FILE' | *' PATH') _filedir ;;
	*' DIR') _filedir -d ;;
	*'--by KEY,...') _hindcast_keys "$1" ;;
	*'--pid '*) _pids ;;
	*' USER') _usergroup ;;
	*' FORMAT') _hindcast_offer "$(_hindcast_choices "$2")" ;;
	esac
}

_hindcast_operands() {
	local usage=${1%%$'\n'*} choices word
	choices=$(_hindcast_choices "$1")
	for word in "${words[@]:2:cword-2}"; do
		[[ $'\n'$choices$'\n' != *$'\n'"$word"$'\n'* ]] || choices=
	done
	if [[ $usage == *'BEFORE AFTER'* && $cur ]]; then
		_filedir
	elif [[ $usage == *'[--] [COMMAND'* && $cur ]]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$cur")
	elif [[ $choices && $usage != *FORMAT* ]]; then
		_hindcast_offer "$choices"
	fi
}

_hindcast() {
	local cur prev words cword split program help options option index
	_init_completion -s -n : || return
	program=${words[0]/#\~\//$HOME/}

	if ((cword == 1)) && [[ $cur == -* ]]; then
		_hindcast_offer '--help --version'
		return
	elif ((cword == 1)) || [[ $cword == 2 && $prev == help ]]; then
		_hindcast_offer "$(_hindcast_choices "$("$program" --help 2>/dev/null)")"
		return
	fi
	for ((index = 2; index < COMP_CWORD; index++)); do
		if [[ ${COMP_WORDS[index]} == -- ]]; then
			_command_offset $((index + 1))
			return
		fi
	done

	help=$("$program" help "${words[1]}" 2>/dev/null) || return
	options=$(_hindcast_options "$help")
	while read -r option; do
		if [[ $prev == -* && " $option" == *" $prev "* && ${option##* } != -* ]]; then
			_hindcast_value "$program" "$help" "$option"
			return
		fi
	done <<<"$options"
	[[ $split == false ]] || return
	if [[ $cur == -* ]]; then
		_hindcast_offer "$({ grep -o -- '--[^ ]*' <<<"$options" && echo --help; } | sort -u)"
	else
		_hindcast_operands "$help"
	fi
}

complete -F _hindcast hindcast
