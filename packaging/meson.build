datadir = get_option('datadir')
install_data(builtin_policies, install_dir: datadir / 'sbx/policies')
install_data('policy.schema.json', install_dir: datadir / 'sbx')

install_data('CHANGELOG.md', install_dir: datadir / 'doc/sbx')

install_data('completions/sbx.bash', rename: 'sbx',
             install_dir: datadir / 'bash-completion/completions')
install_data('completions/_sbx', install_dir: datadir / 'zsh/site-functions')
install_data('completions/sbx.fish', install_dir: datadir / 'fish/vendor_completions.d')
