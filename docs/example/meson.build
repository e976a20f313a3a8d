# What scripts/run profiles when it is given no command.
executable('wordfreq', 'wordfreq.c', override_options: ['optimization=2', 'debug=true'])
