# The three layers that docs/gpu.md describes. The end-to-end tests run the programs of the first two.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# add_gpu_program(NAME SOURCE LIBRARY...)
function(add_gpu_program name source)
    add_executable(${name} ${source})
    rankweave_compile(${name})
    target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    foreach(folder CUDA_INCLUDE_DIR NVTX_INCLUDE_DIR NCCL_INCLUDE_DIR)
        if(${folder})
            target_include_directories(${name} SYSTEM PRIVATE "${${folder}}")
        endif()
    endforeach()
    target_link_libraries(${name} PRIVATE ${ARGN} Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

# Layer 1: NVIDIA's real libraries and headers, with no driver.
if(has_cudart)
    add_gpu_program(cuda_runtime_user driverless/cuda_runtime_user.c rankweave::cuda "${CUDART_LIBRARY}")
endif()
if(has_nvtx AND has_nccl)
    add_gpu_program(nccl_user driverless/nccl_user.c "${NCCL_LIBRARY}")
endif()
if(has_nvtx)
    add_gpu_program(nvtx_stack_use driverless/nvtx_stack_use.c)
    add_gpu_program(nvtx_user driverless/nvtx_user.c rankweave)
    add_dependencies(nvtx_user rankweave-nvtx)
    add_dependencies(recorder-tests nvtx_user)
    add_test(NAME recorder_nvtx_threads COMMAND nvtx_user threads nvtx_threads.rwv)
    set_tests_properties(recorder_nvtx_threads PROPERTIES
        LABELS unit TIMEOUT 120 ENVIRONMENT "NVTX_INJECTION64_PATH=$<TARGET_FILE:rankweave-nvtx>")
endif()
if(has_nvtx AND RANKWEAVE_WITH_MPI)
    add_gpu_program(nvtx_mpi_user driverless/nvtx_user.c rankweave MPI::MPI_C)
    target_compile_definitions(nvtx_mpi_user PRIVATE WITH_MPI)
endif()

# Layer 2: a simulated driver, which takes the real one's name.
if(has_cuda)
    add_library(simulated_cuda SHARED simulated/driver_api.c simulated/machine.c)
    add_library(virtual_clock SHARED simulated/virtual_clock.c)
    foreach(library simulated_cuda virtual_clock)
        rankweave_compile(${library})
        target_include_directories(${library} SYSTEM PRIVATE "${CUDA_INCLUDE_DIR}")
        set_target_properties(${library} PROPERTIES
            C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY simulated)
    endforeach()
    set_target_properties(simulated_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
    target_link_libraries(simulated_cuda PRIVATE Threads::Threads m)

    add_gpu_program(simulated_scenarios simulated/scenarios.c virtual_clock simulated_cuda rankweave::cuda)
    add_dependencies(recorder-tests simulated_scenarios)
    add_test(NAME recorder_simulated_cuda_threads COMMAND simulated_scenarios threads)
    set_tests_properties(recorder_simulated_cuda_threads PROPERTIES
        LABELS unit TIMEOUT 120 ENVIRONMENT RANKWEAVE_CLOCK=monotonic)
endif()
if(has_cuda AND RANKWEAVE_WITH_MPI)
    add_gpu_program(simulated_mpi_job simulated/mpi_job.c simulated_cuda rankweave::cuda MPI::MPI_C)
endif()

# Layer 3: a real GPU. Without one these are skipped, also in CI.
find_program(PYTHON_WITH_TORCH python3)
if(PYTHON_WITH_TORCH)
    add_test(NAME real_gpu_torch COMMAND "${PYTHON_WITH_TORCH}"
        "${CMAKE_CURRENT_SOURCE_DIR}/real/torch_nccl.py" "$<TARGET_FILE:rankweave-cli>")
    set_tests_properties(real_gpu_torch PROPERTIES
        LABELS gpu TIMEOUT 300 SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endif()
if(NOT has_nvcc)
    add_custom_target(real-gpu-tests
        COMMAND "${CMAKE_COMMAND}" -E echo "These need nvcc, g++ and libcudart; set CUDA_HOME"
        COMMAND "${CMAKE_COMMAND}" -E false VERBATIM)
    return()
endif()
rankweave_compile_kernels(spin_object real/spin.cu)
add_library(spin STATIC "${spin_object}")
set_target_properties(spin PROPERTIES LINKER_LANGUAGE C)
add_custom_target(real-gpu-tests)
add_dependencies(real-gpu-tests rankweave-torch)
if(RANKWEAVE_WITH_MPI)
    add_dependencies(real-gpu-tests rankweave-cli rankweave-wrappers)
else()
    add_dependencies(real-gpu-tests rankweave-cli rankweave-no-mpi)
endif()

function(add_real_gpu_test name)
    add_gpu_program(real_gpu_${name} real/${name}.c spin rankweave::cuda "${CUDART_LIBRARY}" ${ARGN})
    add_dependencies(real-gpu-tests real_gpu_${name})
    add_test(NAME real_gpu_${name} COMMAND real_gpu_${name} "$<TARGET_FILE:rankweave-cli>")
    # CUDA maps memory where AddressSanitizer would keep a gap.
    set_tests_properties(real_gpu_${name} PROPERTIES LABELS gpu TIMEOUT 300 SKIP_RETURN_CODE 77
        RESOURCE_LOCK gpu ENVIRONMENT ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0)
endfunction()

add_real_gpu_test(spans)
if(has_nccl AND TARGET nccl-profiler-rankweave)
    add_real_gpu_test(nccl "${NCCL_LIBRARY}")
    add_dependencies(real_gpu_nccl nccl-profiler-rankweave)
    if(has_nvtx)
        target_compile_definitions(real_gpu_nccl PRIVATE HAS_NVTX)
        add_dependencies(real_gpu_nccl rankweave-nvtx)
    endif()
endif()
