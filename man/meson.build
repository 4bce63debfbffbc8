scdoc = find_program('scdoc', required: get_option('man'), native: true)
if scdoc.found()
  foreach page : ['sbx-cookbook.7', 'sbx-git.7', 'sbx-policy.5', 'sbx-security.7', 'sbx.1']
    custom_target(input: page + '.scd', output: page, capture: true,
                  command: [find_program('render'), scdoc, '@INPUT@'],
                  install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[1])
  endforeach
endif
