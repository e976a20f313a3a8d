subdir(host_machine.cpu_family())
