install_data('kprof.service', install_dir: get_option('datadir') / 'kprof')
install_data('kprof-to-pyroscope', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
