# Completion for bash. The command itself says what may come next.
_rankweave() {
  local typed=() starts=() reply line=${COMP_LINE:0:COMP_POINT} word i

  # bash also splits at = and :, so the parts that no space divides are joined again.
  for ((i = 0; i <= COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if ((i == 0)) || [[ $line == [[:space:]]* ]]; then
      typed+=("")
      starts+=("$i")
    fi
    line=${line#"${line%%[![:space:]]*}"}
    typed[-1]+=${line:0:${#word}}
    line=${line:${#word}}
  done
  mapfile -t reply < <("${1/#\~\//$HOME/}" private-complete "${typed[@]:1}" 2>/dev/null)

  COMPREPLY=()
  case ${reply[0]-} in
  words)
    reply=("${reply[@]%%$'\t'*}")
    mapfile -t COMPREPLY < <(compgen -W "${reply[*]:1}" -- "$2")
    ;;
  files) compopt -o default ;;
  folders) compopt -o dirnames ;;
  program*)
    i=${starts[${reply[0]#program }]}
    if declare -F _command_offset >/dev/null; then
      _command_offset "$i"
    elif ((i == COMP_CWORD)) && [[ $2 != */* ]]; then
      mapfile -t COMPREPLY < <(compgen -c -- "$2")
    else
      compopt -o default
    fi
    ;;
  esac
}
complete -F _rankweave rankweave
