# complete.zsh FOLDER LINE: prints what the completion in FOLDER offers at the end of LINE.
# zsh completes only at a terminal, so this types into a second zsh, and records what that adds.
export FOLDER=$1 OFFERS=~/offers
: >$OFFERS
cat >~/.zshrc <<'END'
fpath=($FOLDER ${(M)fpath:#*/functions*})
autoload -U compinit && compinit -u
compadd() {
  local -a hits
  if (( ! ${@[(I)-[OAD]]} )); then
    builtin compadd -O hits "$@"
    print -rl -- $hits >>$OFFERS
  fi
  builtin compadd "$@"
}
finish() { zle complete-word; print FINISHED }
zle -N finish
bindkey '^I' finish
PS1=READY
END
zmodload zsh/zpty
zpty shell zsh -d -i
zpty -r -m shell screen '*READY*' || exit
zpty -w -n shell $2$'\t'
zpty -r -m shell screen '*FINISHED*' || exit
zpty -d shell
cat $OFFERS
