#compdef allclear
eval "$(allclear completion zsh)"
_allclear "$@"
