# fish completion for sbx.

# Prints the sandboxed command's words so far. Fails while sbx's own flags may still come.
function __sbx_program_words
    set -l words (commandline -opc)
    contains -- "$words[2]" run trace; or return 1
    set -e words[1..2]
    while set -q words[1]
        switch $words[1]
            case --
                string join \n -- $words[2..]
                return 0
            case --dry-run --keep-overlays --nested --forward-signals --no-project-policy --shared-proc -h --help '--*=*'
                set -e words[1]
            case '--*' -p -c
                set -e words[1..2]
            case '-*'
                set -e words[1]
            case '*'
                string join \n -- $words
                return 0
        end
    end
    return 1
end

function __sbx_program
    set -l words (__sbx_program_words | string escape) (commandline -ct)
    complete --do-complete="$words"
end

# Whether the flags of one of these commands may come next.
function __sbx_in
    set -l words (commandline -opc)
    contains -- "$words[2]" $argv; and not __sbx_program_words >/dev/null
end

function __sbx_policies
    set -l words (commandline -opc)
    $words[1] list 2>/dev/null | string replace -r ' +\S+ +' \t
end

set -l first 'test (count (commandline -opc)) = 1'
complete -c sbx -f
complete -c sbx -n $first -a run -d 'Run a command in the sandbox'
complete -c sbx -n $first -a trace -d 'Run a command, then list what was refused'
complete -c sbx -n $first -a check -d 'Validate a policy'
complete -c sbx -n $first -a explain -d 'Show the effective policy, or a verdict'
complete -c sbx -n $first -a doctor -d 'Test this host and a policy with a real launch'
complete -c sbx -n $first -a init -d 'Write a starter policy'
complete -c sbx -n $first -a import -d 'Convert the settings of sandbox-runtime or Claude Code'
complete -c sbx -n $first -a wrap -d 'Write a wrapper that runs a tool in the sandbox'
complete -c sbx -n $first -a list -d 'List the named policies'
complete -c sbx -n $first -a show -d 'Print a named policy'
complete -c sbx -n $first -a trust -d 'Let plain runs use the sbx.toml of a project'
complete -c sbx -n $first -a allow -d 'Add hosts, ports or folders to a live run, or list live runs'
complete -c sbx -n $first -a draft -d 'List, compare, apply or discard drafts'
complete -c sbx -n $first -a clean -d 'Remove kept overlays'
complete -c sbx -n $first -l version -d 'Print the version'
complete -c sbx -n "$first; and string match -q '*/*' -- (commandline -ct)" -F
complete -c sbx -n 'not __sbx_program_words >/dev/null' -s h -l help -d 'Show the help'

set -l policy '__sbx_in run trace check explain doctor wrap'
complete -c sbx -n "$policy draft" -s p -l policy -rF -a '(__sbx_policies)' -d 'A policy to layer on'
complete -c sbx -n "$policy draft" -l read -rF -d 'Make a path readable, and only that'
complete -c sbx -n "$policy draft" -l write -rF -d 'Make a path writable'
complete -c sbx -n "$policy draft" -l hide -rF -d 'Make a path unreadable, but for grants below it'
complete -c sbx -n "$policy draft" -l scratch -xa '(__fish_complete_directories)' -d 'An empty, passing folder'
complete -c sbx -n "$policy draft" -l overlay -xa '(__fish_complete_directories)' -d 'Writes never reach it'
complete -c sbx -n $policy -l keep-overlays -d 'Keep what is written to overlays, for later runs'
complete -c sbx -n "$policy draft" -l deny -rF -d 'Forbid reading and changing'
complete -c sbx -n "$policy draft" -l deny-write -rF -d 'Forbid changing'
complete -c sbx -n "$policy draft" -l git -xa 'read-only commit write' -d 'How much of .git may change'
complete -c sbx -n $policy -l watch -xa 'none known all' -d 'Put rules back when files are replaced'
complete -c sbx -n $policy -l net -xa 'none host' -d 'No network, or all of it'
complete -c sbx -n $policy -l allow-host -x -d 'Allow a host, through the proxy'
complete -c sbx -n $policy -l connect -x -d 'Reach a port on the loopback of the host'
complete -c sbx -n $policy -l listen -x -d 'Publish a port on the loopback of the host'
complete -c sbx -n $policy -l socket -rF -d 'Reach a Unix socket of the host'
complete -c sbx -n $policy -l credential -xa '(set -xn)=' -d 'Keep a key outside, for some hosts'
complete -c sbx -n $policy -l no-project-policy -d 'Leave out the trusted sbx.toml of the project'
complete -c sbx -n $policy -l shared-proc -d 'Use the /proc of the host, where a fresh one is refused'
complete -c sbx -n $policy -l nested -d 'Let the command make sandboxes of its own'
complete -c sbx -n $policy -l forward-signals -d 'Pass signals on to the command'
complete -c sbx -n $policy -l env -xa '(set -xn)' -d 'Keep a variable, or set it'
complete -c sbx -n $policy -l timeout -x -d 'End the command after this long'
complete -c sbx -n "$policy init draft clean" -l project -xa '(__fish_complete_directories)' -d 'The project'
complete -c sbx -n $policy -l chdir -xa '(__fish_complete_directories)' -d 'The working folder'
complete -c sbx -n $policy -l bwrap -rF -d 'The bubblewrap to use'

