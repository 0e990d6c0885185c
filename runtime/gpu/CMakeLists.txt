# The GPU parts need NVIDIA's headers, but none of its libraries and no nvcc. The tests and the
# example use those too. FindCUDAToolkit is newer than our oldest CMake, and insists on nvcc.
option(RANKWEAVE_WITH_CUDA "Build CUDA spans where the CUDA headers are found" ON)
option(RANKWEAVE_WITH_NVTX "Build the NVTX injection where the NVTX headers are found" ON)

set(roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
set(nccl_roots ${NCCL_ROOT} $ENV{NCCL_ROOT} $ENV{NCCL_HOME})
if(RANKWEAVE_WITH_CUDA OR RANKWEAVE_WITH_NVTX)
    find_program(NVCC_EXECUTABLE nvcc HINTS ${roots} PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
endif()
if(NVCC_EXECUTABLE)
    get_filename_component(nvcc "${NVCC_EXECUTABLE}" REALPATH)
    get_filename_component(root_of_nvcc "${nvcc}/../.." ABSOLUTE)
endif()
set(places HINTS ${roots} ${root_of_nvcc} PATHS /usr/local/cuda /opt/cuda)

if(RANKWEAVE_WITH_CUDA)
    find_path(CUDA_INCLUDE_DIR cuda.h ${places} PATH_SUFFIXES include)
    find_library(CUDART_LIBRARY NAMES cudart ${places} PATH_SUFFIXES lib64 lib)
    find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${nccl_roots} ${places} PATH_SUFFIXES include)
    find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 HINTS ${nccl_roots} ${places}
        PATH_SUFFIXES lib64 lib)
endif()
if(RANKWEAVE_WITH_NVTX)
    find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h ${places} PATH_SUFFIXES include)
endif()

# What the rest of the project may rely on: has_cuda and has_nvtx for the headers, has_cudart and
# has_nccl for the libraries with their headers, and has_nvcc.
macro(rankweave_conclude variable)
    set(${variable} OFF)
    if(${ARGN})
        set(${variable} ON)
    endif()
    set(${variable} ${${variable}} CACHE INTERNAL "")
endmacro()
rankweave_conclude(has_cuda RANKWEAVE_WITH_CUDA AND CUDA_INCLUDE_DIR)
rankweave_conclude(has_nvtx RANKWEAVE_WITH_NVTX AND NVTX_INCLUDE_DIR)
rankweave_conclude(has_cudart has_cuda AND CUDART_LIBRARY)
rankweave_conclude(has_nccl has_cudart AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
rankweave_conclude(has_nvcc has_cudart AND NVCC_EXECUTABLE)
message(STATUS "CUDA spans: ${has_cuda}; NVTX: ${has_nvtx}")
add_subdirectory(nccl)
