# Compiles a .cu file of the tests or the example into an object that a C program can link. CMake's
# own CUDA language would add seconds to every configuration. Further arguments are include folders.
function(rankweave_compile_kernels object_variable source)
    get_filename_component(name "${source}" NAME_WE)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.cu.o")
    set(headers "${PROJECT_SOURCE_DIR}/runtime/include")
    list(TRANSFORM ARGN PREPEND "-I" OUTPUT_VARIABLE includes)
    add_custom_command(OUTPUT "${object}"
        COMMAND "${NVCC_EXECUTABLE}" -c "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${object}"
            -arch=compute_75 -allow-unsupported-compiler
            -Xcompiler -fPIC,-fno-exceptions,-fno-threadsafe-statics
            -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX "-I${headers}" ${includes}
        DEPENDS "${source}" "${headers}/rankweave.h" "${headers}/rankweave_cuda.h"
        VERBATIM)
    set(${object_variable} "${object}" PARENT_SCOPE)
endfunction()
