#compdef rankweave
# Completion for zsh. The command itself says what may come next.
local -a reply candidates
local line

reply=("${(@f)$(${~words[1]} private-complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
[[ $reply[1] == program* ]] || compset -P 1 '--[^=]#='
case $reply[1] in
  words)
    for line in $reply[2,-1]; do
      candidates+=("${${line/$'\t'/:}%:}")
    done
    _describe rankweave candidates
    ;;
  files) _files ;;
  folders) _files -/ ;;
  program*)
    shift ${reply[1]#program } words
    (( CURRENT -= ${reply[1]#program } ))
    _normal
    ;;
esac
