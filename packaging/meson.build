datadir = get_option('datadir')
docdir = datadir / 'doc/hindcast'

configure_file(input: 'hindcast.service.in', output: 'hindcast.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('unitdir'))
install_data('hindcast.sysusers', rename: 'hindcast.conf', install_dir: 'lib/sysusers.d')
install_data('completion.bash', rename: 'hindcast',
  install_dir: datadir / 'bash-completion/completions')
install_data('hindcast.conf', '../examples/alerts.yml', '../examples/live.c',
  install_dir: docdir / 'examples')
install_data('../README.md', '../CHANGELOG.md', install_dir: docdir)
install_subdir('../docs', install_dir: docdir)
meson.add_install_script('install-config', files('hindcast.conf'))

lowdown = find_program('lowdown', required: get_option('manual'))
if lowdown.found()
  # Each output is a directory, since the program and the headers decide which pages there are.
  custom_target('manual', output: ['man1', 'man3', 'man5', 'man7'], depfile: 'manual.d',
    command: [find_program('manual/generate'), '--program', hindcast, '--lowdown', lowdown,
              '--depfile', '@DEPFILE@', '@OUTDIR@'],
    install: true, install_dir: get_option('mandir'), install_tag: 'man')
endif
