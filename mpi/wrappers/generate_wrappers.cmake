# Joins the table in functions.h with the prototypes of the installed MPIs.
#
#   cmake -DTABLE=functions.h -DPROTOTYPES=<list of files> -DFOLDER=<output> -P <this file>
#
# function_list.inc gets a FUNCTION(name, class) per function, and wrappers.inc the
# definitions that wrapper_template.h expands into its wrapper.
cmake_minimum_required(VERSION 3.16)

function(globs_to_regex globs result)
    string(REPLACE "*" ".*" globs "${globs}")
    string(REGEX REPLACE " +" "|" globs "${globs}")
    set(${result} "^(${globs})$" PARENT_SCOPE)
endfunction()

# Sets row_<name> to the number of its parameters, class_<name>, `exclusions`, and
# members_<class> for each of `classes`.
macro(read_table)
    file(STRINGS "${TABLE}" lines REGEX "exclude: |/\\* class: |^#define ROW_")
    string(REPLACE "\\" "" lines "${lines}")
    foreach(line IN LISTS lines)
        if(line MATCHES "exclude: ([^ ]+( [^ ]+)*)")
            globs_to_regex("${CMAKE_MATCH_1}" regex)
            list(APPEND exclusions "${regex}")
        elseif(line MATCHES "class: ([a-z0-9]+) ?(.*) \\*/")
            string(TOUPPER "${CMAKE_MATCH_1}" class)
            globs_to_regex("${CMAKE_MATCH_2}" members_${class})
            list(APPEND classes ${class})
        elseif(line MATCHES "ROW_([A-Za-z_]+)\\(([^)]*)\\)")
            set(name "${CMAKE_MATCH_1}")
            string(REPLACE "," ";" parameters "${CMAKE_MATCH_2}")
            list(LENGTH parameters row_${name})
            set(class_${name} ${class})
        endif()
    endforeach()
    list(JOIN exclusions "|" exclusions)
endmacro()

# The row of this function or of its plain form, or "".
function(find_row name result)
    string(REGEX REPLACE "_c$" "" name "${name}")
    string(REGEX REPLACE "_init$" "" started "${name}")
    string(REGEX REPLACE "^(File|Comm)_i" "\\1_" blocking "${name}")
    if(name MATCHES "^I(.)(.*)")
        string(TOUPPER "${CMAKE_MATCH_1}" initial)
        set(blocking "${initial}${CMAKE_MATCH_2}")
    endif()
    set(${result} "" PARENT_SCOPE)
    foreach(candidate ${blocking} ${started} ${name})
        if(DEFINED row_${candidate})
            set(${result} ${candidate} PARENT_SCOPE)
        endif()
    endforeach()
endfunction()

function(find_class name row result)
    set(${result} OTHER PARENT_SCOPE)
    string(REGEX REPLACE "_c$" "" name "${name}")
    foreach(class IN LISTS classes)
        if(name MATCHES "${members_${class}}")
            set(${result} ${class} PARENT_SCOPE)
        endif()
    endforeach()
    if(row)
        set(${result} ${class_${row}} PARENT_SCOPE)
    endif()
endfunction()

# "const int counts@" gives "const int *". The @ stands for array brackets.
function(type_of parameter result)
    # A parameter may have no name.
    if(parameter MATCHES "(^ *(const +)?[A-Za-z0-9_]+|\\*) *$")
        string(APPEND parameter " unnamed")
    endif()
    string(REGEX MATCH "^ *(.*[^A-Za-z0-9_])[A-Za-z_][A-Za-z0-9_]* *(@*) *$" _ "${parameter}")
    string(REPLACE "@" "*" pointer "${CMAKE_MATCH_2}")
    string(REGEX REPLACE " *\\* *" "*" type "${CMAKE_MATCH_1}${pointer}")
    string(STRIP "${type}" type)
    set(${result} "${type}" PARENT_SCOPE)
endfunction()

