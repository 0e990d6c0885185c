set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

foreach(example annotations training_step)
    add_executable(${example} ${example}.c)
    rankweave_compile(${example})
    target_link_libraries(${example} PRIVATE rankweave::rankweave MPI::MPI_C Threads::Threads)
endforeach()

if(has_nvcc AND has_nccl AND has_nvtx)
    rankweave_compile_kernels(object gpu_step.cu
        "${NCCL_INCLUDE_DIR}" "${NVTX_INCLUDE_DIR}" ${MPI_C_INCLUDE_DIRS})
    add_executable(gpu_step "${object}")
    rankweave_compile(gpu_step)
    set_target_properties(gpu_step PROPERTIES LINKER_LANGUAGE C)
    target_link_libraries(gpu_step PRIVATE
        rankweave::cuda MPI::MPI_C "${NCCL_LIBRARY}" "${CUDART_LIBRARY}" ${CMAKE_DL_LIBS})
endif()
