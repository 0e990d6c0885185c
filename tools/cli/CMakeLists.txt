add_executable(rankweave-cli
    collect.c
    commands.c
    completion.c
    conclude.c
    diff.c
    help.c
    info.c
    input_options.c
    main.c
    manual.c
    merge.c
    option_values.c
    options.c
    query.c
    question.c
    report.c
    run.c
    scaling.c
    status.c
    version.c)
add_executable(rankweave::cli ALIAS rankweave-cli)
rankweave_compile(rankweave-cli)
add_dependencies(rankweave-product rankweave-cli)
set_target_properties(rankweave-cli PROPERTIES OUTPUT_NAME rankweave EXPORT_NAME cli)
target_link_libraries(rankweave-cli PRIVATE
    rankweave_compare rankweave_html rankweave_launch rankweave_merge rankweave_parallel rankweave_report
    rankweave_status)

set(present_parts "")
set(absent_parts "")
foreach(part ISA-L=has_isal libdw=has_libdw OTF2=RANKWEAVE_HAS_OTF2 CUDA=has_cuda NVTX=has_nvtx
        NCCL=RANKWEAVE_WITH_NCCL)
    string(REGEX MATCH "(.*)=(.*)" _ ${part})
    if(${CMAKE_MATCH_2})
        list(APPEND present_parts ${CMAKE_MATCH_1})
    else()
        list(APPEND absent_parts ${CMAKE_MATCH_1})
    endif()
endforeach()
list(JOIN present_parts ", " present_parts)
list(JOIN absent_parts ", " absent_parts)
set_property(SOURCE version.c PROPERTY COMPILE_DEFINITIONS
    "PRESENT_PARTS=\"${present_parts}\"" "ABSENT_PARTS=\"${absent_parts}\"")

# The command writes its own manual page, so a cross build has one only if it has an emulator.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
    add_custom_command(OUTPUT rankweave.1
        COMMAND rankweave-cli private-manual > rankweave.1.part
        COMMAND "${CMAKE_COMMAND}" -E rename rankweave.1.part rankweave.1
        DEPENDS rankweave-cli)
    add_custom_target(rankweave-manual ALL DEPENDS rankweave.1)
    add_dependencies(rankweave-product rankweave-manual)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/rankweave.1"
        DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()

install(FILES completions/rankweave.bash RENAME rankweave
    DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
# Under /usr, Debian's zsh looks elsewhere than all others do.
install(CODE [[
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES "/usr$" AND EXISTS /etc/debian_version)
        set(zsh_folder vendor-completions)
    endif()]])
install(FILES completions/rankweave.zsh RENAME _rankweave
    DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}")
install(FILES completions/rankweave.fish
    DESTINATION "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")
