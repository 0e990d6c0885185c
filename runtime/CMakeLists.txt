add_library(rankweave_base STATIC
    base/array.c
    base/call_filter.c
    base/cpu_list.c
    base/details.c
    base/files.c
    base/launcher.c
    base/local_ranks.c
    base/map.c
    base/nccl_version.c
    base/notice.c
    base/output_path.c
    base/own_stack.c
    base/own_thread.c
    base/secrets.c
    base/settings.c
    base/spelling.c
    base/spool_format.c)
rankweave_compile(rankweave_base)
target_link_libraries(rankweave_base PUBLIC Threads::Threads)

# The part of trace/ that needs only libc. The flight recorder reads its own spool with it.
add_library(rankweave_spool STATIC
    trace/model.c
    trace/ordered_sets.c
    trace/spool/calls.c
    trace/spool/checkpoint.c
    trace/spool/code.c
    trace/spool/cursor.c
    trace/spool/definitions.c
    trace/spool/file.c
    trace/spool/nccl_definitions.c
    trace/spool/notes.c
    trace/spool/numbering.c
    trace/spool/own_events.c
    trace/spool/own_records.c
    trace/spool/posted.c
    trace/spool/ranges.c
    trace/spool/requests.c
    trace/spool/scout.c
    trace/spool/spool_reader.c)
rankweave_compile(rankweave_spool)
target_link_libraries(rankweave_spool PUBLIC rankweave_base)

add_library(rankweave_clock OBJECT record/clock.c)
rankweave_compile(rankweave_clock)

add_library(rankweave SHARED
    record/allowance.c
    record/control.c
    record/cpu_share.c
    record/destination.c
    record/error_stream.c
    record/events.c
    record/export.c
    record/facts.c
    record/family.c
    record/flight.c
    record/images.c
    record/invitation.c
    record/loader.c
    record/locks.c
    record/mirror.c
    record/module.c
    record/note.c
    record/old_nccl.c
    record/open_array.c
    record/ring.c
    record/sampling.c
    record/session.c
    record/sites.c
    record/sources.c
    record/span.c
    record/spool.c
    record/spool_writer.c
    record/stacks.c
    record/unwinder.c)
add_library(rankweave::rankweave ALIAS rankweave)
rankweave_shared_library(rankweave)
set_target_properties(rankweave PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
target_include_directories(rankweave INTERFACE
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(rankweave PRIVATE rankweave_clock rankweave_spool Threads::Threads
    ${CMAKE_DL_LIBS})

find_package(ZLIB REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY)
    message(FATAL_ERROR "jansson was not found; on Debian and Ubuntu it is libjansson-dev")
endif()
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h)
find_library(ISAL_LIBRARY isal)

add_library(rankweave_trace STATIC
    trace/clock_graph.c
    trace/clock_model.c
    trace/clock_smoother.c
    trace/json_numbers.c
    trace/label.c
    trace/layout.c
    trace/layout_rules.c
    trace/losses.c
    trace/matcher.c
    trace/nccl_functions.c
    trace/parallel.c
    trace/sync_points.c
    trace/thread_team.c
    trace/wording.c
    trace/assembly/combined_reader.c
    trace/assembly/whole.c
    trace/assembly/workers.c
    trace/samples/catalog.c
    trace/samples/samples_reader.c
    trace/spool/search.c
    trace/spool/securing.c
    trace/native/decoder.c
    trace/native/definitions_writer.c
    trace/native/encoder.c
    trace/native/format.c
    trace/native/native_file.c
    trace/native/native_reader.c
    trace/native/native_writer.c
    trace/pipeline/align.c
    trace/pipeline/barriers.c
    trace/pipeline/collect.c
    trace/pipeline/common_ends.c
    trace/pipeline/description.c
    trace/pipeline/emit.c
    trace/pipeline/infer.c
    trace/pipeline/job.c
    trace/pipeline/link.c
    trace/pipeline/naming.c
    trace/pipeline/notes.c
    trace/pipeline/pipeline.c
    trace/pipeline/repair.c
    trace/pipeline/selection.c
    trace/pipeline/showing.c
    trace/pipeline/summary.c
    trace/pipeline/timeline.c
    trace/pipeline/window.c
    trace/write/description_writer.c
    trace/write/json_details.c
    trace/write/json_losses.c
    trace/write/json_stream.c
    trace/write/json_text.c
    trace/write/json_values.c
    trace/write/json_writer.c
    trace/write/output.c
    trace/write/output_file.c
    trace/write/packer.c
    trace/write/part_file.c
    trace/write/permissions.c)
rankweave_compile(rankweave_trace)
target_include_directories(rankweave_trace SYSTEM PRIVATE "${JANSSON_INCLUDE_DIR}")
target_link_libraries(rankweave_trace PUBLIC
    rankweave_spool ZLIB::ZLIB "${JANSSON_LIBRARY}" Threads::Threads m)
if(RANKWEAVE_WITH_ISAL AND ISAL_INCLUDE_DIR AND ISAL_LIBRARY)
    target_sources(rankweave_trace PRIVATE trace/write/deflate_isal.c)
    target_include_directories(rankweave_trace SYSTEM PRIVATE "${ISAL_INCLUDE_DIR}")
    target_link_libraries(rankweave_trace PUBLIC "${ISAL_LIBRARY}")
else()
    target_sources(rankweave_trace PRIVATE trace/write/deflate_zlib.c)
endif()

add_subdirectory(gpu)
add_subdirectory(host)
add_subdirectory(trace/import)
add_subdirectory(trace/json)
add_subdirectory(trace/nccl)
add_subdirectory(trace/perfetto)
add_subdirectory(trace/symbols)
add_subdirectory(sample)

add_library(rankweave-gather MODULE gather/increment.c gather/increment_writer.c gather/module.c)
rankweave_shared_library(rankweave-gather)
set_target_properties(rankweave-gather PROPERTIES SUFFIX ".so.${PROJECT_VERSION}")
target_link_libraries(rankweave-gather PRIVATE rankweave_trace)
add_dependencies(rankweave rankweave-gather)
