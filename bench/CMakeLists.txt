# The programs that the benchmark scripts run. Each programs/*.c may use MPI.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

set(sources "")
if(RANKWEAVE_WITH_MPI)
    file(GLOB sources CONFIGURE_DEPENDS programs/*.c)
endif()
foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    add_executable(bench_${name} "${source}")
    rankweave_compile(bench_${name})
    set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_options(bench_${name} PRIVATE LINKER:--as-needed)
    target_link_libraries(bench_${name} PRIVATE
        rankweave::rankweave MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS} m)
endforeach()

if(RANKWEAVE_WITH_MPI)
    file(GLOB sources CONFIGURE_DEPENDS programs/play_job/*.c)
    add_executable(play_job ${sources})
    rankweave_compile(play_job)
    # GCC takes MPICH's MPI_STATUSES_IGNORE for an array without room.
    set(quiet $<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)
    target_compile_options(play_job PRIVATE ${quiet})
    target_link_options(play_job PRIVATE ${quiet})
    target_link_libraries(play_job PRIVATE MPI::MPI_C)
endif()

add_executable(synthetic_run synthetic_run.c)
rankweave_compile(synthetic_run)
target_link_libraries(synthetic_run PRIVATE rankweave_pipeline)

if(has_nvtx)
    add_executable(nvtx_ranges nvtx_ranges.c)
    rankweave_compile(nvtx_ranges)
    target_include_directories(nvtx_ranges SYSTEM PRIVATE "${NVTX_INCLUDE_DIR}")
    target_link_libraries(nvtx_ranges PRIVATE ${CMAKE_DL_LIBS})
endif()
