# shellcheck shell=bash
# bash completion for sbx. It needs neither bash 4 nor the bash-completion package.

# Offers those lines of stdin that start with $cur. compgen -W would expand them.
_sbx_offer() {
  local line
  while IFS= read -r line; do
    if [[ $line == "$cur"* ]]; then COMPREPLY+=("$line"); fi
  done
}

_sbx_words() { _sbx_offer < <(printf '%s\n' "$@"); }

# Takes compgen's -f or -d.
_sbx_paths() {
  local line
  compopt -o filenames 2>/dev/null
  while IFS= read -r line; do COMPREPLY+=("$line"); done < <(compgen "$1" -- "$cur")
}

_sbx_names() { _sbx_offer < <("${COMP_WORDS[0]/#\~\//$HOME/}" list 2>/dev/null | cut -d ' ' -f 1); }

_sbx_value() {
  case $1 in
    -p | --policy)
      _sbx_names
      _sbx_paths -f
      ;;
    --net) _sbx_words none host ;;
    --git) _sbx_words read-only commit write ;;
    --watch) _sbx_words none known all ;;
    --target) _sbx_words linux macos ;;
    --env | --credential) _sbx_offer < <(compgen -e) ;;
    --project | --chdir | --scratch | --overlay) _sbx_paths -d ;;
    --read | --write | --hide | --deny | --deny-write | --socket | --bwrap | --net-log | --suggest | \
      -o | --output)
      _sbx_paths -f
      ;;
  esac
}

_sbx_flags() {
  local files=(-p --policy --read --write --hide --scratch --overlay --deny --deny-write --git
    --project)
  local policy=("${files[@]}" --keep-overlays --watch --net --allow-host --env --timeout --chdir
    --bwrap --connect --listen --socket --credential --nested --forward-signals
    --no-project-policy --shared-proc)
  case $1 in
    run) _sbx_words "${policy[@]}" -c --command --net-log --draft --dry-run --target ;;
    trace) _sbx_words "${policy[@]}" -c --command --net-log --draft --suggest ;;
    check) _sbx_words "${policy[@]}" --strict --target --json ;;
    explain) _sbx_words "${policy[@]}" --host --target --json ;;
    doctor) _sbx_words "${policy[@]}" --json ;;
    init) _sbx_words --project -o --output ;;
    wrap) _sbx_words "${policy[@]}" -o --output ;;
    list) _sbx_words --json ;;
    trust) _sbx_words --revoke --list --json ;;
    allow) _sbx_words --run --read --write --connect --listen ;;
    draft) _sbx_words "${files[@]}" --all --stat --force --skip-conflicts --json ;;
    clean) _sbx_words --all --project ;;
  esac
  _sbx_words -h --help
}

# Completes the command line that starts at word $1.
_sbx_program() {
  if declare -F _command_offset >/dev/null; then
    _command_offset "$1"
  elif (($1 == COMP_CWORD)); then
    _sbx_offer < <(compgen -c -- "$cur")
  else
    _sbx_paths -f
  fi
}

_sbx() {
  local cur=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} flag='' operand='' i
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    case $cur in
      -*) _sbx_words --help --version ;;
      */* | .*) _sbx_paths -f ;;
      *) _sbx_words run trace check explain doctor init import wrap list show trust allow draft clean ;;
    esac
    return 0
  fi

  # $flag is the one whose value comes next. bash makes a word of each = and : in a value.
  for ((i = 2; i < COMP_CWORD; i++)); do
    case $flag,${COMP_WORDS[i]} in
      *,[=:]) flag=${flag:-rest} ;;
      ?*,*) flag='' ;;
      ,--dry-run | ,--strict | ,--json | ,-h | ,--help | ,-[!-]?*) ;;
      ,--keep-overlays | ,--nested | ,--forward-signals | ,--no-project-policy | ,--shared-proc) ;;
      ,--revoke | ,--list | ,--all | ,--stat | ,--force | ,--skip-conflicts) ;;
      ,--) operand=${operand:-$((i + 1))} ;;
      ,-*) flag=${COMP_WORDS[i]} ;;
      *) operand=${operand:-$i} ;;
    esac
  done

  if [[ $operand && ($command == run || $command == trace) ]]; then
    _sbx_program "$operand"
  elif [[ $flag ]]; then
    cur=${cur#=}
    _sbx_value "$flag"
  elif [[ $cur == -* ]]; then
    _sbx_flags "$command"
  else
    case $command in
      run | trace | wrap) [[ $operand ]] || _sbx_program "$COMP_CWORD" ;;
      show) [[ $operand ]] || _sbx_names ;;
      draft) if [[ $operand ]]; then _sbx_paths -f; else _sbx_words list diff apply discard; fi ;;
      explain | import | trust | */* | *.toml) _sbx_paths -f ;;
    esac
  fi
  return 0
}

complete -F _sbx sbx
