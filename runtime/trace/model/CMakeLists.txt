include(mpi_kinds.cmake)
write_mpi_kinds("${PROJECT_SOURCE_DIR}/mpi/wrappers/functions.h" mpi_kinds.inc)

rankweave_folder(model
    SOURCES guessed_requests.c losses.c meaning_words.c model.c names.c nccl_functions.c
    USES rankweave_spool_format)
target_include_directories(rankweave_model PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
