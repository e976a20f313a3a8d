foreach name : ['rule_cache'] + (is_x86_64 ? ['every_instruction', 'walks'] : [])
  test(name, executable('test_' + name, 'test_@0@.c'.format(name),
    dependencies: [unwinder_dependency, cmocka],
    override_options: unsanitized,
    build_by_default: false))
endforeach
