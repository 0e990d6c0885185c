# Each test_*.py is one CTest test. They learn about this build from build.json.
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/build.json" CONTENT "{
  \"rankweave\": \"$<TARGET_FILE:rankweave-cli>\",
  \"libraries\": \"$<TARGET_FILE_DIR:rankweave>\",
  \"version\": \"${PROJECT_VERSION}\",
  \"has_mpi\": $<IF:$<BOOL:${RANKWEAVE_WITH_MPI}>,true,false>,
  \"has_libdw\": $<IF:$<BOOL:${has_libdw}>,true,false>,
  \"has_otf2\": $<IF:$<BOOL:${RANKWEAVE_HAS_OTF2}>,true,false>,
  \"mpiexec\": \"${MPIEXEC_EXECUTABLE}\",
  \"mpicc\": \"${MPI_C_COMPILER}\",
  \"cc\": \"${CMAKE_C_COMPILER}\",
  \"sanitize\": \"${RANKWEAVE_SANITIZE}\"
}
")

# The system's Python comes first, because the distribution's mpi4py is built for it.
foreach(candidate /usr/bin/python3 python3)
    execute_process(COMMAND ${candidate} -c "import pytest"
        RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed AND NOT python)
        set(python ${candidate})
    endif()
endforeach()
if(NOT python)
    message(STATUS "No Python with pytest, so the end-to-end tests are left out")
    return()
endif()

file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(test IN LISTS tests)
    get_filename_component(name "${test}" NAME_WE)
    string(REGEX REPLACE "^test_" "" name "${name}")
    add_test(NAME ${name} COMMAND ${python} -B -m pytest -q -rs -p no:cacheprovider "${test}")
    set_tests_properties(${name} PROPERTIES
        LABELS e2e TIMEOUT 900 ENVIRONMENT "RANKWEAVE_TEST_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

# These record how long things take, or fill the machine with ranks.
set_tests_properties(
    accuracy clocks closing_verdict long_runs openmp openmp_report report_reasons report_runs sampling sampling_safety scale
    single_faults torch_jobs torch_verdict ways_to_wait
    PROPERTIES RUN_SERIAL ON)
