install_data('kprof.bash', rename: 'kprof', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('_kprof', install_dir: get_option('datadir') / 'zsh/vendor-completions')
install_data('kprof.fish', install_dir: get_option('datadir') / 'fish/vendor_completions.d')
