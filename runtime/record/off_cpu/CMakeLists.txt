# Each library of wrappers has its own copy, whose state its calls reach without a look-up.
rankweave_folder(off_cpu SOURCES off_cpu.c thread_state.c USES rankweave_spool_format rankweave)
