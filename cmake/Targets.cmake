# How our targets are compiled and where they are put.

# The build tree is laid out as an installed one, so the programs find their libraries in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
file(RELATIVE_PATH library_folder_from_program
    "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
get_filename_component(CMAKE_LIBRARY_OUTPUT_DIRECTORY
    "${PROJECT_BINARY_DIR}/bin/${library_folder_from_program}" ABSOLUTE)

include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C)

function(rankweave_compile target)
    # The paths that every event takes cross many small files.
    set_target_properties(${target} PROPERTIES
        INTERPROCEDURAL_OPTIMIZATION_RELEASE ${has_lto}
        INTERPROCEDURAL_OPTIMIZATION_RELWITHDEBINFO ${has_lto})
    # That way, clang would make the wrappers' weak references to the unwinder strong.
    if(target MATCHES "^rankweave-wrappers" AND CMAKE_C_COMPILER_ID MATCHES Clang)
        target_compile_options(${target} PRIVATE -fno-lto)
    endif()
    set_target_properties(${target} PROPERTIES
        C_STANDARD 11 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
    # A dependency in a prefix of its own, such as a module's, is still found once we are installed.
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    target_include_directories(${target} PRIVATE
        "${PROJECT_SOURCE_DIR}/runtime" "${PROJECT_SOURCE_DIR}/runtime/include")
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE RANKWEAVE_VERSION="${PROJECT_VERSION}")
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wconversion -Wshadow -Wmissing-prototypes -Wformat=2
        $<$<BOOL:${RANKWEAVE_WERROR}>:-Werror>)
    if(RANKWEAVE_SANITIZE)
        target_compile_options(${target} PRIVATE
            -fsanitize=${RANKWEAVE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
        target_link_options(${target} PRIVATE -fsanitize=${RANKWEAVE_SANITIZE})
    endif()
endfunction()

# All that is installed, and nothing else.
add_custom_target(rankweave-product)

# Exports only what the version script of its name in exports/ lists. The modules for all MPIs
# share one.
function(rankweave_limit_exports target)
    string(REGEX REPLACE "^(rankweave-(wrappers|commands))-.*" "\\1" name ${target})
    set(script "${PROJECT_BINARY_DIR}/exports/${name}.map")
    configure_file("${PROJECT_SOURCE_DIR}/cmake/exports/${name}.map" "${script}" @ONLY)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()

# A library that is loaded into users' programs. It stays loaded, since it leaves callbacks behind.
function(rankweave_shared_library target)
    rankweave_compile(${target})
    rankweave_limit_exports(${target})
    add_dependencies(rankweave-product ${target})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN")
    # Binding a function at its first call would save all vector registers on the program's stack.
    target_link_options(${target} PRIVATE LINKER:-z,nodelete,-z,now LINKER:--as-needed)
    if(NOT RANKWEAVE_SANITIZE)
        target_link_options(${target} PRIVATE LINKER:-z,defs)
    endif()
endfunction()

# The module NAME-INTERFACE, which is compiled against the mpi.h of that binary interface.
function(rankweave_mpi_module name interface)
    set(module ${name}-${interface})
    add_library(${module} MODULE)
    rankweave_shared_library(${module})
    set_target_properties(${module} PROPERTIES SUFFIX ".so.${PROJECT_VERSION}")
    target_include_directories(${module} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_compile_options(${module} PRIVATE ${mpi_flags_${interface}})
    install(TARGETS ${module} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endfunction()

# rankweave_folder(NAME [OBJECT] SOURCES file... USES target...) makes the target rankweave_NAME of the
# current folder. It is an OBJECT library if a shared one takes all of it, for its exports.
function(rankweave_folder name)
    cmake_parse_arguments(PARSE_ARGV 1 folder OBJECT "" "SOURCES;USES")
    if(folder_OBJECT)
        add_library(rankweave_${name} OBJECT ${folder_SOURCES})
    else()
        add_library(rankweave_${name} STATIC ${folder_SOURCES})
    endif()
    rankweave_compile(rankweave_${name})
    target_link_libraries(rankweave_${name} PUBLIC ${folder_USES})
endfunction()