function(wrapper_of prefix name row class parameters result)
    set(index 0)
    set(form BLOCKING)
    set(request NO_REQUEST)
    set(status no_status)
    foreach(parameter IN LISTS parameters)
        set(type word)
        if(row AND NOT parameter STREQUAL "word")
            type_of("${parameter}" type)
        endif()
        list(APPEND words "word w${index}")
        list(APPEND word_arguments "w${index}")
        list(APPEND types "${type}")
        list(APPEND arguments "a${index}")
        string(APPEND declarations " ${type} a${index} = (${type})w${index};")
        math(EXPR index "${index} + 1")
    endforeach()

    list(LENGTH arguments count)
    if(count EQUAL 0)
        set(words void)
        set(types void)
    else()
        list(GET types -1 last_type)
        list(GET arguments -1 last)
        if(last_type STREQUAL "MPI_Status*")
            set(status ${last})
        elseif(last_type STREQUAL "MPI_Request*")
            set(request ${last})
            set(form NONBLOCKING)
        endif()
    endif()
    if(name MATCHES "_init(_c)?$")
        set(form PERSISTENT)
    endif()

    string(COMPARE EQUAL ${class} POLL is_poll)
    set(body TIMED)
    if(row AND row_${row} GREATER 0)
        list(SUBLIST arguments 0 ${row_${row}} leading)
    endif()
    foreach(list words word_arguments types arguments leading)
        list(JOIN ${list} ", " ${list})
    endforeach()
    if(row)
        set(body "ROW_${row}(${leading})")
    endif()
    set(${result} "#define PREFIX ${prefix}
#define NAME ${name}
#define WORDS ${words}
#define WORD_ARGUMENTS ${word_arguments}
#define TYPES ${types}
#define ARGUMENTS ${arguments}
#define DECLARATIONS${declarations}
#define FORM ${form}
#define REQUEST ${request}
#define STATUS ${status}
#define IS_POLL ${is_poll}
#define BODY ${body}
#include \"mpi/wrappers/wrapper_template.h\"\n\n" PARENT_SCOPE)
endfunction()

read_table()
foreach(file IN LISTS PROTOTYPES)
    file(READ "${file}" part)
    string(APPEND text "${part}")
endforeach()
# Brackets and semicolons have a meaning in CMake's lists.
string(REGEX REPLACE "\\[[0-9]*\\]" "@" text "${text}")
string(REGEX REPLACE "[][; \t\n]+" " " text "${text}")
string(REGEX MATCHALL "int PMPIX?_[A-Za-z0-9_]+ ?\\([^)]*\\)" prototypes "${text}")
# What is an extension in Open MPI 4 has the standard's name in Open MPI 5.
set(extensions ${prototypes})
list(FILTER extensions INCLUDE REGEX "PMPIX_")
list(FILTER extensions INCLUDE REGEX "_init ?\\(.*MPI_Comm.*MPI_Info")
list(TRANSFORM extensions REPLACE PMPIX_ PMPI_)
list(APPEND prototypes ${extensions})

foreach(prototype IN LISTS prototypes)
    string(REGEX MATCH "P(MPIX?_)([A-Za-z0-9_]+) ?\\( ?([^)]*)\\)" _ "${prototype}")
    set(prefix "${CMAKE_MATCH_1}")
    set(name "${CMAKE_MATCH_2}")
    string(REGEX REPLACE "^void ?$" "" parameters "${CMAKE_MATCH_3}")
    if(name MATCHES "${exclusions}" OR seen_${prefix}${name})
        continue()
    endif()
    find_row(${name} row)
    find_class(${name} "${row}" class)
    # Of the extensions, only the persistent collectives are known to mean what the standard's do.
    if(prefix STREQUAL "MPIX_" AND NOT (class STREQUAL "COLLECTIVE" AND name MATCHES "_init$"))
        continue()
    endif()
    set(seen_${prefix}${name} TRUE)
    # MPI_Pcontrol's further arguments are for other tools; pass on all that come in registers.
    string(REGEX REPLACE " ?\\.\\.\\. ?" "word,word,word,word,word" parameters "${parameters}")
    string(REPLACE "," ";" parameters "${parameters}")
    wrapper_of(${prefix} ${name} "${row}" ${class} "${parameters}" wrapper)
    string(APPEND function_list "FUNCTION(${prefix}${name}, CLASS_${class})\n")
    string(APPEND wrappers "${wrapper}")
endforeach()

if(NOT seen_MPI_Init)
    message(FATAL_ERROR "found no prototype of PMPI_Init in mpi.h")
endif()
file(WRITE "${FOLDER}/function_list.inc" "${function_list}")
file(WRITE "${FOLDER}/wrappers.inc" "${wrappers}")
