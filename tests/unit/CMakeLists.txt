set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

function(add_unit_test name)
    add_executable(${name}_test ${name}_test.c)
    rankweave_compile(${name}_test)
    target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_link_libraries(${name}_test PRIVATE rankweave_trace ${ARGN})
    add_test(NAME ${name} COMMAND ${name}_test)
    set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 120)
endfunction()

add_unit_test(label)
add_unit_test(layout)
