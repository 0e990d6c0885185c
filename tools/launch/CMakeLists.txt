rankweave_folder(launch
    SOURCES environment.c nccl_plugin.c nvtx_injection.c preload.c
    USES rankweave_labels)
if(RANKWEAVE_WITH_MPI)
    set(host_file librankweave-mpi.so.0)
else()
    set(host_file librankweave-no-mpi.so.${PROJECT_VERSION})
endif()
target_compile_definitions(rankweave_launch PRIVATE
    LIBRARY_FOLDER_FROM_PROGRAM="${library_folder_from_program}"
    CUDA_LIBRARY="librankweave-cuda.so.0"
    RECORDER_LIBRARY="librankweave.so.0"
    TORCH_LIBRARY="librankweave-torch.so.${PROJECT_VERSION}"
    WRAPPER_LIBRARY="${host_file}")