complete -c sbx -n '__sbx_in run trace' -s c -l command -x -d 'Run a string with /bin/sh'
complete -c sbx -n '__sbx_in run trace' -l net-log -rF -d 'Append each network decision, as JSON'
complete -c sbx -n '__sbx_in run trace' -l draft -x -d 'Send writes to the project into a draft'
complete -c sbx -n '__sbx_in run' -l dry-run -d 'Print what the backend would get'
complete -c sbx -n '__sbx_in run check explain' -l target -xa 'linux macos' -d 'The system to plan for'
complete -c sbx -n '__sbx_in trace' -l suggest -rF -d 'Write the suggested policy'
complete -c sbx -n '__sbx_in check' -l strict -d 'Fail on warnings too'
complete -c sbx -n '__sbx_in check explain doctor list trust draft' -l json -d 'Print JSON'
complete -c sbx -n '__sbx_in explain' -l host -x -d 'Ask about a host'
complete -c sbx -n '__sbx_in init wrap' -s o -l output -rF -d 'Where to write'
complete -c sbx -n '__sbx_in trust' -l revoke -d 'Stop trusting it'
complete -c sbx -n '__sbx_in trust' -l list -d 'List the trusted files'
complete -c sbx -n '__sbx_in allow' -l run -xa '(__fish_complete_pids)' -d 'The run to change'
complete -c sbx -n '__sbx_in allow' -l read -rF -d 'Make a path readable'
complete -c sbx -n '__sbx_in allow' -l write -rF -d 'Print the line that starts the run again with it'
complete -c sbx -n '__sbx_in allow' -l connect -x -d 'Reach a port on the loopback of the host'
complete -c sbx -n '__sbx_in allow' -l listen -x -d 'Publish a port on the loopback of the host'
complete -c sbx -n '__sbx_in draft clean' -l all -d 'For every project'
complete -c sbx -n '__sbx_in draft' -l stat -d 'Only name the changed files'
complete -c sbx -n '__sbx_in draft' -l force -d 'Apply over later changes'
complete -c sbx -n '__sbx_in draft' -l skip-conflicts -d 'Apply all but the conflicts'

set -l has_action '__fish_seen_subcommand_from list diff apply discard'
complete -c sbx -n "__sbx_in draft; and not $has_action" -a 'list diff apply discard'
complete -c sbx -n '__sbx_in draft; and __fish_seen_subcommand_from apply' -F
complete -c sbx -n '__sbx_in show' -a '(__sbx_policies)'
complete -c sbx -n '__sbx_in explain import trust' -F
complete -c sbx -n '__sbx_in run trace wrap; or __sbx_program_words >/dev/null' -a '(__sbx_program)'
