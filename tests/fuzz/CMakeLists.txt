# allclear_fuzzer(NAME LAYER [SOURCE...]). scripts/fuzz.sh configures the compiler and the sanitizers.
function(allclear_fuzzer name layer)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp ${ARGN})
  target_link_libraries(${name}_fuzzer PRIVATE allclear_${layer})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name}_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

allclear_fuzzer(hosts inventory)
allclear_fuzzer(logs explain)
allclear_fuzzer(dumps explain)
allclear_fuzzer(messages model)
allclear_fuzzer(snapshots rules)
allclear_fuzzer(elf base ${PROJECT_SOURCE_DIR}/src/node/survey/elf_file.cpp)
