allclear completion fish | source
