allclear_layer(base)
allclear_layer(model USES base)
allclear_layer(inventory USES base model)
allclear_layer(node/agent USES base model)
allclear_layer(node/devices USES base)
allclear_layer(node/processes USES base model)
allclear_layer(node/survey USES base model node/devices node/processes)
allclear_layer(node/trials USES base model node/devices node/processes node/survey)
allclear_layer(node/engines USES base model node/devices node/survey)
allclear_layer(node/keeper USES base model node/survey)
allclear_layer(topology USES base model)
allclear_layer(libraries USES base model topology)
allclear_layer(schedule USES base model topology libraries)
allclear_layer(cluster USES base model topology libraries schedule)
allclear_layer(job USES base model topology libraries schedule cluster)
allclear_layer(causes USES base model)
allclear_layer(explain USES base model topology causes)
allclear_layer(repair USES base model topology)
allclear_layer(rules USES base model inventory topology libraries schedule causes repair)
allclear_layer(report USES base model inventory topology libraries schedule causes explain repair rules)
allclear_layer(commands USES base model topology libraries schedule cluster repair rules report)
allclear_layer(cli USES base model inventory topology libraries schedule cluster job causes explain repair rules report
                   commands node/agent node/processes node/survey node/trials node/engines node/keeper)

foreach(folder base trials engines explain)
  target_compile_options(allclear_${folder} PRIVATE $<$<CONFIG:Release>:-O2>)
endforeach()

function(embed_causes directory output)
  file(GLOB files CONFIGURE_DEPENDS ${directory}/*.toml)
  add_custom_command(OUTPUT ${output} DEPENDS ${files}
                     COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${directory} -DOUTPUT=${output}
                             -P ${PROJECT_SOURCE_DIR}/cmake/EmbedCauses.cmake)
  target_sources(allclear_causes PRIVATE ${output})
endfunction()
embed_causes(${PROJECT_SOURCE_DIR}/causes causes.inc)
embed_causes(${PROJECT_SOURCE_DIR}/causes/signs signs.inc)
target_include_directories(allclear_causes PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(allclear_causes PRIVATE ${RE2_LIBRARY})
target_link_libraries(allclear_explain PRIVATE ${ZLIB_LIBRARY})

target_link_libraries(allclear_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
# False alarms of g++ 13 in fmt 9.
set_source_files_properties(base/fmt_runtime.cpp PROPERTIES COMPILE_OPTIONS "-Wno-array-bounds;-Wno-stringop-overflow")
set_source_files_properties(cluster/examine.cpp cli/command_line.cpp
                            PROPERTIES COMPILE_DEFINITIONS ALLCLEAR_VERSION="${PROJECT_VERSION}")

add_executable(allclear cli/main.cpp)
target_link_libraries(allclear PRIVATE allclear_cli)
if(ALLCLEAR_SANITIZE)
  target_compile_options(allclear_base PUBLIC -fsanitize=${ALLCLEAR_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(allclear_base PUBLIC -fsanitize=${ALLCLEAR_SANITIZE} -rdynamic)
  target_sources(allclear PRIVATE ${PROJECT_SOURCE_DIR}/tests/sanitizers/options.cpp)
  target_compile_definitions(allclear PRIVATE REPORTS="${PROJECT_BINARY_DIR}/reports")
else()
  # Our copy of the C++ library stays private, so that vendor libraries bind to the node's own.
  target_link_options(allclear PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections,--exclude-libs,ALL)
endif()
set_target_properties(allclear PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

install(TARGETS allclear)
install(FILES ${PROJECT_SOURCE_DIR}/packaging/completion.bash DESTINATION share/bash-completion/completions RENAME allclear)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/allclear)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/allclear)

# A release builds the module with another compiler, and can't run what it builds for Arm.
if(NOT ALLCLEAR_PORTABLE)
  add_subdirectory(node/engines/gloo/module)
  add_dependencies(allclear allclear_gloo)
  add_custom_command(TARGET allclear POST_BUILD
                     COMMAND ${PROJECT_SOURCE_DIR}/packaging/man_page.sh $<TARGET_FILE:allclear> ${PROJECT_BINARY_DIR}/allclear.1)
  install(FILES ${PROJECT_BINARY_DIR}/allclear.1 DESTINATION share/man/man1)
else()
  target_sources(allclear_base PRIVATE ${PROJECT_SOURCE_DIR}/packaging/old_glibc.cpp)
  target_link_libraries(allclear_base PUBLIC rt)
  target_link_options(allclear_base PUBLIC -static-libstdc++ -static-libgcc)  # For the unit tests too.
endif()

option(ALLCLEAR_FUZZERS "Build the fuzzers, as scripts/fuzz.sh does" OFF)
if(ALLCLEAR_FUZZERS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/fuzz fuzz)
endif()
