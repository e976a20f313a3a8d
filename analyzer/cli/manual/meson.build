generate_manual = executable('generate', 'completion.c', 'generate.c', 'man.c',
  dependencies: analyzer_dependency)

foreach page : [
  ['profinj.1.in', 'profinj.1', get_option('mandir') / 'man1'],
  ['completion.bash', 'profinj', get_option('datadir') / 'bash-completion/completions'],
  ['completion.zsh', '_profinj', get_option('datadir') / 'zsh/site-functions'],
]
  custom_target(input: page[0], output: page[1],
    command: [generate_manual, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: page[2])
endforeach
