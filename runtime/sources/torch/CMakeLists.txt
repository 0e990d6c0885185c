# The library that `run` preloads, and beside it the Python code that it loads into PyTorch.
set(python_folder rankweave-${PROJECT_VERSION}/_rankweave_torch)

add_library(rankweave-torch MODULE
    calls.c entry.c operation_ends.c passing_on.c quick_functions.c rank.c spans.c)
rankweave_shared_library(rankweave-torch)
set_target_properties(rankweave-torch PROPERTIES SUFFIX ".so.${PROJECT_VERSION}")
target_compile_definitions(rankweave-torch PRIVATE PYTHON_FOLDER="${python_folder}")
# PyTorch's exceptions pass through us.
target_compile_options(rankweave-torch PRIVATE -fasynchronous-unwind-tables)
target_link_libraries(rankweave-torch PRIVATE rankweave_off_cpu rankweave_model rankweave Threads::Threads ${CMAKE_DL_LIBS})
install(TARGETS rankweave-torch LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")

file(GLOB sources CONFIGURE_DEPENDS _rankweave_torch/*.py)
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME)
    configure_file("${source}" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${python_folder}/${name}" COPYONLY)
endforeach()
install(FILES ${sources} DESTINATION "${CMAKE_INSTALL_LIBDIR}/${python_folder}")
