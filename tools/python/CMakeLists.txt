# The package `rankweave`, in python/ of the build tree. pip installs it through build_backend.py.
set(RANKWEAVE_PYTHON "" CACHE STRING "The Python to build the package for, or OFF for none")

if(RANKWEAVE_PYTHON STREQUAL "" AND is_top_level AND NOT CMAKE_CROSSCOMPILING)
    # The system's Python comes first, because the distribution's mpi4py is built for it.
    set(candidates /usr/bin/python3 python3)
elseif(RANKWEAVE_PYTHON)
    set(candidates "${RANKWEAVE_PYTHON}")
else()
    return()
endif()
foreach(candidate IN LISTS candidates)
    execute_process(COMMAND "${candidate}" -c "import sys, sysconfig as s
assert sys.version_info >= (3, 9) and sys.implementation.name == 'cpython'
print(s.get_path('include'), s.get_config_var('EXT_SUFFIX'), sep=';', end='')"
        OUTPUT_VARIABLE facts RESULT_VARIABLE failed ERROR_QUIET)
    if(NOT failed)
        list(GET facts 0 python_headers)
        list(GET facts 1 extension_suffix)
        if(EXISTS "${python_headers}/Python.h")
            set(interpreter "${candidate}")
            break()
        endif()
    endif()
endforeach()
if(NOT interpreter AND RANKWEAVE_PYTHON)
    message(FATAL_ERROR "${RANKWEAVE_PYTHON} is not CPython 3.9 or later with its headers; "
        "on Debian and Ubuntu they are python3-dev")
elseif(NOT interpreter)
    message(STATUS "No Python with headers, so the Python package is left out")
    return()
endif()

set(package "${PROJECT_BINARY_DIR}/python/rankweave")
add_library(rankweave-python MODULE
    native/binding.c
    native/control.c
    native/cuda_span.c
    native/events.c
    native/module.c
    native/notes.c
    native/places.c
    native/quick_method.c
    native/signature.c
    native/span.c
    native/threads.c
    native/traced.c
    native/values.c)
rankweave_compile(rankweave-python)
rankweave_limit_exports(rankweave-python)
set_target_properties(rankweave-python PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX "${extension_suffix}"
    LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN/lib")
target_include_directories(rankweave-python SYSTEM PRIVATE "${python_headers}")
target_compile_definitions(rankweave-python PRIVATE PY_SSIZE_T_CLEAN)
target_compile_options(rankweave-python PRIVATE -fno-plt)
target_link_libraries(rankweave-python PRIVATE rankweave)
add_dependencies(rankweave-python rankweave-gather rankweave-sample)
if(has_cuda)
    target_link_libraries(rankweave-python PRIVATE rankweave-cuda)
else()
    target_sources(rankweave-python PRIVATE native/without_cuda.c)
    target_link_libraries(rankweave-python PRIVATE rankweave_base)
endif()

file(MAKE_DIRECTORY "${package}")
file(WRITE "${PROJECT_BINARY_DIR}/python/interpreter.txt" "${interpreter}")
file(GLOB sources CONFIGURE_DEPENDS rankweave/*.py rankweave/*.pyi rankweave/py.typed)
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME)
    file(CREATE_LINK "${source}" "${package}/${name}" COPY_ON_ERROR SYMBOLIC)
endforeach()
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/rankweave_optional.py" "${package}/_stand_in.py"
    COPY_ON_ERROR SYMBOLIC)
file(CREATE_LINK ../../bin "${package}/bin" RESULT ignored SYMBOLIC)
