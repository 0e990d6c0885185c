add_subdirectory(unit)
add_subdirectory(fuzz)
add_subdirectory(programs)
add_subdirectory(e2e)
