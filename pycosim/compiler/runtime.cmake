# Added to OpenModelica's own CMake project, to build the model apart from the part of the runtime that all models share.
# With no RUNTIME given, the target shared_runtime makes that part.
function(split_runtime)
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  list(GET targets 0 fmu)
  get_target_property(shared ${fmu} SOURCES)
  set(own ${shared})
  set(is_shared "/sources/(external_solvers|gc|math-support|meta|simulation|util)/")
  list(FILTER shared INCLUDE REGEX "${is_shared}")
  list(FILTER own EXCLUDE REGEX "${is_shared}")

  if(RUNTIME)
    set_property(TARGET ${fmu} PROPERTY SOURCES ${own})
    target_link_options(${fmu} PRIVATE "LINKER:--whole-archive" "${RUNTIME}" "LINKER:--no-whole-archive")
    # Most of the time that a generated file takes goes on its headers, so those that can be are compiled as one.
    list(FILTER own EXCLUDE REGEX "_(01exo|05evt|06inz|07dly|08bnd|09alg|10asr|14lnz|15syn|16dae|17inl|18spd)[.]c$")
    set_source_files_properties(${own} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    set_target_properties(${fmu} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  else()
    add_library(shared_runtime STATIC ${shared})
    foreach(name COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
      get_target_property(value ${fmu} ${name})
      set_property(TARGET shared_runtime PROPERTY ${name} ${value})
    endforeach()
    set_target_properties(shared_runtime PROPERTIES POSITION_INDEPENDENT_CODE ON PREFIX lib)
    target_compile_options(shared_runtime PRIVATE "-fmacro-prefix-map=${CMAKE_SOURCE_DIR}=.")
    # The linker compiles again whatever it may inline, so it gets only what each step goes through.
    list(FILTER shared EXCLUDE REGEX "/(memory_pool|model_help|discrete_changes|ringbuffer|context|division)[.]c$")
    set_source_files_properties(${shared} PROPERTIES COMPILE_OPTIONS -fno-lto)
  endif()
endfunction()

cmake_language(DEFER CALL split_runtime)
