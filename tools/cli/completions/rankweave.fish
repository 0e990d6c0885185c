# Completion for fish. The command itself says what may come next.
function __rankweave_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l reply ($words[1] private-complete $words[2..-1] "$current" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]+=' "$current")
    set -l value (string replace -r -- '^--[^=]+=' '' "$current")

    set -l candidates
    switch "$reply[1]"
        case words
            set candidates $reply[2..-1]
        case files
            set candidates (__fish_complete_path "$value")
        case folders
            set candidates (__fish_complete_directories "$value")
        case 'program *'
            set -l first (math (string split ' ' $reply[1])[2] + 1)
            complete -C (string join ' ' -- (string escape -- $words[$first..-1]) "$current")
    end
    string join \n -- "$option"$candidates
end

complete -c rankweave -f -a '(__rankweave_complete)'
